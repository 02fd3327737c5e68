"""A terminal's facts as the model of its work reads them. The `workload` and `equipment` jobs both call this."""
