"""Each call's quay moves, kept in step with the facts."""

import numpy as np
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, DAY, HOUR, Seconds, Span
from ..forecasting.models.handling_rates.progress import CallMoves
from ..history.facts import Facts

# Set by hand, to hold the moves of about as many calls as the remaining time is learnt from.
_KEPT_DAYS = 42
_QUAY_KINDS = pa.array(["discharge", "load", "shift"])
_MOVE = np.dtype([("time", np.int64), ("crane", np.int32), ("is_load", bool)])


class MovesByCall:
    def __init__(self, facts: Facts, retention_days: int) -> None:
        self._facts = facts
        # Less than is retained, because expiry is not announced.
        self._kept = min(_KEPT_DAYS, retention_days - 1) * DAY
        self._calls: dict[str, np.ndarray] = {}
        self._cranes: dict[str | None, int] = {}
        self._owed: Span | None = ALL_TIME
        # The first and the last move of any kind that are in view.
        self.span: Span | None = None

    def notice(self, span: Span) -> None:
        self._owed = span.joined(self._owed or span)

    @property
    def latest_noticed(self) -> int:
        """No move is later than this."""
        return max(span.last if span else ALL_TIME.first for span in (self.span, self._owed))

    def catch_up(self) -> None:
        if (owed := self._owed) is None:
            return
        before, self._owed = self.span, None
        if before is None or owed.first <= before.first or owed.last >= before.last:
            self.span = self._find_span(before, owed)
        if self.span is None:
            self._calls = {}
            return
        if before is None or self.span.first < before.first:
            owed = ALL_TIME
        owed = Span(max(owed.first, self.span.first), owed.last)
        if before is not None and self.span.first > before.first:
            self._replace(Span(ALL_TIME.first, self.span.first - 1), {})
        self._replace(owed, self._read(owed))

    def of(self, call: str, since: float, until: float) -> CallMoves | None:
        """Both bounds are included."""
        moves = self._between(call, since, until)
        return (
            CallMoves(moves["time"], np.unique(moves["crane"], return_inverse=True)[1], moves["is_load"])
            if len(moves)
            else None
        )

    def by_crane(self, call: str, since: float, until: float) -> dict[str, Seconds]:
        """The times of a call's moves, for each crane that they name, in the order of the names."""
        moves, names = self._between(call, since, until), list(self._cranes)
        present = {name: number for number in np.unique(moves["crane"]) if (name := names[number]) is not None}
        return {name: moves["time"][moves["crane"] == present[name]] for name in sorted(present)}

    def calls_between(self, since: float, until: float) -> dict[str, Seconds]:
        """The times of each call's moves, if it has any."""
        self.catch_up()
        return {call: moves["time"] for call in self._calls if len(moves := self._between(call, since, until))}

    def last_until(self, instant: float) -> int | None:
        """The time of the site's last move of any kind, up to and including `instant`."""
        if self.span is None or self.span.first > instant:
            return None
        if self.span.last <= instant:
            return self.span.last
        for since in (int(instant) - HOUR, self.span.first):
            if len(times := self._facts.read(since, int(instant) + 1, ["time"])["time"]):
                return times[-1].as_py()
        return None

    def _between(self, call: str, since: float, until: float) -> np.ndarray:
        self.catch_up()
        moves = self._calls.get(call, np.empty(0, _MOVE))
        return moves[np.searchsorted(moves["time"], int(since)) : np.searchsorted(moves["time"], int(until), "right")]

    def _find_span(self, before: Span | None, owed: Span) -> Span | None:
        last = None
        for since in (min(before.last, owed.last) if before else None, ALL_TIME.first):
            if since is not None and last is None:
                last = max(
                    (block["time"][-1].as_py() for block in self._facts.scan(since, columns=["time"])), default=None
                )
        if last is None:
            return None
        block = next(self._facts.scan(min(last, (last - self._kept) // DAY * DAY), columns=["time"]))
        return Span(block["time"][0].as_py(), last)

    def _read(self, span: Span) -> dict[str, np.ndarray]:
        table = self._facts.read(span.first, span.last + 1, ["time", "call", "kind", "quay_crane"])
        is_quay = pc.or_(pc.is_in(pc.fill_null(table["kind"], "load"), _QUAY_KINDS), pc.is_valid(table["quay_crane"]))
        table = table.filter(pc.and_(is_quay, pc.is_valid(table["call"]))).combine_chunks()
        if not len(table):
            return {}
        calls, cranes = (pc.dictionary_encode(table[name].chunk(0), "encode") for name in ("call", "quay_crane"))
        numbers = np.array([self._cranes.setdefault(name, len(self._cranes)) for name in cranes.dictionary.to_pylist()])
        moves = np.empty(len(table), _MOVE)
        moves["time"], moves["crane"] = table["time"].to_numpy(), numbers[cranes.indices.to_numpy()]
        moves["is_load"] = pc.fill_null(pc.equal(table["kind"], "load"), False).to_numpy()
        owners = calls.indices.to_numpy()
        parts = np.split(moves[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum()[:-1])
        return dict(zip(calls.dictionary.to_pylist(), parts, strict=True))

    def _replace(self, span: Span, fresh: dict[str, np.ndarray]) -> None:
        nothing = np.empty(0, _MOVE)
        touched = {
            call
            for call, moves in self._calls.items()
            if moves["time"][-1] >= span.first and moves["time"][0] <= span.last
        }
        for call in touched | fresh.keys():
            held = self._calls.pop(call, nothing)
            start, end = np.searchsorted(held["time"], [span.first, span.last + 1])
            if len(moves := np.concatenate([held[:start], fresh.get(call, nothing), held[end:]])):
                self._calls[call] = moves
