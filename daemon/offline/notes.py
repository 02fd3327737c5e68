"""How the user is told about the data, and the notes that any run may give."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from ...operators.core.arrow import pc
from ...operators.core.periods import HOUR
from ..files.table import listed
from .recording import Tables

# Above this share of absent hours, it matters whether they are zeros. Set by hand.
_MANY_ABSENT = 0.03


class Reporter(NamedTuple):
    """Is told what each table was taken for, what was assumed about it, and which rows were left out."""

    summary: Callable[[str], object]
    note: Callable[[str], object]
    rejections: Callable[[list[str]], object]


def keeping(reporter: Reporter, files: list[str], notes: list[str]) -> Reporter:
    """Says a note once, though every job of a backtest may give it."""

    def note(text: str) -> None:
        if text not in notes:
            notes.append(text)
            reporter.note(text)

    def rejections(sentences: list[str]) -> None:
        notes.extend(sentences)
        reporter.rejections(sentences)

    def summary(text: str) -> None:
        files.append(text)
        reporter.summary(text)

    return Reporter(summary, note, rejections)


def known_ahead(sites: Iterable[Tables]) -> str | None:
    undated = (
        tables["covariates"].filter(pc.field("known_from").is_null()) for tables in sites if "covariates" in tables
    )
    if not (names := sorted({name for rows in undated for name in pc.unique(rows["name"]).to_pylist()})):
        return None
    return (
        f"Without `known_from`, these covariates are taken as known ahead: {listed(names)}. "
        "That flatters the scores if they are what was observed, and not what was forecast."
    )


def absent_hours(tables: Tables) -> str | None:
    """Counted between each node's first and last hour, since nodes open and close."""
    if "volumes" not in tables:
        return None
    rows = tables["volumes"].select(["node", "time", "period", "deleted"])
    rows = rows.filter((pc.field("period") == "hour") & ~pc.field("deleted"))
    nodes = pc.dictionary_encode(rows["node"].combine_chunks()).indices.to_numpy()
    hours = pd.Series(rows["time"].to_numpy() // HOUR).groupby(nodes).agg(["min", "max", "nunique"]).sum()
    spanned = int(hours["max"] - hours["min"]) + len(pd.unique(nodes))
    absent = spanned - int(hours["nunique"])
    if absent <= _MANY_ABSENT * spanned:
        return None
    return (
        f"{absent:,} of the nodes' {spanned:,} hours ({absent / spanned:.0%}) have no row, and count as unknown, "
        "but for those that a node never has, which are taken as closed. "
        "If nothing was handled in them, add --absent zero; --absent missing confirms that they are unknown."
    )
