"""Driving sites from recorded history, with no service: forecast, replay and backtest."""
