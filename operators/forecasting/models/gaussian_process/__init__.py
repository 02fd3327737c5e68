"""A structural time series model of monthly data, as a Gaussian process."""
