"""The handling-complexity paper: two networks, four measures, K-LightGBM, and ARIMA-LightGBM with its rivals."""
