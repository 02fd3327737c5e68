"""The jobs that a site runs. Each is imported when first needed, because its libraries load slowly."""

from importlib import import_module

from ..core.descriptor import JobDescriptor

# Each has a module `descriptor`.
_PACKAGES = (
    "volumes",
    "complexity",
    "workload",
    "berth",
    "throughput",
)
JOBS: dict[str, JobDescriptor] = {
    descriptor.name: descriptor
    for package in _PACKAGES
    for descriptor in import_module(f"{__package__}.{package}.descriptor").DESCRIPTORS
}
# The kinds that some job forecasts from.
HISTORY_KINDS = tuple(dict.fromkeys(job.kinds[0] for job in JOBS.values()))
OUTPUT_TOPICS = (*dict.fromkeys(topic for job in JOBS.values() for topic in job.topics), "warnings", "rejected")
# What the jobs import only when they come to need it. statsforecast only fits, so it is left to the trainer.
LAZY_LIBRARIES = (
    "holidays",
    "lightgbm",
    "river.drift",
    "river.ensemble",
    "scipy.optimize",
    "sklearn.svm",
)


def import_everything() -> None:
    """For a process that runs sites on several threads, whose first imports could deadlock with each other."""
    for descriptor in JOBS.values():
        descriptor.load()
    for library in LAZY_LIBRARIES:
        import_module(library)
