"""Handling complexity: the quay and yard networks, their measures, classes and forecasts."""
