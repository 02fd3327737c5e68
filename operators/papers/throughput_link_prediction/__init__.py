"""Forecasts by link prediction in the visibility graph of a series."""
