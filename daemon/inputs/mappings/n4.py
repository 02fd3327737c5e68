"""Navis N4's move events, under the names of its move history or of its table `inv_move_event`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ...files.navis import BLOCK, OUTBOUND, VISIT, WITH_SHIP
from ...files.vocabulary import key
from ..events import SourceEvent, first_at

_key = lru_cache(1024)(key)


def moves(event: SourceEvent) -> Iterator[SourceEvent]:
    """Operators' logins are never read."""
    if not isinstance(event.record, dict):
        raise ValueError("it is not an N4 move event")
    row = {_key(name): value for name, value in event.record.items()}
    kind = first_at(row, "movekind")
    is_outbound, is_with_ship = (str(kind).lower() in kinds for kinds in (OUTBOUND, WITH_SHIP))
    start, end = first_at(row, "fromposition", "fmposname"), first_at(row, "toposition", "toposname")
    in_yard, on_ship = (start, end) if is_outbound else (end, start)
    visit = first_at(row, "carriervisit") or _found(VISIT, on_ship) or first_at(row, "carriergkey")
    fields = {
        "id": first_at(row, "mvegkey", "gkey"),
        "time": first_at(row, "timecompleted", "tput", "tdischarge"),
        "container": first_at(row, "unitnbr", "unitid", "ufvgkey"),
        "kind": kind,
        "quay_crane": first_at(row, "cranechename", "cheqc"),
        "vehicle": first_at(row, "carrychename", "checarry"),
        "yard_crane": first_at(row, *(("fetchchename", "chefetch") if is_outbound else ("putchename", "cheput"))),
        "block": _found(BLOCK, in_yard),
        # The carrier of a gate move is a truck.
        "call": visit if is_with_ship else None,
    }
    given = {name: value for name, value in fields.items() if value is not None}
    yield SourceEvent(event.record, given, event.version, event.is_deleted)


def _found(pattern: Any, position: Any) -> str | None:
    return match[1] if isinstance(position, str) and (match := pattern.match(position[:100])) else None
