"""Scenarios: records laid over a copy of a site, and what they change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...operators.core.periods import DAY, HOUR
from ...operators.core.site import Site
from ...operators.core.warnings import LOAD_PEAK, WarningResult, scored_kind, span_of
from ...operators.history.spelling import with_column
from ...operators.records.kinds import KINDS
from ...operators.records.times import parse_time
from ..errors import UserError
from ..files.scenarios import FROM_THE_ORIGIN, UNSTATED
from ..files.source import RecordSource
from ..files.table import listed
from .recording import Recording, Tables, record_sources

# A scenario's records count as sent this many milliseconds from now, so they win whatever the brokers' clocks said.
_HEAD_START = 365 * DAY * 1000
# A scenario's record that leaves the last field out replaces every one that is alike in the others.
_VINTAGES = {"capacities": (("node",), "valid_from"), "covariates": (("name", "node", "time"), "known_from")}
# Of a call's rows, these are shown as they are in the base too.
_OF_CALLS = ("expected_berthing", "wait_hours", "departure")
_LABELS = ("site", "series", "name", "origin", "time", "instant", "end", "lead", "period", "step")

Record = dict[str, Any]


class Scenario:
    def __init__(self, sources: Sequence[RecordSource], sites: Sequence[str]) -> None:
        self._sources = sources
        for source in sources:
            for line, row in source.rows:
                site = row.get("site")
                if site not in sites and (site is not None or (len(sites) > 1 and source.kind.name != "indicators")):
                    named = "names no site" if site is None else f"is for the site {site!r}"
                    raise UserError(f"--scenario {source.name}, line {line} {named}; the sites are {listed(sites)}.")

    def over(self, base: Site, now: int) -> Recording:
        """Its records for that site, completed from the site's own."""
        sources = [replace(source, rows=list(_completed(source, base, now))) for source in self._sources]
        recording = record_sources([each for source in sources for each in _set_by_hand(source, base, now)], base.name)
        tables = recording.sites.setdefault(base.name, {})
        for kind, rows in tables.items():
            tables[kind] = with_column(rows, "sent", pa.array(rows["sent"].to_numpy() + _HEAD_START))
        return recording


def named_nodes(tables: Tables) -> set[str]:
    """Those that a scenario's events and capacities are about."""
    rows = (row for kind in ("events", "capacities") if kind in tables for row in tables[kind].to_pylist())
    return {row[name] for row in rows for name in ("node", "send_to") if row.get(name)}


def _completed(source: RecordSource, base: Site, now: int) -> Iterator[tuple[int, Record]]:
    kind, calendar = source.kind.name, base.history.calendar
    rows = [(line, row | {"site": base.name}) for line, row in source.rows if row.get("site", base.name) == base.name]
    same, vintage = _VINTAGES.get(kind, (("call",), None))
    stored: dict[tuple, list[Record]] = {}
    for record in base.history.facts[kind].read().to_pylist() if kind in (*_VINTAGES, "calls") else ():
        stored.setdefault(tuple(record[name] for name in same), []).append(record)

    def instant(text: str) -> int | None:
        try:
            stamp = parse_time(text)
        except ValueError:
            return None
        return int(calendar.from_wall([stamp.seconds])[0]) if stamp.is_local else stamp.seconds

    for line, row in rows:
        key = tuple(instant(row[name]) if name == "time" and name in row else row.get(name) for name in same)
        if kind == "routes" and row.get("valid_from") == FROM_THE_ORIGIN:
            row["valid_from"] = _origin(base, now)
        elif kind == "calls":
            # What has yet to happen is a plan, and does not move the present.
            for name in ("arrival", "departure"):
                if name in row and (instant(row[name]) or 0) > now:
                    row[f"planned_{name}"], row[name] = row[name], None
            known = {name: value for name, value in stored.get(key, [{}])[0].items() if value is not None}
            row = {name: value for name, value in row.items() if value != UNSTATED}
            due = instant(row["planned_arrival"]) if "planned_arrival" in row else None
            if due and "planned_departure" not in row and known.keys() >= {"planned_arrival", "planned_departure"}:
                # The window's length says how long the stay will be, so it moves whole.
                row["planned_departure"] = known["planned_departure"] + due - known["planned_arrival"]
            is_at_berth = "arrival" in known and "departure" not in known and (known | row)["arrival"]
            if is_at_berth and row.get("cranes") not in (None, known.get("cranes")):
                # What has been done was done with the cranes that it had.
                row = {"cranes_from_now": row.pop("cranes")} | row
            row = known | row
        elif vintage and vintage not in row:
            yield from ((line, row | {vintage: old[vintage]}) for old in stored.get(key, ()) if old[vintage])
        yield line, row


