"""When a period closes although not every node has reported it."""

from collections import deque
from collections.abc import Mapping

from ..core.periods import HOUR, WINDOW, Calendar
from .store import Store

# Each kind of record, with the length of the periods that it is summed in.
_STREAMS = (("volumes", HOUR), ("moves", WINDOW), ("moves", HOUR))
_HEARTBEATS = "heartbeats"


class PeriodCloser:
    """Closes by grace, and only on the word that the site has caught up.

    Otherwise one slow input partition would look like a collapse in volume. A closed period never
    reopens; a late record revises it.
    """

    def __init__(self, store: Store, now: float) -> None:
        self._store = store
        self._newest = store.read("newest", dict[str, int], {})
        self._closed = store.read("closed", dict[str, int], {})
        self._last_seen = dict.fromkeys(self._newest, now)
        # (when it was seen, kind, newest time), waiting for the site to catch up to when it was seen.
        self._unconfirmed = deque((now, kind, newest) for kind, newest in self._newest.items())
        self._confirmed: dict[str, int] = {}

    def until(self, kind: str, period: int) -> int | None:
        """Every period of this length that ends by the returned instant is closed."""
        return self._closed.get(f"{kind}/{period}")

    def saw(self, kind: str, newest: int, now: float) -> None:
        """Notes an hourly volume's start, a move's time or a heartbeat's `complete_until`."""
        self._last_seen[kind] = now
        if newest > self._newest.get(kind, newest - 1):
            self._newest[kind] = newest
            self._unconfirmed.append((now, kind, newest))
            self._store.write("newest", self._newest)

    def caught_up(self, to: float, grace: int, calendar: Calendar) -> set[str]:
        """All that was sent before the wall time `to` has arrived. Returns the kinds that closed more."""
        while self._unconfirmed and self._unconfirmed[0][0] <= to:
            _, kind, self._confirmed[kind] = self._unconfirmed.popleft()
        ends = {}
        for kind, period in _STREAMS:
            if kind not in self._confirmed:
                continue
            newest = self._confirmed[kind]
            period_end = calendar.floor(newest, period) + period
            end = (period_end if kind == "volumes" else newest) - grace
            if to - self._last_seen[kind] >= grace:
                # Quiet closes the period that holds the newest record, and invents no later one.
                end = max(end, min(period_end, int(to) - grace))
            ends[kind, period] = max(end, self._confirmed.get(_HEARTBEATS, end))
        return self._close(ends, calendar)

    def complete_until(self, instant: int, last: Mapping[str, int], calendar: Calendar) -> set[str]:
        """For a driver that has delivered all before `instant`, and knows each kind's `last` time."""
        self._unconfirmed.clear()
        ends = {
            (kind, period): min(instant, calendar.floor(last[kind], period) + period)
            for kind, period in _STREAMS
            if kind in self._newest
        }
        return self._close(ends, calendar)

    def _close(self, ends: dict[tuple[str, int], int], calendar: Calendar) -> set[str]:
        moved = set()
        for (kind, period), end in ends.items():
            end, before = calendar.floor(end, period), self.until(kind, period)
            if before is None or end > before:
                self._closed[f"{kind}/{period}"] = end
                moved.add(kind)
        if moved:
            self._store.write("closed", self._closed)
        return moved
