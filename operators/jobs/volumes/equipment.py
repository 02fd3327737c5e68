"""The job that forecasts the moves of a terminal's cranes, blocks, gate and rail."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
from msgspec import structs

from ...core.job import Context
from ...core.periods import ALL_TIME, HOUR, Span
from ...forecasting.models.ship_work.forecaster import EquipmentForecaster, EquipmentPanel
from ...forecasting.models.ship_work.terminal import Terminal
from ...forecasting.volume_panel import VolumePanel
from ...workload.move_counts import count_moves
from ...workload.reader import TerminalReader
from .job import VolumesJob, volume_task
from .site_forecast import Serving
from .sources import Readings

_BY_THE_CLOCK = volume_task("equipment")
# The other models know nothing of ships, so they compete only if they are named.
EQUIPMENT_TASK = replace(
    _BY_THE_CLOCK, online={"workload": EquipmentForecaster, **_BY_THE_CLOCK.online}, challengers=()
)


class EquipmentJob(VolumesJob):
    """Its series are `crane:NAME`, `block:NAME`, `gate` and `rail`: zero in every closed hour without a move."""

    tasks = (EQUIPMENT_TASK,)
    _source = "equipment"
    _kind = "moves"
    _closed = ALL_TIME.first

    def __init__(self, context: Context) -> None:
        if (volumes := context.settings.volumes).period not in (None, "1h"):
            # A horizon that is meant for another period does not suit hours.
            hourly = structs.replace(volumes, period=None, horizon=None)
            context = replace(context, settings=structs.replace(context.settings, volumes=hourly))
        super().__init__(context)
        self._reader = TerminalReader(context)

    def update(self, changes: Mapping[str, Span], now: float) -> None:
        """Moves are read only once their hour has closed, so most batches of them cost nothing here."""
        self._reader.follow(changes)
        changes, before = dict(changes), self._closed
        self._closed = self.context.closed_until("moves", HOUR) or before
        revised = changes.pop("moves", None)
        first = min(revised.first, before) if revised else before
        if first < self._closed:
            changes["moves"] = Span(first, self._closed - 1)
        if changes or self._has_new_model():
            super().update(changes, now)

    @property
    def _terminal(self) -> Terminal:
        return self._reader.at(self.watermark or self._closed)

    def _read(self, since: int, until: int) -> Iterator[Readings]:
        hours, _, nodes = count_moves(self.context, since, min(until, self._closed))
        flows = ((np.full(len(hours["time"]), flow), hours["time"], hours[flow]) for flow in ("gate", "rail"))
        for names, times, moves in ((nodes["node"], nodes["time"], nodes["moves"]), *flows):
            if count := np.count_nonzero(is_busy := moves > 0):
                names, is_part = pa.chunked_array([names[is_busy]], pa.string()), np.ones(count, bool)
                yield Readings(names, times[is_busy], moves[is_busy].astype(float), ~is_part, is_part)

    def _history(self) -> VolumePanel:
        history = super()._history()
        return EquipmentPanel(**{f.name: getattr(history, f.name) for f in fields(history)}, terminal=self._terminal)

    def _choose(self, history: VolumePanel) -> Serving:
        """A baseline that has won would ignore the ships, so it stands aside while any call is open."""
        has_won = (
            self._serving.model.name in self.tasks[0].baselines and self._source not in self.context.settings.models
        )
        if has_won and (stays := self._terminal.stays) and stays.calls:
            return Serving(self._default, self._default, is_near_only=False)
        return super()._choose(history)
