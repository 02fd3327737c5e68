"""The short-range forecaster: seasonal profiles fitted each midnight, corrected each period, with calibrated errors.

`forecaster.py` is the way in, and docs/models/volumes.md has the equations. Time is counted in slots, which are
periods of the local clock since 1970. Names speak of hours, and `spans.py` scales them to shorter periods. Unless its
comment gives a source, a constant was set by hand on the networks of benchmarks/volumes.
"""
