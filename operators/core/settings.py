"""A site's settings."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct, field

from ..jobs.catalogue import JOBS
from ..records.types import MAX_AMOUNT, Shift, Shifts, check_place

# Over three centuries, which is more than lies between any two times that a record may have.
MAX_SECONDS = 10**10

Days = Annotated[
    int, Meta(ge=1, le=10**6, description="Days kept, counted back from the site's newest record of that kind.")
]


class Assumed(StrEnum):
    """Equal to its text, but told from it by `is`: a value that nobody has stated."""

    ZONE = "UTC"


class Retention(Struct, frozen=True, forbid_unknown_fields=True):
    volumes: Days = 126
    moves: Days = 63
    calls: Days = 4400
    routes: Days = 730
    days: Annotated[
        int, Meta(ge=1, le=10**6, description="Days' totals, events and covariates. Never shorter than `volumes`.")
    ] = 1827


People = Annotated[int, Meta(ge=0, le=10**9)]


class RosterSettings(Struct, frozen=True, forbid_unknown_fields=True):
    quantile: Annotated[
        float, Meta(ge=0.01, le=0.99, description="The quantile of each hour's volume to staff for.")
    ] = 0.5
    max_regular: Annotated[
        People | None,
        Meta(description="The most regular staff on one day's shifts at a node. The rest are temporary."),
    ] = None
    max_regular_by_node: Annotated[
        dict[str, People], Meta(description="The same, for nodes with a limit of their own.")
    ] = field(default_factory=dict)
    temporary_rate: Annotated[
        Annotated[float, Meta(ge=1e-6, le=MAX_AMOUNT)] | None,
        Meta(description="What a temporary person handles in an hour. Left out, it is `volumes.rate_per_person`."),
    ] = None


class SharedSettings(Struct, frozen=True, forbid_unknown_fields=True):
    timezone: Annotated[
        str, Meta(description="The zone of local times, hours and days. Left out, a site keeps the zone that it has.")
    ] = Assumed.ZONE
    absent: Annotated[Literal["zero", "missing"], Meta(description="What an hour without a volume record means.")] = (
        "missing"
    )
    country: Annotated[str | None, Meta(description="Whose public holidays apply, such as CN or IN-KA.")] = None
    shifts: Annotated[Shifts, Meta(description="Shifts to total, each with `name`, `start` and `hours`.")] = (
        Shift("early", "06:00"),
        Shift("late", "14:00"),
        Shift("night", "22:00"),
    )
    grace_seconds: Annotated[
        int, Meta(ge=1, le=MAX_SECONDS, description="How long a period waits for late records.")
    ] = 120
    stale_seconds: Annotated[int, Meta(ge=1, le=MAX_SECONDS, description="Silence after which the site is stale.")] = (
        12 * 3600
    )
    future_seconds: Annotated[
        int, Meta(ge=0, le=MAX_SECONDS, description="How far an observation may be dated after it was sent.")
    ] = 600
    training: Annotated[bool, Meta(description="Whether batch models are trained and promoted.")] = True
    models: Annotated[dict[str, str], Meta(description="The model to use for a task, instead of whichever wins.")] = (
        field(default_factory=dict)
    )
    challengers: Annotated[dict[str, tuple[str, ...]], Meta(description="The models that compete for a task.")] = field(
        default_factory=dict
    )
    retention_days: Retention = Retention()
    roster: RosterSettings = field(default_factory=RosterSettings)

    def __post_init__(self) -> None:
        check_place(self.timezone, self.country)


# Each job's own settings, by the name of their section.
JOB_SETTINGS: dict[str, type[Struct]] = {
    job.settings_section: job.resolve(job.settings) for job in JOBS.values() if job.settings
}

if TYPE_CHECKING:

    class SiteSettings(SharedSettings, frozen=True):
        def __getattr__(self, section: str) -> Any: ...

else:
    _SECTIONS = [(section, struct, struct()) for section, struct in JOB_SETTINGS.items()]
    SiteSettings = defstruct("SiteSettings", _SECTIONS, bases=(SharedSettings,), module=__name__)
