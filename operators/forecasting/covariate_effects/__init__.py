"""What covariates such as the weather do to volumes. Arrays are days by periods of the day by nodes.

A generalised additive model with a log link is fitted to each period's departure from the same time on the days
around it. So a covariate is credited only with what the level would not have followed anyway.
"""
