"""Columns of a volumes table that `--covariate` names. They travel with its rows until their times are settled."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .dates import parse_dates
from .duplicates import settle_duplicates
from .numbers import holds_numbers, parse_numbers
from .source import Reading
from .table import FLAGS, Column, Table, distinct, each, groups_of, quoted
from .vocabulary import means_nothing

# No heading has a line break in it, so a carried column clashes with none.
CARRIED = "\ncovariate "
# If more of its times have an empty cell beside a value, a covariate is meant for some nodes only. Set by hand.
_MOST_GAPS = 0.1


def as_figures(table: Table, heading: str) -> Column:
    """Yes and no become 1 and 0."""
    cells = each(table.columns[heading], _as_figure)
    if (texts := distinct(cells)) and not holds_numbers(cells):
        raise table.error(
            f"the covariate {heading!r} holds text such as {quoted(texts[0])}. "
            "A covariate is a number, or yes or no; give each category a column of its own."
        )
    return cells


def gives_only_covariates(table: Table) -> np.ndarray:
    """Rows without a volume, in a table that carries covariates."""
    is_carrying = any(name.startswith(CARRIED) for name in table.columns)
    return (table.get("volume") == "") & ~each(table.get("deleted"), bool, bool) & is_carrying


def nodes_by_site(tables: list[Table]) -> dict[str, set[str]]:
    nodes: dict[str, set[str]] = {}
    for table in tables:
        for site in set(sites := table.get("site")):
            nodes.setdefault(site, set()).update(distinct(table.get("node")[sites == site]))
    return nodes


def split_off(table: Table, reading: Reading, nodes: Mapping[str, set[str]]) -> Table | None:
    """Takes the covariates out, and with them the rows that have no volume. `nodes` are those of all the files."""
    if not (carried := [name for name in table.columns if name.startswith(CARRIED)]):
        return None
    is_spare = gives_only_covariates(table)
    values = {name.removeprefix(CARRIED): table.columns.pop(name) for name in carried}
    keys = {name: table.columns[name] for name in ("site", "time", "known_from") if name in table.columns}
    moments, own = groups_of(list(keys.values()), len(table)), nodes_by_site([table])
    # One node's file says nothing of other nodes, which may be in other files or come later.
    has_all_nodes = all(len(names) > 1 and names == nodes[site] for site, names in own.items())
    parts = []
    for name, cells in values.items():
        is_shared = has_all_nodes and _is_equal_at_all_nodes(cells, moments)
        columns = keys | {"name": table.filled(name), "node": table.filled() if is_shared else table.get("node")}
        parts.append(part := Table(table.name, table.lines, columns | {"value": cells}))
        filled = np.flatnonzero(cells != "")
        part.keep(filled[np.unique(moments[filled], return_index=True)[1]] if is_shared else filled)
    table.columns.pop("known_from", None)
    table.keep(~is_spare)
    return _joined(table, parts, reading)


def _is_equal_at_all_nodes(cells: Column, moments: np.ndarray) -> bool:
    is_filled = cells != ""
    dated = np.unique(moments[is_filled])
    versions = groups_of([moments[is_filled], cells[is_filled]], int(is_filled.sum()))
    has_gap = np.isin(dated, moments[~is_filled])
    return len(np.unique(versions)) == len(dated) < is_filled.sum() and has_gap.mean() <= _MOST_GAPS


def _joined(table: Table, parts: list[Table], reading: Reading) -> Table:
    columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
    found = Table(table.name, np.concatenate([part.lines for part in parts]), columns, table.separator)
    found.keep(np.argsort(found.lines, kind="stable"))
    parse_dates(found, [name for name in columns if name == "known_from"], [], reading.dates)
    parse_numbers(found, ["value"], reading.decimal)
    # Rows that are parts of one volume repeat its covariates.
    is_repeat = pd.Series(groups_of(list(found.columns.values()), len(found))).duplicated().to_numpy()
    found.keep(~is_repeat)
    settle_duplicates(found, "covariates", "last" if reading.duplicates == "sum" else reading.duplicates)
    names, is_shared = distinct(found.get("name")), found.get("node") == ""
    told = [f"{name} (for all nodes)" if is_shared[found.get("name") == name].all() else name for name in names]
    found.summary = f"{table.name}: {len(found):,} values of covariates{': ' * bool(told)}{', '.join(told)}."
    return found


def _as_figure(cell: str) -> str:
    return "" if means_nothing(cell) else str(int(FLAGS[cell.lower()])) if cell.lower() in FLAGS else cell
