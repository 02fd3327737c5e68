"""Turns what a site has announced into arrays for the forecaster: holidays, events, route changes and capacities."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ..job import Context
from ..periods import ALL_TIME, HOUR, Calendar, Seconds
from .forecaster.arrays import Floats
from .forecaster.past import Agenda, Occasion, Past, Rerouting
from .routes.effects import Effect, route_effects
from .routes.plans import Plan, structure

_EPOCH = date(1970, 1, 1)
_DAYS_AHEAD = 33
_NOTICEABLE = 0.02


def slots_of(calendar: Calendar, instants: Sequence[int] | Seconds) -> Seconds:
    # Far-off plans are brought within the years that the calendar can name.
    return calendar.wall(np.clip(instants, -(2**32), 2**32)) // HOUR


def read_agenda(
    context: Context, plans: Sequence[Plan], past: Past, names: Sequence[str], day: int
) -> tuple[Agenda, list[Effect]]:
    """Also returns the effects of all plans, whether or not they fall within the forecaster's sight."""
    first, last = past.first_day, day + _DAYS_AHEAD
    starts = slots_of(context.calendar, [plan.valid_from + HOUR // 2 for plan in plans]).tolist()
    dated = list(zip(starts, plans, strict=True))
    old = sum(start < first * 24 for start in starts)
    effects = route_effects(dated[max(old - 1, 0) :], past, names, day * 24)
    reroutings = tuple(
        Rerouting(start, factors, np.isin(names, plan.touched) | (np.abs(factors - 1) > _NOTICEABLE))
        for plan, start, factors, _ in effects
        if plan.touched and first * 24 <= start < last * 24
    )
    layout = {}
    if plans:
        latest = plans[max(sum(start < last * 24 for start in starts) - 1, 0)]
        layout = structure(latest.before or latest.graph, names) | latest.measures(names)
    holidays = _holidays(context.settings.country, first, last)
    return Agenda(holidays, _occasions(context, names, first * 24, last * 24), reroutings, layout), effects


def read_capacities(context: Context, names: Sequence[str], times: Seconds) -> Floats:
    """Hours by nodes, and NaN where none is stated."""
    capacities = np.full((len(times), len(names)), np.nan)
    if not context.facts["capacities"]:
        return capacities
    rows = context.facts["capacities"].read()
    starts = rows["valid_from"].fill_null(ALL_TIME.first).to_numpy()
    columns = pd.Index(names).get_indexer(pd.Index(rows["node"].to_numpy()))
    order = np.argsort(starts, kind="stable")
    order = order[columns[order] >= 0]
    firsts = np.searchsorted(times + HOUR, starts[order], "right")
    for first in np.unique(firsts):
        chosen = order[firsts == first]
        capacities[first:, columns[chosen]] = rows["capacity"].to_numpy()[chosen]
    return capacities


def _holidays(country: str | None, first: int, last: int) -> tuple[int, ...]:
    if country is None:
        return ()
    from holidays import country_holidays  # Slow to import, and most sites name no country.

    code, _, region = country.partition("-")
    years = range((_EPOCH + timedelta(first)).year, (_EPOCH + timedelta(last)).year + 1)
    return tuple(sorted((day - _EPOCH).days for day in country_holidays(code, region or None, years)))


def _occasions(context: Context, names: Sequence[str], first: int, last: int) -> tuple[Occasion, ...]:
    if not context.facts["events"]:
        return ()
    rows = context.facts["events"].read()
    starts = slots_of(context.calendar, rows["from"].to_numpy()).tolist()
    ends = slots_of(context.calendar, rows["to"].to_numpy() + HOUR - 1).tolist()
    columns = {name: column for column, name in enumerate(names)}
    occasions: dict[tuple[str, int, int], Occasion] = {}
    for name, node, start, end in zip(rows["name"].to_pylist(), rows["node"].to_pylist(), starts, ends, strict=True):
        if end > max(first, start) and start < last and (node is None or node in columns):
            blank = Occasion(name, start, end, np.zeros(len(names), bool))
            occasions.setdefault((name, start, end), blank).nodes[slice(None) if node is None else columns[node]] = True
    return tuple(occasions.values())
