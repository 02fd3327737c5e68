"""Names that match nothing, so that what is said of them would have no effect."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from difflib import get_close_matches

import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..history.spelling import with_column
from ..records.types import GROUP_PREFIX
from .findings import Finding, SiteRecords, some

# By kind, the columns that name something of another kind. Routes go first, since they may open a node.
REFERENCES = {
    "routes": ("origin", "destination"),
    "groups": ("node",),
    "capacities": ("node",),
    "events": ("node", "send_to"),
    "covariates": ("node",),
    "moves": ("call",),
}
# The likeness, by difflib, from which a name is taken for a slip. One letter in six may differ.
_SLIP = 0.83
# Each search for a like name goes through all the names.
_MOST_SEARCHED = 20


def name_key(name: str) -> str:
    """Case, accents, spaces, punctuation and leading zeros do not tell names apart, but 1-12 is not 11-2."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.removesuffix(".0"))).casefold()
    parts = re.findall(r"\d+|[^\d\s_.,:;/'\u2019()-]+", plain)
    return "".join(f"<{part.lstrip('0')}>" if part.isdigit() else part for part in parts)


def same_names(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """For each of the names that is another spelling of exactly one that is known, that one."""
    by_key: dict[str, list[str]] = {}
    for name in known:
        by_key.setdefault(name_key(name), []).append(name)
    return {name: alike[0] for name in names if len(alike := by_key.get(name_key(name), ())) == 1}


def unknown_names(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    table, (known, noun) = records.tables[kind], _known(records, kind)
    named = _named(table, kind)
    if not known or not (unknown := [name for name in named if name not in known]):
        return
    # The stream cannot tell another spelling from a node that has yet to report.
    meant = {} if records.is_stored else same_names(unknown, known - set(named) if kind == "capacities" else known)
    if meant:
        pairs = some(f"{name!r} as {other!r}" for name, other in meant.items())
        text = f"the {kind} spell names in their own way, and are read with {pairs}"
        yield Finding("certain", text, _rows_naming(table, kind, meant), corrected=_renamed(table, kind, meant))
    if not (unknown := [name for name in unknown if name not in meant]):
        return
    rows = _rows_naming(table, kind, unknown)
    if kind == "events" and "volumes" in records.tables:
        # One that is over may be of a node that has since gone.
        is_pressing = (records.instants(kind, "to")[rows] > records.series("volumes").times.max(initial=0)).any()
    else:
        is_pressing = len(unknown) == len(named) or kind == "events"
    spare = sorted(known if kind == "events" else known - {*named, *meant.values()})
    likely = {name: near[0] for name in unknown[:_MOST_SEARCHED] if (near := get_close_matches(name, spare, 1, _SLIP))}
    # Such a list may well cover more nodes than the history does, and those are numbered alike.
    is_pressing |= kind in ("capacities", "groups", "routes") and any(
        _digits(a) == _digits(b) for a, b in likely.items()
    )
    told = some(repr(name) + (f" (perhaps {likely[name]!r})" if name in likely else "") for name in unknown)
    effect = "each is taken for a new one" if kind == "routes" else "they have no effect there"
    text = f"the {kind} name {told}, and no such {noun} is in the history, so {effect}"
    yield Finding("ambiguous" if is_pressing and kind != "moves" else "possible", text, rows)


def _known(records: SiteRecords, kind: str) -> tuple[set[str], str]:
    def distinct(of: str, column: str, prefix: str = "") -> set[str]:
        own = pc.unique(records.tables[of][column]).drop_null().to_pylist() if of in records.tables else []
        return {prefix + name for name in (*own, *records.known_names.get(of, ()))}

    if kind == "moves":
        return distinct("calls", "call"), "call"
    nodes = distinct("volumes", "node")
    if kind != "routes" and (
        machines := distinct("moves", "quay_crane", "crane:") | distinct("moves", "block", "block:")
    ):
        # Imported here because a site without moves need not load that model.
        from ..forecasting.models.ship_work.terminal import MACHINES

        nodes |= machines | set(MACHINES)
    if nodes and kind != "routes":
        # A plan may open a node.
        nodes |= {*records.known_names.get("routes", ())}
        nodes |= _named(records.tables["routes"], "routes").keys() if "routes" in records.tables else set()
    if nodes and kind in ("capacities", "events", "groups"):
        nodes |= distinct("groups", "group", GROUP_PREFIX)
    if nodes and kind == "groups":
        nodes |= distinct("groups", "group")
    return nodes, "node"


def _columns(table: pa.Table, kind: str) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """Each column of names, and the row that each name is on."""
    if kind == "routes":
        plans = table["routes"].combine_chunks()
        routes, rows = pc.list_flatten(plans), pc.list_parent_indices(plans).to_numpy()
        return ((routes.field(column), rows) for column in REFERENCES[kind])
    return ((table[column].combine_chunks(), np.arange(len(table))) for column in REFERENCES[kind])


def _named(table: pa.Table, kind: str) -> dict[str, None]:
    columns = _columns(table.filter(~pc.field("deleted")), kind)
    return dict.fromkeys(name for names, _ in columns for name in pc.unique(names).drop_null().to_pylist())


def _rows_naming(table: pa.Table, kind: str, wanted: Collection[str]) -> np.ndarray:
    chosen = pa.array(list(wanted), pa.string())
    found = [rows[pc.is_in(names, chosen).to_numpy(zero_copy_only=False)] for names, rows in _columns(table, kind)]
    return np.unique(np.concatenate(found))


def _renamed(table: pa.Table, kind: str, meant: dict[str, str]) -> pa.Table:
    if kind == "routes":
        plans = table["routes"].to_pylist()
        for route in (route for plan in plans for route in plan or ()):
            route |= {column: meant.get(route[column], route[column]) for column in REFERENCES[kind]}
        return with_column(table, "routes", pa.array(plans, table["routes"].type))
    for column in REFERENCES[kind]:
        places = pc.index_in(table[column], pa.array(list(meant)))
        table = with_column(table, column, pc.coalesce(pc.take(pa.array(meant.values()), places), table[column]))
    return table


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)
