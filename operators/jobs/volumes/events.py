"""A site's events as the forecaster takes them: those whose effect is learnt, and those that state it."""

from itertools import pairwise

import numpy as np
import pandas as pd

from ...core.job import Context
from ...forecasting.events import EVERYWHERE, Events
from ...forecasting.numerics.arrays import Floats, Ints, filled, known_mean, share
from ...forecasting.overrides import Overrides, Transfer
from ...forecasting.panel import Panel
from ...history.groups import members
from ...records.types import GROUP_PREFIX

# Events at all nodes are learnt node by node up to this many entries. Earlier ones then move all nodes alike.
MOST_SITE_WIDE_ENTRIES = 1_000_000
# The weeks before an event that say what its nodes usually bring.
_USUAL_WEEKS = 2


def read_events(context: Context, history: Panel, first: int, last: int) -> tuple[Events, Overrides]:
    """Those that touch the slots from `first` to before `last`."""
    if not context.facts["events"]:
        return Events.none(), Overrides()
    rows, names, seconds = _at_nodes(context, history), pd.Index(history.names), history.period.seconds
    walls = {name: context.calendar.wall(np.clip(rows[name], -(2**32), 2**32)) for name in ("from", "to")}
    rows = _cut_at_periods(rows.assign(**walls), seconds)
    rows = rows.assign(start=rows["from"] // seconds, end=-(-rows["to"] // seconds), is_wide=rows["node"].isna())
    rows = rows.assign(share=(rows["to"] - rows["from"]) / ((rows["end"] - rows["start"]) * seconds))
    # Several spells of one event may fall within a period.
    spells = rows.groupby(["name", "start", "end", "node"], dropna=False)["share"]
    rows = rows.assign(share=spells.transform("sum").clip(upper=1))
    rows = rows.assign(
        node=names.get_indexer(pd.Index(rows["node"])), send_to=names.get_indexer(pd.Index(rows["send_to"]))
    )
    rows = rows.loc[
        (rows["end"] > rows["start"].clip(first)) & (rows["start"] < last) & (rows["is_wide"] | (rows["node"] >= 0))
    ]
    rows = rows.drop_duplicates(["name", "start", "end", "node"], keep="last").sort_values("start", kind="stable")
    is_stated = rows["factor"].notna() | rows["volume"].notna()
    stated, learnt = rows.loc[is_stated], rows.loc[~is_stated]
    earlier = stated.loc[stated["start"] < history.end].groupby("name")["factor"].last()
    learnt = learnt.assign(factor=learnt["name"].map(earlier).astype(float).fillna(1))
    return _by_node(_once_each(learnt), len(names)), _overrides(_own_before_wide(stated, len(names)), history)


def _at_nodes(context: Context, history: Panel) -> pd.DataFrame:
    """An event of a group is one at each of its nodes, which share a volume as they did in the last weeks."""
    rows, places = context.facts["events"].read().to_pandas(), {name: at for at, name in enumerate(history.names)}
    if not context.facts["groups"]:
        return rows
    groups = members(context.facts["groups"].read(), places)
    of_groups, midnight = [], history.end // history.period.per_day * history.period.per_day
    for group, names in groups.items():
        own = rows.loc[rows["node"] == GROUP_PREFIX + group]
        if len(own) and GROUP_PREFIX + group not in places and (names := [name for name in names if name in places]):
            nodes = np.array([places[name] for name in names])
            sizes = np.nansum(
                history.read(midnight - _USUAL_WEEKS * 7 * history.period.per_day, midnight, nodes), axis=0, dtype=float
            )
            shares = share(sizes, sizes.sum(), 1 / len(names))
            own = own.merge(pd.DataFrame({"member": names, "part": shares}), how="cross")
            of_groups.append(own.assign(node=own["member"], volume=own["volume"] * own["part"]).loc[:, rows.columns])
    # A node's own record comes last, and so wins.
    return pd.concat([*of_groups, rows], ignore_index=True)


def _cut_at_periods(rows: pd.DataFrame, seconds: int) -> pd.DataFrame:
    """A factor holds in full over the whole periods of its event, and in part only in the first and the last."""
    is_cut = rows["factor"].notna()
    cut = rows.loc[is_cut]
    first = np.minimum(-(-cut["from"] // seconds) * seconds, cut["to"])
    edges = cut["from"], first, np.maximum(cut["to"] // seconds * seconds, first), cut["to"]
    pieces = [cut.assign(**{"from": since, "to": until}).loc[since < until] for since, until in pairwise(edges)]
    return pd.concat([rows.loc[~is_cut], *pieces], ignore_index=True)


def _entries(rows: pd.DataFrame) -> Events:
    start, end, node = (rows[name].to_numpy(np.int64) for name in ("start", "end", "node"))
    return Events(
        rows["name"].to_numpy(object),
        start,
        end,
        node,
        rows["share"].to_numpy(np.float32),
        rows["factor"].to_numpy(float),
    )


def _once_each(rows: pd.DataFrame) -> Events:
    """Records with one name and the same periods are one event, which counts once at each node."""
    has_wide = rows.groupby(["name", "start", "end"])["is_wide"].transform("any").astype(bool)
    return _entries(rows.loc[rows["is_wide"] | ~has_wide])


def _own_before_wide(rows: pd.DataFrame, nodes: int) -> pd.DataFrame:
    """Where an event states an effect for all nodes and another for some, those have only their own."""
    parts = []
    for _, event in rows.groupby(["name", "start", "end"], sort=False):
        if len(event) > 1 and event["is_wide"].to_numpy().any():
            own, wide = event.loc[~event["is_wide"]], event.loc[event["is_wide"]]
            others = np.setdiff1d(np.arange(nodes), own["node"])
            event = pd.concat([own, wide.iloc[np.zeros(len(others), int)].assign(node=others)])
        parts.append(event)
    return pd.concat(parts, ignore_index=True) if parts else rows


def _by_node(events: Events, nodes: int) -> Events:
    wide = np.flatnonzero(events.node == EVERYWHERE)[::-1][: MOST_SITE_WIDE_ENTRIES // max(nodes, 1)]
    counts = np.ones(len(events), np.intp)
    counts[wide] = nodes
    entries = np.repeat(np.arange(len(events)), counts)
    events = events.where(entries)
    events.node[np.isin(entries, wide)] = np.tile(np.arange(nodes), len(wide))
    return events


def _overrides(rows: pd.DataFrame, history: Panel) -> Overrides:
    week, nodes = 7 * history.period.per_day, np.arange(len(history.names))

    def usual(start: int, end: int, chosen: Ints) -> Floats:
        until = min(start, history.end // history.period.per_day * history.period.per_day)
        means = known_mean(history.read(until - _USUAL_WEEKS * week, until, chosen).reshape(_USUAL_WEEKS, week, -1))
        return np.bincount((np.arange(start, end) - until) % week, minlength=week) @ filled(
            means, filled(known_mean(means))
        )

    volumes = {entry: volume for entry, volume in enumerate(rows["volume"].tolist()) if pd.notna(volume)}
    events, receivers, transfers = _entries(rows), [], []
    factors = events.factor.copy()
    for entry, volume in volumes.items():
        expected = usual(events.start[entry], events.end[entry], events.node[[entry]])[0] * events.share[entry]
        factors[entry] = volume / expected if expected else 1
    for found in rows.groupby(["name", "start", "end", "send_to"]).indices.values():
        sources = np.asarray(found)
        start, end, receiver = (int(rows[name].iloc[sources[0]]) for name in ("start", "end", "send_to"))
        if receiver >= 0 and len(sources := sources[events.node[sources] != receiver]):
            is_wide = events.node[sources[0]] == EVERYWHERE
            theirs = usual(start, end, nodes if is_wide else events.node[sources])
            lost, own = (theirs * np.maximum(1 - factors[sources], 0)).sum(), usual(start, end, nodes[[receiver]])
            gain = float(share(lost, own)[0]) / (max(factors[sources[0]], 1e-3) if is_wide else 1)
            transfers.append(Transfer(sources, len(rows) + len(receivers)))
            receivers.append(rows.iloc[sources[:1]].assign(node=receiver, factor=1 + gain))
    return Overrides(_entries(pd.concat([rows.assign(factor=factors), *receivers])), volumes, tuple(transfers))
