"""Up to which wall time each input partition has been forwarded to the internal topic."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from propcache.api import cached_property

from .fetches import Partition

# By input topic, the one partition that a site's records have come by, or None if there were several.
Sources = Mapping[str, int | None]
_MOST_ENDS = 512


class Watermark(NamedTuple):
    # All that was sent before this time has been forwarded.
    complete: float
    # The same, or intake has read on since this time.
    moving: float


NEVER = Watermark(0, 0)


class InputProgress:
    """One input partition's ends as they were seen, until the group's offset passes them."""

    def __init__(self) -> None:
        self.watermark = NEVER
        self._ends: deque[tuple[float, int]] = deque()
        self._last: tuple[float, int] | None = None

    def note(self, at: float, end: int, committed: int) -> None:
        """The end was read at or after the time `at`, and then the group's offset."""
        complete, moving = self.watermark
        # A topic that was made anew ends earlier than it did.
        while self._ends and self._ends[-1][1] >= end:
            self._ends.pop()
        self._ends.append((at, end))
        while self._ends and self._ends[0][1] <= committed:
            complete = self._ends.popleft()[0]
        if len(self._ends) > _MOST_ENDS:
            self._ends = deque(list(self._ends)[::2])
        if self._last and committed > self._last[1]:
            moving = self._last[0]
        self._last, self.watermark = (at, committed), Watermark(complete, max(complete, moving))


@dataclass(frozen=True)
class Snapshot:
    """An internal partition that has read to its offset in `ends` has all that `inputs` speak of."""

    at: float
    ends: Mapping[int, int]
    inputs: Mapping[Partition, Watermark]
    # The topics of `sites` records, which bear on every other record, and so count for every site.
    settings_topics: Collection[str] = ()

    def watermark(self, sources: Sources | None = None) -> Watermark:
        """Of the partitions that a site is known to use, or of them all."""
        topics = self._by_topic
        known = {topic: number for topic, number in (sources or {}).items() if topic in topics}
        if not known:
            return _earliest(topics.values())
        known |= dict.fromkeys(self.settings_topics)
        return _earliest(
            [
                topics[topic] if number is None else self.inputs.get(Partition(topic, number), topics[topic])
                for topic, number in known.items()
            ]
        )

    @cached_property
    def _by_topic(self) -> dict[str, Watermark]:
        topics: dict[str, list[Watermark]] = {}
        for partition, watermark in self.inputs.items():
            topics.setdefault(partition.topic, []).append(watermark)
        return {topic: _earliest(watermarks) for topic, watermarks in topics.items()}


def _earliest(watermarks: Collection[Watermark]) -> Watermark:
    return Watermark(*map(min, zip(*watermarks, strict=True)))
