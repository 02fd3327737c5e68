"""What every report shares: the words for each job, and the templates."""

from datetime import datetime
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_UNKNOWN = "\N{EN DASH}"


class Wording(NamedTuple):
    title: str
    series: str
    unit: str
    period: str
    # The error that the field goes by.
    measure: str


WORDING = {
    "volumes": Wording("Node volumes", "node", "volume an hour", "hours", "wape"),
    "equipment": Wording("Equipment load", "machine", "moves an hour", "hours", "wape"),
    "complexity": Wording("Handling complexity", "measure", "each 20 minutes", "20-minute windows", "wape"),
    "berth": Wording("Time at berth", "call", "hours at berth", "calls", "mae"),
    "throughput": Wording("Monthly throughput", "flow", "TEU a month", "months", "mape"),
}


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(str(__package__), "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {each.__name__: each for each in (figure, amount, percent, moment)}
    here = files(str(__package__))
    style = "".join(here.joinpath(name).read_text("utf-8") for name in ("theme.css", "report.css"))
    return environment.get_template(template).render(style=Markup(style), **values)


def figure(value: float | None, unit: str = "") -> str:
    if value is None or value != value:
        return _UNKNOWN
    digits = 0 if abs(value) >= 1000 or isinstance(value, int) else 1 if abs(value) >= 100 else 2
    return f"{value:,.{digits}f}{unit}"


def amount(value: float) -> str:
    """A forecast, without digits that it cannot have right."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(share: float | None) -> str:
    return _UNKNOWN if share is None else f"{share:.0%}"


def day(time: str) -> str:
    date = datetime.fromisoformat(time)
    return f"{date.day} {date:%b %Y}"


def moment(time: str) -> str:
    clock = datetime.fromisoformat(time)
    return f"{clock:%a} {clock.day} {clock:%b %H:%M}"
