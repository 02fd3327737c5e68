"""How many threads training may use."""

from joblib import cpu_count


def usable_cores() -> int:
    """Within the container's CPU quota."""
    return cpu_count(only_physical_cores=True)


def training_threads() -> int:
    """A core is left for the consumer and the probes."""
    return max(1, usable_cores() - 1)
