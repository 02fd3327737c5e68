"""Route plans, which may arrive in parts but are only ever read whole."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from ..core.periods import ALL_TIME
from ..records.columns import ORIGIN
from .facts import Facts

_version = itemgetter(*ORIGIN.names)


class RoutePlans(Facts):
    def scan(
        self, since: int = ALL_TIME.first, until: int = ALL_TIME.last, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        shown = self._shown(columns)
        for block in super().scan(since, until, self._schema.names):
            if (block["parts"].to_numpy() == 1).all():
                yield block.select(shown)
                continue
            plans = (_whole(list(parts)) for _, parts in groupby(block.to_pylist(), itemgetter("valid_from")))
            if whole := [plan for plan in plans if plan]:
                yield pa.Table.from_pylist(whole, self._schema).select(shown)


def _whole(parts: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The newest part says how many there are, so the surplus of a longer, earlier version is left out."""
    newest = max(parts, key=_version)
    current = [part for part in parts if part["parts"] == newest["parts"]]
    if len(current) < newest["parts"]:
        return None
    return newest | {"routes": [route for part in current for route in part["routes"]]}
