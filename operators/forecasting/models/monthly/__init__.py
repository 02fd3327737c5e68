"""Forecasters of monthly series, such as a port's throughput."""
