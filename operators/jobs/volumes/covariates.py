"""Turns what a site has announced into arrays for the forecaster: holidays, events, route changes and capacities."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ...core.job import Context
from ...core.periods import ALL_TIME, HOUR, Calendar, Seconds
from ...forecasting.covariates import Covariates, Rerouting
from ...forecasting.events import EVERYWHERE, Events
from ...forecasting.numerics.arrays import Flags, Floats, Ints
from ...forecasting.panel import Panel
from .routes.effects import Effect, route_effects
from .routes.plans import Plan, structure

_EPOCH = date(1970, 1, 1)
# How far ahead plans, events and holidays are read.
_DAYS_AHEAD = 33
# A node whose volume a plan moves by more than this share counts as touched by it.
_NOTICEABLE = 0.02
# Events at all nodes are learnt node by node up to this many entries. Earlier ones then move all nodes alike.
MOST_SITE_WIDE_ENTRIES = 1_000_000


def slots_of(calendar: Calendar, instants: Sequence[int] | Seconds) -> Seconds:
    # Far-off plans are brought within the years that the calendar can name.
    return calendar.wall(np.clip(instants, -(2**32), 2**32)) // HOUR


def read_covariates(context: Context, plans: Sequence[Plan], history: Panel) -> tuple[Covariates, list[Effect]]:
    """They hold for the whole of the history's last day. Also gives every plan's effect, however far off it is."""
    names, day = history.names, history.end // 24
    first, last = history.start // 24, day + _DAYS_AHEAD
    starts = slots_of(context.calendar, [plan.valid_from + HOUR // 2 for plan in plans]).tolist()
    dated = list(zip(starts, plans, strict=True))
    old = sum(start < first * 24 for start in starts)
    effects = route_effects(dated[max(old - 1, 0) :], history, names, day * 24)
    reroutings = tuple(
        Rerouting(start, nodes, factors, _is_among(names, nodes, plan.touched) | (np.abs(factors - 1) > _NOTICEABLE))
        for plan, start, nodes, factors, *_ in effects
        if plan.touched and first * 24 <= start < last * 24
    )
    topology = {}
    if plans:
        latest = plans[max(sum(start < last * 24 for start in starts) - 1, 0)]
        topology = structure(latest.before or latest.graph, names) | latest.measures(names)
    holidays = _holidays(context.settings.country, first, last)
    return Covariates(holidays, _events(context, names, first * 24, last * 24), reroutings, topology), effects


def read_capacities(context: Context, names: Sequence[str], times: Seconds) -> Floats:
    """Hours by nodes, and NaN where none is stated."""
    capacities = np.full((len(times), len(names)), np.nan)
    if not context.facts["capacities"]:
        return capacities
    rows = context.facts["capacities"].read()
    starts = rows["valid_from"].fill_null(ALL_TIME.first).to_numpy()
    columns = pd.Index(names).get_indexer(pd.Index(rows["node"].to_numpy()))
    stated, order = rows["capacity"].to_numpy(), np.argsort(starts, kind="stable")
    order = order[columns[order] >= 0]
    firsts = np.searchsorted(times + HOUR, starts[order], "right")
    for first in np.unique(firsts):
        chosen = order[firsts == first]
        capacities[first:, columns[chosen]] = stated[chosen]
    return capacities


def _holidays(country: str | None, first: int, last: int) -> tuple[int, ...]:
    if country is None:
        return ()
    from holidays import country_holidays  # Slow to import, and most sites name no country.

    code, _, region = country.partition("-")
    years = range((_EPOCH + timedelta(first)).year, (_EPOCH + timedelta(last)).year + 1)
    return tuple(sorted((day - _EPOCH).days for day in country_holidays(code, region or None, years)))


def _is_among(names: Sequence[str], nodes: Ints, chosen: Sequence[str]) -> Flags:
    wanted = set(chosen)
    return np.array([names[node] in wanted for node in nodes.tolist()], bool)


def _events(context: Context, names: Sequence[str], first: int, last: int) -> Events:
    if not context.facts["events"]:
        return Events.none()
    rows = context.facts["events"].read()
    name, node = rows["name"].to_numpy(), pd.Index(names).get_indexer(pd.Index(rows["node"].to_numpy()))
    start = slots_of(context.calendar, rows["from"].to_numpy())
    end = slots_of(context.calendar, rows["to"].to_numpy() + HOUR - 1)
    is_site_wide = rows["node"].is_null().to_numpy()
    kept = np.flatnonzero((end > np.maximum(first, start)) & (start < last) & (is_site_wide | (node >= 0)))
    # Records with one name and the same hours are one event, which counts once at each node.
    events: dict[tuple[str, int, int], dict[int, int]] = {}
    for row in kept.tolist():
        events.setdefault((name[row], start[row], end[row]), {})[EVERYWHERE if is_site_wide[row] else node[row]] = row
    kept = np.array(
        [row for at in events.values() for row in ([at[EVERYWHERE]] if EVERYWHERE in at else at.values())], np.intp
    )
    wide = np.flatnonzero(is_site_wide[kept])
    by_node = wide[np.argsort(-start[kept[wide]], kind="stable")[: MOST_SITE_WIDE_ENTRIES // max(len(names), 1)]]
    counts = np.ones(len(kept), np.intp)
    counts[by_node] = len(names)
    entries = np.repeat(kept, counts)
    nodes = np.where(is_site_wide, EVERYWHERE, node)[entries]
    nodes[np.isin(entries, kept[by_node])] = np.tile(np.arange(len(names)), len(by_node))
    return Events(name[entries], start[entries], end[entries], nodes)
