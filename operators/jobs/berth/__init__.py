"""Each ship's time at berth."""
