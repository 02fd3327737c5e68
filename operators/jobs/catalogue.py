"""The jobs that a site runs. Each is imported when first needed, because its libraries load slowly."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from ..core.job import Job


@dataclass(frozen=True)
class JobEntry:
    name: str
    path: str
    # The kinds that it follows. It runs once the site has facts of the first.
    kinds: tuple[str, ...]
    # What a backtest steps by.
    period: Literal["hour", "window", "month", "arrival"]
    # The part of the site's settings that holds its `horizon`.
    horizon_in: str | None

    def load(self) -> type[Job]:
        module, _, name = self.path.partition(":")
        return getattr(import_module(module, __package__), name)


JOBS = {
    entry.name: entry
    for entry in (
        JobEntry(
            "volumes", ".volumes.job:VolumesJob", ("volumes", "routes", "capacities", "events"), "hour", "volumes"
        ),
        JobEntry("equipment", ".volumes.job:EquipmentJob", ("moves", "capacities", "events"), "hour", "volumes"),
        JobEntry("complexity", ".complexity.job:ComplexityJob", ("moves", "calls"), "window", "complexity"),
        JobEntry("berth", ".berth.job:BerthJob", ("calls", "moves"), "arrival", None),
        JobEntry("throughput", ".throughput.job:ThroughputJob", ("throughput", "indicators"), "month", "throughput"),
    )
}
# What the jobs import only when they come to need it.
LAZY_LIBRARIES = (
    "holidays",
    "lightgbm",
    "river.drift",
    "river.ensemble",
    "scipy.optimize",
    "sklearn.svm",
    "statsforecast.models",
)


def import_everything() -> None:
    """For a process that runs sites on several threads, whose first imports could deadlock with each other."""
    for entry in JOBS.values():
        entry.load()
    for library in LAZY_LIBRARIES:
        import_module(library)
