"""A Navis N4 move history, which names machines by what they did and places by their position."""

import re

import numpy as np

from .layouts import Layout
from .table import Column, Table, each
from .vocabulary import key

# The moves that take a container out of the yard.
OUTBOUND = {"load", "delivery", "dlvr", "rail load", "rlod"}
WITH_SHIP = {"discharge", "dsch", "load", "shift o.b.", "shob"}
_SHIP_KINDS = ["shob", "discharge", "load"]
_ORIGINS = {"kind": "positions", "yard_crane": "Put or Fetch CHE", "block": "yard position", "call": "ship visit"}
# Y-TERM-3C4012.2 is a slot in block 3C, and Y-TERM-B07.14.A.2 one in B07.
BLOCK = re.compile(r"Y-[^-]+-(\w+(?=[.\- ]\w+[.\- ])|\d{1,2}[A-Z]|[A-Z]+\d{0,2}|\d\d)")
_PLACE = re.compile(r"Y-[^-]+-(.+)")
# V-VISIT_004-181086 is a slot on the ship of that visit.
VISIT = re.compile(r"V-(.+?)(?:-[^-]*)?$")


def derive_fields(table: Table, layout: Layout) -> None:
    """Adds the columns that N4 leaves to be worked out, where the layout has none for them."""
    by_key = {key(name): cells for name, cells in table.columns.items()}
    if not by_key.keys() & {"fetchchename", "putchename", "fromposition", "toposition"}:
        return

    def column(*names: str) -> Column:
        return next((by_key[name] for name in names if name in by_key), table.filled())

    def given(field: str, otherwise: Column) -> Column:
        if field in layout.fixed:
            return table.filled(layout.fixed[field])
        if field not in layout.fields and (otherwise != "").any():
            table.columns[name := f"N4's {_ORIGINS[field]}"] = otherwise
            layout.fields[field] = [name]
        return table.columns[layout.fields[field][0]] if field in layout.fields else otherwise

    start, end = column("fromposition"), column("toposition")
    from_ship, to_ship = _found(VISIT, start), _found(VISIT, end)
    # Automated terminals give the quay crane as the position, instead of the slot on the ship.
    cranes = column("cranechename")
    is_from, is_to = (
        (ship != "") | ((cranes != "") & (_found(_PLACE, position) == cranes))
        for ship, position in ((from_ship, start), (to_ship, end))
    )
    by_position = np.select([is_from & is_to, is_from, is_to], _SHIP_KINDS, "")
    kinds = each(given("kind", by_position.astype(object)), str.lower)
    is_outbound = each(kinds, OUTBOUND.__contains__, bool)
    given("yard_crane", np.where(is_outbound, column("fetchchename"), column("putchename")))
    given("block", np.where(is_outbound, _found(BLOCK, start), _found(BLOCK, end)))
    visit = np.where(is_outbound, column("unitobactualvisit"), column("unitibactualvisit"))
    visit = each(visit, lambda cell: cell.removeprefix("V-"))
    for better in (np.where(is_outbound, to_ship, from_ship), column("carriervisit")):
        visit = np.where(better != "", better, visit)
    # The carrier of a gate move is a truck.
    given("call", np.where(each(kinds, WITH_SHIP.__contains__, bool), visit, ""))


def _found(pattern: re.Pattern[str], positions: Column) -> Column:
    return each(positions, lambda cell: match[1] if (match := pattern.match(cell[:100])) else "")
