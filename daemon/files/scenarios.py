"""A scenario's files, which may be empty, and may leave out what the base already says."""

from .layouts import Headings
from .table import Table
from .vocabulary import REQUIRED

# These stand in until the base is known: for the date of a plan that has none, and for a call's moves.
FROM_THE_ORIGIN = "1999-09-09T09:09:09"
UNSTATED = -987654321.0


def allow_partial_calls(headings: Headings) -> None:
    """So that `call, cranes` is enough to change a call's cranes."""
    layout, best = headings.layout("calls"), headings.best(list(REQUIRED))
    if "call" not in layout.fields or (best.kind != "calls" and not best.missing):
        return
    for name in ("discharge_moves", "load_moves"):
        if name in layout.fields:
            cells = headings.table.columns[layout.fields[name][0]]
            cells[cells == ""] = f"{UNSTATED:.0f}"
        else:
            headings.fixed = {name: f"{UNSTATED:.0f}"} | headings.fixed


def date_from_the_origin(plan: Table) -> None:
    if "valid_from" not in plan.columns:
        plan.columns["valid_from"] = plan.filled(FROM_THE_ORIGIN)
        plan.note("these routes have no date, so they apply from the start of the forecast.")
