"""Turns what a site has announced into arrays for the forecaster: holidays, events, routes and its own covariates."""

from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.job import Context
from ...core.periods import DAY
from ...forecasting.covariates import Covariates
from ...forecasting.events import EVERYWHERE
from ...forecasting.panel import Panel
from ...forecasting.vintages import ALWAYS_KNOWN, Vintages
from ...forecasting.volume_panel import VolumePanel
from .events import read_events
from .routes.effects import Effect
from .routes.plans import HeldPlans, build_plans
from .routes.reroutings import read_reroutings

_EPOCH = date(1970, 1, 1)
# How far ahead plans, events and holidays are read: past the longest horizon, by the days that lead up to a holiday.
_DAYS_AHEAD = 53 * 7 + 14
# Older changes of routes are found as steps in the volumes.
_ROUTE_DAYS = 84


def read_plans(blocks: Iterable[pa.Table], history: Panel) -> HeldPlans:
    # Two days more allow for any time zone.
    return HeldPlans.of(build_plans(blocks), (history.end // history.period.per_day - _ROUTE_DAYS - 2) * DAY)


def read_covariates(context: Context, plans: HeldPlans, history: VolumePanel) -> tuple[Covariates, list[Effect]]:
    """They hold for the whole of the history's last day. Also gives every plan's effect, however far off it is."""
    per_day = history.period.per_day
    day, start = history.end // per_day, history.start // per_day
    first, last = history.earliest_day(start), day + _DAYS_AHEAD
    reroutings, topology, effects = read_reroutings(context, plans.recent, history, max(start, day - _ROUTE_DAYS), last)
    holidays = _holidays(context.settings.country, *((_EPOCH + timedelta(each)).year for each in (first, last)))
    events, overrides = read_events(context, history, first * per_day, last * per_day)
    series = _series(context, history, first, last)
    return Covariates(holidays, events, reroutings, topology, series, overrides, per_day), effects


@lru_cache(maxsize=64)
def _holidays(country: str | None, first_year: int, last_year: int) -> dict[int, str]:
    """A day off in lieu counts as its holiday, and each of several days of one holiday has a name of its own."""
    if country is None:
        return {}
    from holidays import country_holidays  # Slow to import, and most sites name no country.

    code, _, region = country.partition("-")
    found = country_holidays(code, region or None, range(first_year, last_year + 1), language="en_US")
    named, run = {}, 0
    for day in sorted(found):
        name = found.get_list(day)[0]
        run = run + 1 if name in found.get_list(day - timedelta(1)) else 0
        named[(day - _EPOCH).days] = name.partition(" (")[0] + (f" {run + 1}" if run else "")
    return named


def _series(context: Context, history: Panel, first: int, last: int) -> dict[str, Vintages]:
    if not context.facts["covariates"]:
        return {}
    rows, calendar = context.facts["covariates"].read((first - 1) * DAY, (last + 1) * DAY), context.calendar
    node = pc.index_in(rows["node"], pa.array(history.names, pa.string()))
    is_used = pc.or_(rows["node"].is_null(), node.is_valid()).to_numpy()
    node = pc.fill_null(node, EVERYWHERE).to_numpy()
    given = pc.fill_null(rows["known_from"], 0).to_numpy()
    known_from = np.where(given > DAY, calendar.wall(np.clip(given, 0, 2**32)), ALWAYS_KNOWN)
    time, value = calendar.wall(rows["time"].to_numpy()), rows["value"].to_numpy()
    names = sorted(pc.unique(rows["name"]).to_pylist())
    codes = pc.index_in(rows["name"], pa.array(names, pa.string())).to_numpy()
    chosen = ((name, (codes == code) & is_used) for code, name in enumerate(names))
    return {
        name: Vintages.of(time[own], known_from[own], node[own], value[own], len(history.names))
        for name, own in chosen
        if own.any()
    }
