"""The `equipment` and `workload` jobs' own backtests: the quay's hourly lifts, each shift's needs, and the warnings."""

from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
from quaycast.daemon.offline.backtest import backtest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.warning_scores import WarningScore, warning_scores
from quaycast.operators.jobs.workload.settings import WorkloadSettings

from ..data import data_folder
from .logs import FRESH_SEEDS, ZONE, Log, print_header, print_row, simulated, tianjin

BANDS = ((1, 1), (2, 3), (4, 6), (7, 12), (13, 24), (25, 48), (1, 12))
# The first origin with a whole day behind it, which the baseline needs.
_FIRST_ORIGIN = int(datetime(2024, 10, 3, tzinfo=ZONE).timestamp())
_MARGIN = pd.Timedelta(minutes=30)
# The deviations of a rough plan's errors: of its arrival in hours, and of the logarithm of its moves.
_ARRIVAL_ERROR, _MOVES_ERROR = 3, 0.15
_ROUGH_SEEDS = range(5)
# Of the simulated terminal's twelve cranes.
_STATED_GANGS = 7


def tianjin_with_calls(rough_seed: int | None = None) -> Log:
    """Calls made from the log, which know each ship's moves, cranes and arrival. Rough ones err in all three."""
    moves = pd.read_csv(data_folder() / "tianjin-moves" / "moves.csv", parse_dates=["time"])
    random, is_rough, calls = np.random.default_rng(rough_seed), rough_seed is not None, []
    for call, own in moves.groupby("call"):
        arrival, (late, more) = own["time"].min() - _MARGIN, random.normal(size=2) * is_rough
        planned = arrival - pd.Timedelta(minutes=round(60 * _ARRIVAL_ERROR * late))
        times = {"planned_arrival": planned, "arrival": arrival, "departure": own["time"].max() + _MARGIN}
        calls.append(
            {"call": call, "discharge_moves": round(len(own) * np.exp(_MOVES_ERROR * more)), "load_moves": 0}
            | {name: time.isoformat() for name, time in times.items()}
            | ({} if is_rough else {"cranes": own["quay_crane"].nunique()})
        )
    tables = tianjin().tables | record_rows({"calls": calls}, "site").sites["site"]
    return Log(f"Tianjin, {'rough' if is_rough else 'exact'} calls", tables, _FIRST_ORIGIN)


def tianjin_without_calls() -> Log:
    return replace(tianjin(), name="Tianjin, no calls", first_origin=_FIRST_ORIGIN)


def backtested(log: Log, job: str, every: int = 1, **settings: object) -> tuple[pd.DataFrame, list[WarningScore]]:
    playback = Playback(log.name, log.tables, SiteSettings(timezone=ZONE.key, **settings), [job])
    rows = backtest(playback, job, log.first_origin, every).dropna(subset="actual")
    record = playback.site.runners[job].start().track_record
    record.conclude()
    return rows, warning_scores([record.tallies])


def quay_ratios(log: Log, rows: pd.DataFrame) -> list[float]:
    """By band, the error of the cranes' summed means over that of the median of the quay's last seven days."""
    moves = log.tables["moves"].to_pandas()
    hours = (moves["time"] - ZONE.utcoffset(datetime(2025, 1, 1)).seconds * moves["local"].astype(bool)) // 3600
    lifts = hours[moves["quay_crane"].notna()].value_counts().reindex(range(hours.min(), hours.max() + 1), fill_value=0)
    cranes = rows.loc[rows["series"].str.startswith("crane:")]
    quay = cranes.groupby(["origin", "time", "lead"], as_index=False)["mean"].sum()
    hour, local = quay["time"] // 3600, pd.to_datetime(quay["origin"], unit="s", utc=True).dt.tz_convert(ZONE)
    midnight = quay["origin"] // 3600 - local.dt.hour
    days = [lifts.reindex(midnight - 24 * back + (hour - midnight) % 24).to_numpy() for back in range(1, 8)]
    actual = lifts[hour].to_numpy()
    ours, baseline = (quay["mean"] - actual).abs(), (pd.DataFrame(days).median() - actual).abs()
    return [float(ours[band].mean() / baseline[band].mean()) for band in _bands(quay["lead"])]


def series_ratios(rows: pd.DataFrame) -> list[float]:
    """By band, the error of the series' own forecasts over that of their baseline."""
    rows = rows.dropna(subset="baseline")
    ours, baseline = ((rows[name] - rows["actual"]).abs() for name in ("forecast", "baseline"))
    return [float(ours[band].mean() / baseline[band].mean()) for band in _bands(rows["lead"])]


def _bands(leads: pd.Series) -> Iterator[pd.Series]:
    return (leads.between(*band) for band in BANDS)


def _accuracy(rows: pd.DataFrame) -> tuple[str, str]:
    rows = rows.dropna(subset="baseline")
    ours, baseline = (
        (rows[name] - rows["actual"]).abs().sum() / rows["actual"].sum() for name in ("forecast", "baseline")
    )
    return f"{ours:.0%} ({baseline:.0%})", f"{rows['actual'].between(rows['low'], rows['high']).mean():.0%}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=FRESH_SEEDS[:1])
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--every", type=int, default=5, help="Score every so-manyth origin of a simulated log.")
    parser.add_argument("--no-real", action="store_true", help="Leave out the real log.")
    options = parser.parse_args()
    logs = [] if options.no_real else [(tianjin_with_calls(), 1), (tianjin_without_calls(), 1)]
    logs += [
        (simulated(seed, options.days, with_calls=has), options.every)
        for seed in options.seeds
        for has in (True, False)
    ]
    equipment = {log.name: backtested(log, "equipment", every) for log, every in logs}
    print_header("log", *(f"leads {first}-{last}" for first, last in BANDS))
    for log, _ in logs:
        print_row(log.name, *quay_ratios(log, equipment[log.name][0]))
    if rough := [] if options.no_real else list(map(tianjin_with_calls, _ROUGH_SEEDS)):
        ratios = [quay_ratios(log, backtested(log, "equipment", 2)[0]) for log in rough]
        print_row(rough[0].name, *np.mean(ratios, axis=0).tolist())
    print_header("log", "series", *(f"leads {first}-{last}" for first, last in BANDS))
    for name, (rows, _) in equipment.items():
        for series, own in rows.groupby(rows["series"].str.partition(":")[0]):
            print_row(name, series, *series_ratios(own))

    stated = WorkloadSettings(gangs=_STATED_GANGS)
    shifts = {log.name: backtested(log, "workload", every, workload=stated) for log, every in logs}
    print_header("log", "series", "WAPE (baseline's)", "80% interval covers")
    for name, (rows, _) in (*equipment.items(), *shifts.items()):
        for series, own in rows.groupby(rows["series"].str.partition(":")[0]):
            print_row(name, series, *_accuracy(own))
    print_header("log", "job", "kind", "warnings", "came true", "incidents", "warned of", "lead, hours")
    for job, runs in (("equipment", equipment), ("workload", shifts)):
        for name, (_, scores) in runs.items():
            for one in scores:
                print_row(name, job, one.kind, one.warnings, one.precision, one.incidents, one.recall, one.lead_hours)


if __name__ == "__main__":
    main()
