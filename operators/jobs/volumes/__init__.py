"""Hourly node volumes: forecasts, high-load warnings and route impacts."""
