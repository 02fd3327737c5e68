"""Which calls consumers have been told of, so that each gets a last word, and a backfill gets none."""

from hashlib import blake2b

import msgspec

from ...core.job import Context
from ...forecasting.models.handling_rates.calls import Calls
from .messages import closed
from .results import BerthTime

# So many closed calls are still watched, for a corrected departure or one that comes after the call has lapsed.
_WATCHED_CLOSED = 100


class Announcements:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._checked: Calls | None = None

    def close_all_but(self, current: list[str], calls: Calls) -> list[BerthTime]:
        """Notes the calls that have an estimate, and returns what is new of all that were announced before."""
        memo, is_current = self._context.memo, set(current)
        ended = [call for call in memo.read("open", list[str], []) if call not in is_current]
        memo.write("open", sorted(current))
        if not ended and calls is self._checked:
            return []
        self._checked = calls
        said = memo.read("closed", list[tuple[str, bytes]], []) + [(call, b"") for call in ended]
        names = calls["call"].tolist()
        row_of = dict(zip(names, range(len(names)), strict=True))
        news, watched = [], []
        for call, before in said:
            if call not in is_current:
                state = _state(calls, row_of.get(call))
                watched.append((call, state))
                if state != before:
                    news.append(closed(self._context, calls, call, row_of.get(call)))
        memo.write("closed", watched[-_WATCHED_CLOSED:])
        return news


def _state(calls: Calls, row: int | None) -> bytes:
    record = None if row is None else (calls.numbers[:4, row].tolist(), calls.labels[:, row].tolist())
    return blake2b(msgspec.json.encode(record), digest_size=6).digest()
