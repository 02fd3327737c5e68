"""A site's events as the forecaster takes them: those whose effect is learnt, and those that state it."""

from itertools import pairwise

import numpy as np
import pandas as pd

from ...core.job import Context
from ...forecasting.events import EVERYWHERE, Events
from ...forecasting.numerics.arrays import Floats, Ints, filled, known_mean, share
from ...forecasting.overrides import Overrides, Transfer
from ...forecasting.panel import Panel
from ...records.types import GROUP_PREFIX
from .memberships import memberships

# Events at all nodes are learnt node by node up to this many entries. Earlier ones then move all nodes alike.
MOST_SITE_WIDE_ENTRIES = 1_000_000
# The weeks before an event that say what its nodes usually bring.
_USUAL_WEEKS = 2
# A receiver is among the nodes that a site-wide event scales down, and a closure's 0 cannot be divided out.
_LEAST_FACTOR = 1e-3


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
    rows = context.facts["events"].read().to_pandas()
    named = {name for name in rows["node"].dropna().unique() if name.startswith(GROUP_PREFIX)}
    groups = (
        {group: own for group, own in memberships(context, history.names).items() if group in named} if named else {}
    )
    if not groups:
        return rows
    nodes, counts = np.concatenate(list(groups.values())), np.array(list(map(len, groups.values())))
    (distinct, places), codes = np.unique(nodes, return_inverse=True), np.repeat(np.arange(len(groups)), counts)
    sizes = np.nansum(_weeks_before(history, _midnight(history), distinct), axis=(0, 1), dtype=float)[places]
    parts = share(sizes, np.bincount(codes, sizes).astype(float)[codes], 1 / counts[codes])
    members = {"node": np.array(list(groups), object)[codes], "member": np.array(history.names, object)[nodes]}
    own = rows.merge(pd.DataFrame(members | {"part": parts}), on="node").sort_values("node", kind="stable")
    own = own.assign(node=own["member"], volume=own["volume"] * own["part"]).loc[:, rows.columns]
    # A node's own record comes last, and so wins.
    return pd.concat([own, rows], ignore_index=True)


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
    rows = rows.assign(event=rows.groupby(["name", "start", "end"], sort=False).ngroup())
    is_replaced = rows["is_wide"] & rows["event"].duplicated(keep=False)
    own, parts = rows.groupby("event").indices, [rows.loc[~is_replaced]]
    for at in np.flatnonzero(is_replaced).tolist():
        others = np.setdiff1d(np.arange(nodes), rows["node"].to_numpy()[own[rows["event"].iloc[at]]])
        parts.append(rows.iloc[np.full(len(others), at)].assign(node=others))
    return pd.concat(parts).sort_values("event", kind="stable", ignore_index=True)


def _by_node(events: Events, nodes: int) -> Events:
    wide = np.flatnonzero(events.node == EVERYWHERE)[::-1][: MOST_SITE_WIDE_ENTRIES // max(nodes, 1)]
    counts = np.ones(len(events), np.intp)
    counts[wide] = nodes
    entries = np.repeat(np.arange(len(events)), counts)
    events = events.where(entries)
    events.node[np.isin(entries, wide)] = np.tile(np.arange(nodes), len(wide))
    return events


def _overrides(rows: pd.DataFrame, history: Panel) -> Overrides:
    events, volumes = _entries(rows), rows["volume"].to_numpy(float)
    factors, stated = events.factor.copy(), np.flatnonzero(~np.isnan(volumes))
    expected = _usual(history, events, stated, events.node[stated]) * events.share[stated]
    factors[stated] = np.divide(volumes[stated], expected, out=np.ones(len(stated)), where=expected != 0)
    send_to = rows["send_to"].to_numpy(np.int64)
    sending = np.flatnonzero((send_to >= 0) & (send_to != events.node))
    alike = rows.iloc[sending].groupby(["name", "start", "end", "send_to"]).indices.values()
    transfers = [Transfer(sending[np.asarray(own)], len(rows) + at) for at, own in enumerate(alike)]
    firsts = np.array([transfer.sources[0] for transfer in transfers], np.intp)
    # An event at all nodes loses volume at each.
    is_wide = events.node == EVERYWHERE
    losing = np.repeat(sending, np.where(is_wide[sending], len(history.names), 1))
    nodes = events.node[losing]
    nodes[is_wide[losing]] = np.tile(np.arange(len(history.names)), is_wide[sending].sum())
    lost = np.bincount(losing, _usual(history, events, losing, nodes), len(rows)) * np.maximum(1 - factors, 0)
    sent = np.array([lost[transfer.sources].sum() for transfer in transfers], float)
    gains = share(sent, _usual(history, events, firsts, send_to[firsts]))
    gains = gains / np.where(is_wide[firsts], np.maximum(factors[firsts], _LEAST_FACTOR), 1)
    receivers = rows.iloc[firsts].assign(node=send_to[firsts], factor=1 + gains)
    by_entry = dict(zip(stated.tolist(), volumes[stated].tolist(), strict=True))
    return Overrides(_entries(pd.concat([rows.assign(factor=factors), receivers])), by_entry, tuple(transfers))


def _usual(history: Panel, events: Events, entries: Ints, nodes: Ints) -> Floats:
    """What each node would bring during its entry, by the weeks before. Entries that share those are read together."""
    start, end, found = events.start[entries], events.end[entries], np.zeros(len(entries))
    untils = np.minimum(start, _midnight(history))
    for until in np.unique(untils[untils > history.start]).tolist():
        own = np.flatnonzero(untils == until)
        distinct, places = np.unique(nodes[own], return_inverse=True)
        means = known_mean(_weeks_before(history, until, distinct))
        running = np.pad(filled(means, filled(known_mean(means))).cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
        weeks, rest = np.divmod(np.stack([start[own], end[own]]) - until, len(means))
        before, after = running[rest, places]
        found[own] = (weeks[1] - weeks[0]) * running[-1, places] - before + after
    return found


def _weeks_before(history: Panel, until: int, nodes: Ints) -> Floats:
    """Weeks by periods by nodes."""
    week = 7 * history.period.per_day
    return history.read(until - _USUAL_WEEKS * week, until, nodes).reshape(_USUAL_WEEKS, week, -1)


def _midnight(history: Panel) -> int:
    return history.end // history.period.per_day * history.period.per_day
