"""Bounds the withdrawals (tombstones) that a site remembers, without letting a withdrawn record come back."""

import pyarrow as pa

from ..records.columns import ORIGIN
from ..records.decode import Provenance
from .admission import Admission
from .facts import Facts
from .store import Store
from .versions import oldest_first, origin_of, sent_by

# For each kind, set by hand. Past it, only this share is kept, so that forgetting is rare.
MAX_WITHDRAWALS, _KEPT_SHARE = 500_000, 0.75


class Withdrawals:
    """Past the limit the oldest are forgotten, and an unknown record that is older still is refused in their place."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # By kind, the origin of the newest withdrawal that was forgotten.
        self._forgotten = store.read("forgotten", dict[str, Provenance], {})
        # By kind, no fewer than are stored. They are counted when the first one comes.
        self._at_most: dict[str, int] = {}

    def refuse_forgotten(self, admission: Admission, facts: Facts) -> None:
        if (forgotten := self._forgotten.get(facts.kind.name)) is None:
            return
        is_older = sent_by(admission.rows, forgotten) & ~admission.rows["deleted"].to_numpy()
        if is_older.any():
            reason = "it was sent before withdrawals that the site no longer remembers; send it again if it still holds"
            admission.refuse(is_older & ~facts.preview(admission.rows).was_stored, reason)

    def bound(self, facts: Facts, added: int, now: float) -> bool:
        """Follows the merge of `added` withdrawals. Returns whether any were forgotten."""
        kind = facts.kind.name
        self._at_most[kind] = self._at_most.get(kind, MAX_WITHDRAWALS) + added
        if self._at_most[kind] <= MAX_WITHDRAWALS:
            return False
        stored = facts.versions(["deleted", *ORIGIN.names])
        blocks = [rows.filter(rows["deleted"]).select(ORIGIN.names) for rows in stored]
        origins = pa.concat_tables([ORIGIN.empty_table(), *blocks])
        self._at_most[kind] = len(origins)
        if len(origins) > MAX_WITHDRAWALS:
            self._at_most[kind] = kept = int(MAX_WITHDRAWALS * _KEPT_SHARE)
            last = origin_of(origins.slice(oldest_first(origins)[-kept - 1], 1).to_pylist()[0])
            facts.forget_withdrawals(last)
            # A producer whose clock is far ahead must not shut out all the others.
            last = min(last, Provenance(int(now + 1) * 1000, "", 0, 0))
            self._forgotten[kind] = max(last, self._forgotten.get(kind, last))
            self._store.write("forgotten", self._forgotten)
        return len(origins) > MAX_WITHDRAWALS
