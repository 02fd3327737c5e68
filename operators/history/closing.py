"""When a period closes although not every node has reported it."""

from collections import deque
from collections.abc import Mapping
from datetime import datetime, time, timedelta

from ..core.periods import DAY, HOUR, MINUTE, WINDOW, Calendar
from .store import Store

# Each kind of record, with the length of the periods that it is summed in.
_STREAMS = (
    *(("volumes", minutes * MINUTE) for minutes in (5, 10, 15, 30, 60)),
    ("volumes", DAY),
    ("moves", WINDOW),
    ("moves", HOUR),
)
# What is noted of days' totals, which alone close days by grace. The job knows when a day's hours have closed.
DAY_TOTALS = "days"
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
        """Notes a volume's or a day's start, a move's time or a heartbeat's `complete_until`."""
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
            if (noted := _noted(kind, period)) not in self._confirmed:
                continue
            newest = self._confirmed[noted]
            period_end = _end(newest, period, calendar)
            end = (period_end if kind == "volumes" else newest) - grace
            if to - self._last_seen[noted] >= grace:
                # Quiet closes the period that holds the newest record, and invents no later one.
                end = max(end, min(period_end, int(to) - grace))
            ends[kind, period] = max(end, self._confirmed.get(_HEARTBEATS, end))
        return self._close(ends, calendar)

    def complete_until(
        self, instant: int, last: Mapping[str, int], calendar: Calendar, cuts: Mapping[str, int] | None = None
    ) -> set[str]:
        """For a driver that has delivered all before `instant`, and knows each kind's `last` time."""
        self._unconfirmed.clear()
        ends = {
            (kind, period): min(instant, _end(last[noted], period, calendar), (cuts or {}).get(noted, instant))
            for kind, period in _STREAMS
            if (noted := _noted(kind, period)) in self._newest and noted in last
        }
        return self._close(ends, calendar)

    def _close(self, ends: dict[tuple[str, int], int], calendar: Calendar) -> set[str]:
        moved = set()
        for (kind, period), end in ends.items():
            end = _midnight(end, calendar) if period == DAY else calendar.floor(end, period)
            if (before := self.until(kind, period)) is None or end > before:
                self._closed[f"{kind}/{period}"] = end
                moved.add(kind)
        if moved:
            self._store.write("closed", self._closed)
        return moved


def _noted(kind: str, period: int) -> str:
    return DAY_TOTALS if period == DAY else kind


def _end(instant: int, period: int, calendar: Calendar) -> int:
    return _midnight(instant, calendar, 1) if period == DAY else calendar.floor(instant, period) + period


def _midnight(instant: int, calendar: Calendar, days_later: int = 0) -> int:
    day = datetime.fromtimestamp(instant, calendar.zone).date() + timedelta(days_later)
    return int(datetime.combine(day, time(), calendar.zone).timestamp())
