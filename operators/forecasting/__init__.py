"""The forecaster contract, and the one engine that backtests, calibrates, scores and selects for every job."""
