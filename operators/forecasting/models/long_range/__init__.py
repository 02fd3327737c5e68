"""The long-range forecaster: a multiplicative decomposition of days' totals over up to five years.

`fit.py` is the way in, and docs/models/long-range.md has the equations. Arrays are days by nodes. Unless its comment
gives a source, a constant was set by hand, on simulations and on years before those that the benchmarks score.
"""
