"""The input records, as producers write them. JSON Schemas are generated from these types."""

from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct, field

MAX_NAME_LENGTH = 200
MAX_AMOUNT = 1e12
# A group's series is named by this and the group's name.
GROUP_PREFIX = "group:"
# A call has no estimate, and teaches nothing, until it has both of these.
MOVE_COUNTS = ("discharge_moves", "load_moves")
# As a covariate's `known_from`, this says that the value was always known.
KNOWN_AHEAD = "1970-01-01T00:00:00Z"

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)] | int
Label = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | int
Time = Annotated[str, Meta(max_length=40, description="ISO 8601, or epoch seconds, ms, us or ns")] | float
Month = Annotated[str, Meta(max_length=40, description="YYYY-MM, or any date in the month")]
Amount = Annotated[float, Meta(ge=0, lt=MAX_AMOUNT)]
Factor = Annotated[float, Meta(ge=0, le=1000)]
Count = Annotated[int, Meta(ge=1, le=1000)]
Reading = Annotated[float, Meta(gt=-1e18, lt=1e18)]


class Record(Struct, kw_only=True, gc=False):
    """A withdrawal needs only its identity; any other record also needs the fields in `needs`."""

    site: Name | None = None
    deleted: bool = False
    needs: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        if not self.deleted:
            for name in self.needs:
                if getattr(self, name) is None:
                    raise ValueError(f"`{name}` is missing")


class Shift(Struct, frozen=True, forbid_unknown_fields=True):
    """A shift starts on a full local hour each day. Shifts may overlap."""

    name: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    start: Annotated[str, Meta(pattern=r"^([01]?\d|2[0-3]):00$")]
    hours: Annotated[int, Meta(ge=1, le=24)] = 8

    @property
    def start_hour(self) -> int:
        return int(self.start.partition(":")[0])


Shifts = Annotated[tuple[Shift, ...], Meta(max_length=24)]


def check_place(timezone: str | None, country: str | None) -> None:
    if timezone is not None:
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{timezone!r} is not a time zone; use a name such as Asia/Shanghai") from None
    if country is not None:
        # Imported here because it takes longer than most commands do.
        from holidays import list_supported_countries

        code, _, region = country.partition("-")
        regions = list_supported_countries().get(code)
        if regions is None or (region and region not in regions):
            raise ValueError(f"{country!r} is not a known country; use an ISO 3166 code such as CN or IN-KA")


class SiteRecord(Record, kw_only=True):
    """Overrides the configured defaults for one site."""

    timezone: str | None = None
    absent: Literal["zero", "missing"] | None = None
    country: str | None = None
    shifts: Shifts | None = None

    def __post_init__(self) -> None:
        check_place(self.timezone, self.country)


class Volume(Record, kw_only=True):
    """What one node handled in the hour, or on the day, that starts at `time`.

    Counts for parts of an hour are summed. `id` tells apart those with the same time, such as single scans.
    """

    node: Name
    time: Time
    volume: Amount | None = None
    period: Literal["hour", "day"] | None = None
    id: Label | None = None
    needs = ("volume",)


class Route(Struct, gc=False):
    origin: Name
    destination: Name
    volume: Amount | None = None


class RoutePlan(Record, kw_only=True):
    """All the routes in force from `valid_from`. A large plan may come as `part` 1 to `parts`."""

    valid_from: Time
    known_from: Time | None = None
    routes: list[Route] | None = None
    part: Count = 1
    parts: Count = 1
    needs = ("routes",)

    def __post_init__(self) -> None:
        Record.__post_init__(self)
        if self.part > self.parts and not self.deleted:
            raise ValueError("`part` is greater than `parts`")


class Capacity(Record, kw_only=True):
    """The most that a node can handle in an hour."""

    node: Name
    capacity: Amount | None = None
    valid_from: Time | None = None
    needs = ("capacity",)


