"""What every report shares: the templates, and how figures and times are written."""

from datetime import datetime
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_UNKNOWN = "\N{EN DASH}"


# What a lead counts, by the job's period.
PERIOD_NOUNS = {"hour": "hours", "window": "20-minute windows", "month": "months", "arrival": "calls"}
PERIOD_NOUNS |= {f"{minutes}min": f"{minutes}-minute periods" for minutes in (5, 10, 15, 30)}
PERIOD_NOUNS |= {total: f"{total}s" for total in ("shift", "day", "week")}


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
