"""The job that forecasts the moves of a terminal's cranes and blocks."""

from collections.abc import Iterator, Mapping

from ...core.periods import ALL_TIME, HOUR, Span
from .job import VolumesJob, volume_task
from .sources import Readings, read_moves


class EquipmentJob(VolumesJob):
    """Moves per quay crane (`crane:NAME`) and yard block (`block:NAME`): zero in every closed hour without any."""

    tasks = (volume_task("equipment"),)
    _source = "equipment"
    _kind = "moves"
    _closed = ALL_TIME.first

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        """Moves are read only once their hour has closed, so most batches of them cost nothing here."""
        changes, before = dict(changes), self._closed
        self._closed = self.context.closed_until("moves", HOUR) or before
        revised = changes.pop("moves", None)
        first = min(revised.first, before) if revised else before
        if first < self._closed:
            changes["moves"] = Span(first, self._closed - 1)
        if changes or self._has_new_model():
            super().update(changes, now)

    def _read(self, since: int, until: int) -> Iterator[Readings]:
        return read_moves(self.context.facts["moves"], self.context.calendar, since, min(until, self._closed))
