"""How many threads training may use."""

from joblib import cpu_count


def training_threads() -> int:
    """One fewer than the container's CPU quota, so that a core is left for the consumer and the probes."""
    return max(1, cpu_count(only_physical_cores=True) - 1)
