"""The move logs that the complexity benchmarks run on."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from quaycast.daemon.files.reader import Reading, read_file
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import Tables, record_rows, record_sources
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.papers.handling_complexity.series import SERIES

from ..data import data_folder

ZONE = ZoneInfo("Asia/Shanghai")
SIMULATION_START = datetime(2025, 1, 6, tzinfo=ZONE)
HORIZON = 6
# For published figures only. Develop on other seeds, and replace these once a choice has been made by them.
FRESH_SEEDS = (7301, 7302, 7303)


@dataclass(frozen=True)
class Log:
    name: str
    tables: Tables
    first_origin: int

    def playback(self, **settings: object) -> Playback:
        return Playback(self.name, self.tables, SiteSettings(timezone=ZONE.key, **settings), ["complexity"])

    def series(self) -> tuple[np.ndarray, np.ndarray]:
        """Every window's start, and its eight measures."""
        playback = self.playback()
        playback.advance(int(playback.steps()[-1]), is_last=True, train=False)
        outcomes = playback.site.runners["complexity"].start().job.actuals(0)
        table = outcomes.pivot(index="time", columns="series", values="actual")
        return table.index.to_numpy(), table[list(SERIES)].to_numpy()


def tianjin() -> Log:
    source = read_file(str(data_folder() / "tianjin-moves" / "moves.csv"), Reading())
    first_origin = datetime(2024, 10, 3, 12, tzinfo=ZONE)
    return Log("Tianjin", record_sources([source], "site").sites["site"], int(first_origin.timestamp()))


def simulated(seed: int, days: int = 30, quay_cranes: int = 12, with_calls: bool = True) -> Log:
    """Scored from its second day, so most of the learning happens while it is scored."""
    records = simulate_terminal(seed, SIMULATION_START, days, quay_cranes)
    tables = record_rows(records if with_calls else {"moves": records["moves"]}, "site").sites["site"]
    name = f"simulated, seed {seed}{'' if with_calls else ', no calls'}"
    return Log(name, tables, int((SIMULATION_START + timedelta(days=1)).timestamp()))


def relative_rmse(forecasts: np.ndarray, series: np.ndarray, first: int, every: int = 1) -> np.ndarray:
    """Each series' RMSE over all leads, divided by persistence's. Row 0 forecasts the windows from `first` on."""
    padded = np.concatenate([series, np.full((HORIZON, series.shape[1]), np.nan)])
    origins = np.arange(first, len(series), every)
    actual = padded[origins[:, None] + np.arange(HORIZON)]
    error, naive = (
        np.sqrt(np.nanmean(np.square(values - actual), axis=(0, 1)))
        for values in (forecasts[: len(origins)], series[origins - 1, None])
    )
    return error / np.where(naive > 0, naive, np.nan)


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
