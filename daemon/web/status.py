"""What a site looks like at one moment. It is never changed once made, so any thread may read it."""

import zlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray
from propcache.api import cached_property

from ...operators.core.warning_scores import WarningScore
from ...operators.core.warnings import WarningResult
from ...operators.meaning.stored import Doubt

Floats = NDArray[np.float64]


class SeriesCurve(Struct, frozen=True, eq=False, omit_defaults=True):
    """`actual` runs in step with the `past` of its curves, and the other arrays with their `times`."""

    name: str
    # Orders series from the most at risk, also across sites.
    risk: float
    actual: Floats
    forecast: Floats
    low: Floats
    high: Floats
    threshold: Floats | None = None
    capacity: Floats | None = None
    probability: Floats | None = None
    warned: Floats | None = None


class Curves(Struct, frozen=True, eq=False):
    """The series most at risk, out of `count`."""

    past: list[str]
    times: list[str]
    count: int
    series: list[SeriesCurve]


class ModelStatus(Struct, frozen=True):
    task: str
    model: str
    pinned: bool
    # None for an online model, which is always up to date.
    fitted_until: str | None
    challenge_overdue_seconds: int


class Score(Struct, frozen=True):
    lead: int
    outcomes: float
    mae: float | None
    wape: float | None
    baseline_wape: float | None
    bias: float | None
    coverage: float | None
    skill: float | None
    hit: int
    missed: int
    false: int
    # The simple baseline that has done best, which `baseline_wape` and `skill` refer to.
    baseline: str
    # Of the outcomes whose forecast an event or a route plan moved. The skill is the share of error that this saved.
    overridden: float | None = 0
    override_mae: float | None = None
    mae_without_overrides: float | None = None
    override_skill: float | None = None


class JobStatus(Struct, frozen=True):
    # As the job describes itself.
    title: str = ""
    noun: str = ""
    unit: str = ""
    period: str = ""
    point_forecast: str = "median"
    failure: str | None = None
    # False until the job has published on this worker, as while its site catches up.
    has_published: bool = False
    # The end of the data that the forecasts rest on, and the time after which that makes them old.
    known_until: str | None = None
    current_until: str | None = None
    model: str | None = None
    # Of the job's details: their digest, and how many series they hold, have a capacity, and are warned of reaching it.
    edition: str = ""
    count: int = 0
    with_capacity: int = 0
    overloaded: int = 0
    # What it has had to assume or pass over.
    notes: list[str] = field(default_factory=list)
    curves: Curves | None = None
    view: dict[str, Any] = field(default_factory=dict)
    models: list[ModelStatus] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    group_scores: list[Score] = field(default_factory=list)
    warning_scores: list[WarningScore] = field(default_factory=list)


class WarningCount(Struct, frozen=True):
    """With `valid_until`, so that whoever reads it later can leave out those that have lapsed."""

    kind: str
    severity: str
    valid_until: str
    count: int


class SiteStatus(Struct, frozen=True, dict=True):
    site: str
    refused: str | None = None
    timezone: str = "UTC"
    last_heard: str | None = None
    stale_seconds: int | None = None
    # By kind, the date of the newest record.
    newest: dict[str, str] = field(default_factory=dict)
    # The most pressing. `warning_counts` counts all.
    warnings: list[WarningResult] = field(default_factory=list)
    warning_counts: list[WarningCount] = field(default_factory=list)
    jobs: dict[str, JobStatus] = field(default_factory=dict)
    # What the check of meaning finds in the stored records.
    doubts: list[Doubt] = field(default_factory=list)
    # When the present owner loaded the site's stored state, unless the site began with it.
    taken_over: str | None = None
    # Changes with the warnings.
    warnings_edition: str = ""
    # All that can be looked up. These are stored beside the status, each when it changes.
    details: Mapping[str, bytes] = field(default_factory=dict)

    @cached_property
    def stored(self) -> bytes:
        """Only this is kept, which is a fifth of the JSON."""
        return packed({name: getattr(self, name) for name in self.__struct_fields__ if name != "details"})

    @property
    def json(self) -> bytes:
        return zlib.decompress(self.stored)


def instant(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def is_stale(last_heard: str | None, stale_seconds: int | None, now: float) -> bool:
    return last_heard is not None and stale_seconds is not None and now - instant(last_heard) > stale_seconds


def as_json(value: object) -> bytes:
    """A NaN becomes null."""
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())


def packed(value: object) -> bytes:
    return zlib.compress(as_json(value), 1)


def stored_json(stored: bytes | None) -> bytes | None:
    """None for what cannot be read. The site's owner writes it anew when it loads the site."""
    try:
        return zlib.decompress(stored or b"")
    except zlib.error:
        return None
