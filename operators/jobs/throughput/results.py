"""What the throughput job publishes."""

from msgspec import Struct, field

from ...core.results import Result


class TeuEstimate(Struct, kw_only=True):
    """TEU: the median, the 80% interval, and quantiles by their level, from "0.025" to "0.975"."""

    forecast: float
    low: float
    high: float
    quantiles: dict[str, float]


class MonthForecast(TeuEstimate, kw_only=True):
    """The month that starts at `time`. `baseline` is the latest figure for the same month of the year."""

    month: str
    time: str
    lead: int
    baseline: float


class YearTotal(TeuEstimate, kw_only=True):
    """The twelve months `from` one `to` another, both included. `previous` is the twelve before, if all are known."""

    start: str = field(name="from")
    end: str = field(name="to")
    previous: float | None


class ThroughputForecast(Result, kw_only=True):
    """One flow's months from `origin`, the start of its first unknown month.

    `weights` gives each member's share in `model`. Where a simpler model answered, `fallback` says why.
    `missing` lists the gaps of the last three years, and `shocks` the months in them that were discounted.
    """

    flow: str
    origin: str
    model: str
    weights: dict[str, float]
    fallback: str | None
    missing: list[str]
    shocks: list[str]
    year: YearTotal
    months: list[MonthForecast]
    topic = "throughput-forecasts"
