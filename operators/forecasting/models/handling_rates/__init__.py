"""A ship's stay at berth, from the handling rates of earlier calls. It is a regression on calls, with no panel."""