class Event(Record, kw_only=True):
    """A sale, a closure or the like, at one node or at all. A date in `to` includes that day.

    `factor` multiplies the volume, and 0 closes. `volume` is one node's total over the event. `send_to` names the node
    that takes what is lost. The name only ties an event to earlier ones.
    """

    name: Name
    start: Time = field(name="from")
    to: Time | None = None
    node: Label | None = None
    factor: Factor | None = None
    volume: Amount | None = None
    send_to: Label | None = None
    needs = ("to",)

    def __post_init__(self) -> None:
        Record.__post_init__(self)
        if self.deleted:
            return
        if self.volume is not None and self.node in (None, ""):
            raise ValueError("`volume` is one node's total, so it needs `node`")
        if self.volume is not None and self.factor is not None:
            raise ValueError("an event has `factor` or `volume`, not both")
        if self.send_to not in (None, ""):
            if self.volume is None and (self.factor is None or self.factor >= 1):
                raise ValueError("`send_to` takes what is lost, so it needs a `factor` below 1 or a `volume`")
            if self.node is not None and str(self.send_to) == str(self.node):
                raise ValueError("`send_to` is the event's own node")


class CovariateValue(Record, kw_only=True):
    """The weather, orders or the like at `time`, at one node or at all, as it was known from `known_from` on.

    In a message, `known_from` defaults to the Kafka timestamp. A withdrawal without it withdraws every vintage.
    """

    name: Name
    time: Time
    value: Reading | None = None
    node: Label | None = None
    known_from: Time | None = None
    needs = ("value",)


class Membership(Record, kw_only=True):
    """Puts a node in a group. `node` may name another group, as `group:NAME`."""

    node: Name
    group: Name

    def __post_init__(self) -> None:
        if self.group == GROUP_PREFIX:
            raise ValueError("`group` has no name")


class Move(Record, kw_only=True):
    """One container, moved."""

    time: Time | None = None
    container: Name | None = None
    kind: Label | None = None
    id: Label | None = None
    quay_crane: Label | None = None
    vehicle: Label | None = None
    yard_crane: Label | None = None
    block: Label | None = None
    call: Label | None = None
    twin: bool | None = None

    def __post_init__(self) -> None:
        if (self.time is None or self.container is None) and (not self.deleted or self.id in (None, "")):
            raise ValueError(f"`{'time' if self.time is None else 'container'}` is missing")


class Call(Record, kw_only=True):
    """A ship's visit. `arrival` (the berthing) and `departure` are what happened, never plans.

    It may come before its move counts. Its stay is only assumed until it has `discharge_moves` and `load_moves`.
    """

    call: Name
    planned_arrival: Time | None = None
    planned_departure: Time | None = None
    arrival: Time | None = None
    departure: Time | None = None
    discharge_moves: Amount | None = None
    load_moves: Amount | None = None
    shift_moves: Amount | None = None
    vessel: Label | None = None
    service: Label | None = None
    carrier: Label | None = None
    berth: Label | None = None
    vessel_type: Label | None = None
    gross_tonnage: Amount | None = None
    length: Amount | None = None
    cranes: Amount | None = None
    vehicles: Amount | None = None
    yard_cranes: Amount | None = None
    discharge_20: Amount | None = None
    load_20: Amount | None = None
    discharge_40: Amount | None = None
    load_40: Amount | None = None
    discharge_special: Amount | None = None
    load_special: Amount | None = None
    weather: Amount | None = None
    # Metres along the quay, in either order.
    position_from: Reading | None = None
    position_to: Reading | None = None
    # Of a ship at berth, the quay cranes for the rest of its stay.
    cranes_from_now: Amount | None = None


class Throughput(Record, kw_only=True):
    """A month's TEU in one flow (`total` unless named)."""

    month: Month
    flow: Label | None = None
    teu: Amount | None = None
    needs = ("teu",)


class Indicator(Record, kw_only=True):
    """An economic indicator's value for a month. The site `*` means all sites."""

    month: Month
    name: Name
    value: Reading | None = None
    published: Time | None = None
    needs = ("value",)


class Heartbeat(Record, kw_only=True):
    """Says that every volume and move before `complete_until` has been sent."""

    complete_until: Time | None = None
    needs = ("complete_until",)
