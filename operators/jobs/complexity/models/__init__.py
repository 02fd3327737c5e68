"""The forecasters of the eight series, by name."""
