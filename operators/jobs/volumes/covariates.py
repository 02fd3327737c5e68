"""Turns what a site has announced into arrays for the forecaster: holidays, events and route changes."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ...core.job import Context
from ...core.periods import HOUR
from ...forecasting.covariates import Covariates
from ...forecasting.events import EVERYWHERE, Events
from ...forecasting.panel import HOURS, Panel
from .routes.effects import Effect
from .routes.plans import Plan
from .routes.reroutings import read_reroutings

_EPOCH = date(1970, 1, 1)
# How far ahead plans, events and holidays are read.
_DAYS_AHEAD = 33
# Events at all nodes are learnt node by node up to this many entries. Earlier ones then move all nodes alike.
MOST_SITE_WIDE_ENTRIES = 1_000_000


def read_covariates(context: Context, plans: Sequence[Plan], history: Panel) -> tuple[Covariates, list[Effect]]:
    """They hold for the whole of the history's last day. Also gives every plan's effect, however far off it is."""
    names, day = history.names, history.end // 24
    first, last = history.start // 24, day + _DAYS_AHEAD
    reroutings, topology, effects = read_reroutings(context, plans, history, first, last)
    holidays = _holidays(context.settings.country, first, last)
    return Covariates(holidays, _events(context, names, first * 24, last * 24), reroutings, topology), effects


def _holidays(country: str | None, first: int, last: int) -> tuple[int, ...]:
    if country is None:
        return ()
    from holidays import country_holidays  # Slow to import, and most sites name no country.

    code, _, region = country.partition("-")
    years = range((_EPOCH + timedelta(first)).year, (_EPOCH + timedelta(last)).year + 1)
    return tuple(sorted((day - _EPOCH).days for day in country_holidays(code, region or None, years)))


def _events(context: Context, names: Sequence[str], first: int, last: int) -> Events:
    if not context.facts["events"]:
        return Events.none()
    rows = context.facts["events"].read()
    name, node = rows["name"].to_numpy(), pd.Index(names).get_indexer(pd.Index(rows["node"].to_numpy()))
    start = HOURS.slots(context.calendar, rows["from"].to_numpy())
    end = HOURS.slots(context.calendar, rows["to"].to_numpy() + HOUR - 1)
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
