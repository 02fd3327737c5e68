"""The hourly forecaster: seasonal profiles fitted each midnight, corrected each hour, with calibrated errors.

`forecaster.py` is the way in, and docs/models/volumes.md has the equations. Time is counted in slots, which are
hours of the local clock since 1970. Unless its comment gives a source, a constant was set by hand on the three
networks of benchmarks/volumes.
"""