def _set_by_hand(source: RecordSource, base: Site, now: int) -> Iterator[RecordSource]:
    """Volumes that lie ahead become events that state them. As history, they would move the forecast's origin."""
    if source.kind.name != "volumes":
        yield source
        return
    calendar, origin = base.history.calendar, _origin(base, now)
    seconds, past = min(base.history.settings.volumes.step_seconds, HOUR), []
    events: dict[tuple[str, int, int], tuple[int, Record]] = {}
    for line, row in source.rows:
        try:
            stamp, node, volume = parse_time(row["time"]), row["node"], float(row["volume"])
        except (KeyError, TypeError, ValueError):
            past.append((line, row))
            continue
        start = int(calendar.from_wall([stamp.seconds])[0]) if stamp.is_local else stamp.seconds
        if row.get("period", "day" if stamp.is_date else None) == "day":
            start, end = calendar.from_wall((calendar.wall([start]) // DAY + [0, 1]) * DAY).tolist()
        else:
            length = HOUR if row.get("period") else seconds
            end = (start := int(calendar.floor(np.array([start]), length)[0])) + length
        if end <= origin or row.get("deleted"):
            past.append((line, row))
        else:
            event = {"site": base.name, "name": "set by hand", "node": node, "from": start, "to": end, "volume": 0}
            events.setdefault((node, start, end), (line, event))[1]["volume"] += volume
    yield replace(source, rows=past)
    yield RecordSource(source.name, KINDS["events"], list(events.values()))


def _origin(base: Site, now: int) -> int:
    runner = base.runners.get("volumes")
    return (runner and runner.running and runner.running.job.watermark) or now


def with_base(rows: pd.DataFrame, base: pd.DataFrame, figure: str, are_calls: bool) -> pd.DataFrame:
    """The scenario's rows with the `base`'s figure and the `difference`. Rows that only one of them has are kept."""
    keys = ["series"] if are_calls else [name for name in ("series", "time", "name") if name in base]
    shown = {figure: "base"} | {name: f"base_{name}" for name in _OF_CALLS if name in base}
    is_gone = ~pd.MultiIndex.from_frame(base.filter(keys)).isin(pd.MultiIndex.from_frame(rows.filter(keys)))
    if is_gone.any():
        rows = pd.concat([rows, base.loc[is_gone].filter(_LABELS)], ignore_index=True)
    rows = rows.merge(base.filter([*keys, *shown]).rename(columns=shown), on=keys, how="left")
    if not are_calls:
        # A node that only the scenario has gets nothing in the base.
        rows["base"] = rows["base"].mask(~rows["series"].isin(base["series"]), 0)
    rows["difference"] = (rows[figure] - rows["base"]).round(6)
    if "base_departure" in rows:
        later = pd.to_datetime(rows["departure"], utc=True) - pd.to_datetime(rows["base_departure"], utc=True)
        rows["departure_difference"] = (later.dt.total_seconds() / HOUR).round(2)
    return rows


def changed_overloads(base: Sequence[WarningResult], scenario: Sequence[WarningResult]) -> list[Record]:
    """The warnings that appear, go, grow or shrink. Ordinary daily peaks are no overloads."""
    before: dict[tuple[str, str], list[tuple[int, int, WarningResult]]] = {}
    after = before.copy()
    for warnings, found in ((base, before), (scenario, after)):
        for warning in warnings:
            if (kind := scored_kind(warning)) != LOAD_PEAK:
                found.setdefault((warning.subject, kind), []).append((*span_of(warning), warning))
    changes = []
    for own, other, change in ((after, before, "appears"), (before, after, "goes")):
        for (subject, kind), spans in own.items():
            for start, end, warning in spans:
                met = [
                    (first, last) for first, last, _ in other.get((subject, kind), ()) if first <= end and start <= last
                ]
                longer = end - start - sum(last - first for first, last in met)
                if not met or (own is after and longer):
                    what = change if not met else "grows" if longer > 0 else "shrinks"
                    told = {"from": warning.start, "to": warning.end, "peak": warning.expected_peak}
                    judged = {"threshold": warning.threshold, "probability": warning.probability}
                    changes.append({"series": subject, "kind": kind, "change": what} | told | judged)
    return sorted(changes, key=lambda one: (one["from"], one["series"]))


def marked(rows: pd.DataFrame, changes: Sequence[Record], are_calls: bool) -> pd.DataFrame:
    """With `overload`, which is the change of any that a row meets."""
    marks, own = np.full(len(rows), "", object), rows.groupby("series").indices
    starts = rows["instant"].to_numpy()
    ends = rows["end"].to_numpy() if "end" in rows else starts + 1
    for change in changes:
        at = own.get(change["series"], np.empty(0, int))
        start, end = (parse_time(change[name]).seconds for name in ("from", "to"))
        marks[at[are_calls | ((starts[at] < end) & (ends[at] > start))]] = change["change"]
    return rows.assign(overload=marks)
