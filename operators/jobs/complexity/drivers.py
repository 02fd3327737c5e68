"""What lies behind a forecast, in a dispatcher's words."""

from collections.abc import Mapping

import numpy as np

from ...core.periods import WINDOW
from ...forecasting.models.workload.panel import TerminalPanel
from ...forecasting.models.workload.projection import Workload, cranes_ahead
from ...forecasting.models.workload.ships import Crews
from ...papers.handling_complexity.series import Network

# Set by hand, to keep the list short: the ships of each kind, the pace that is slow, and the least chance told of.
_MOST_SHIPS, _SLOW, _WORTH_SAYING = 3, 0.85, 0.2


def explain(history: TerminalPanel, work: Workload, names: Mapping[int, str]) -> dict[Network, list[str]]:
    now, horizon = len(history.windows) - 1, work.cranes.shape[1]

    def clock(lead: int | np.integer) -> str:
        return history.calendar.text(history.origins[-1] + lead * WINDOW)[11:16]

    def name(crews: Crews, row: int) -> str:
        return names[history.calls["call"][crews.call].item(row)]

    last, at_work = horizon - 1, int(history.windows["cranes"][-1, 0])
    cranes = cranes_ahead(history, work)[last]
    quay = [f"Quay cranes at work: {at_work} now, and about {cranes:.0f} expected at {clock(last)}."]
    crews = work.working
    ending = np.flatnonzero((crews.origin == now) & (crews.moves_left > 0) & (crews.chance[:, -1] < 0.5))
    for row in ending[:_MOST_SHIPS].tolist():
        done = clock(np.argmax(crews.chance[row] < 0.5) + 1)
        quay.append(f"Call {name(crews, row)} should finish by {done} (moves left: {crews.moves_left[row]:.0f}).")
    for crews, state in ((work.berthed, "has berthed"), (work.expected, "is due")):
        coming = np.flatnonzero((crews.origin == now) & (crews.chance[:, -1] >= _WORTH_SAYING))
        for row in coming[:_MOST_SHIPS].tolist():
            chance = f"a {crews.chance[row, -1]:.0%} chance of being worked at {clock(last)}"
            quay.append(f"Call {name(crews, row)} {state}, with {chance} (moves: {crews.moves_left[row]:.0f}).")
    if (pace := work.pace_index[-1]).min() < _SLOW and work.chance[-1, pace.argmin()] >= _WORTH_SAYING:
        is_change = history.timetable(horizon).into_shift[now + 1 + pace.argmin()] == 0
        slowed = f"Cranes usually do {1 - pace.min():.0%} less from {clock(pace.argmin())}"
        quay.append(f"{slowed}, at the change of shift." if is_change else f"{slowed}.")
    landside, expected = int(history.windows["landside"][-1]), work.landside[-1, last]
    gate = f"Gate and yard moves a window: {landside} now, and about {expected:.0f} expected at {clock(last)}."
    return {"quay": quay, "yard": [*quay, gate] if landside or expected >= 1 else quay}
