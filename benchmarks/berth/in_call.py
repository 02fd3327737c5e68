"""How the error falls as a ship is worked, and how right the overrun warnings are, at a simulated terminal."""

import argparse
from datetime import UTC, datetime

import pandas as pd
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import SiteSettings

START = datetime(2025, 1, 6, tzinfo=UTC)
SHARES = (0, 0.25, 0.5, 0.75, 0.9)


def estimates_along_calls(
    records: dict[str, list[dict]], since: float, shares: tuple[float, ...] = SHARES
) -> pd.DataFrame:
    """Each call's estimate after those shares of its stay, knowing only what had happened by then."""
    playback = Playback("simulated", record_rows(records, "simulated").sites["simulated"], SiteSettings(), ["berth"])
    moments = []
    for call in (call for call in records["calls"] if "departure" in call):
        arrival, departure = (datetime.fromisoformat(call[name]).timestamp() for name in ("arrival", "departure"))
        stay = departure - arrival
        if arrival >= since:
            moments += [(int(arrival + share * stay), call["call"], share, stay / HOUR) for share in shares]
    rows = []
    for moment, call, share, actual in sorted(moments):
        playback.advance(moment)
        forecasts = playback.site.runners["berth"].start().job.forecasts()
        rows.append(forecasts.loc[forecasts["series"] == call].assign(share=share, actual=actual))
    return pd.concat(rows, ignore_index=True)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    is_over = rows["actual"] > rows["threshold"]
    rows = rows.assign(
        error=(rows["forecast"] - rows["actual"]).abs(),
        covered=100 * rows["actual"].between(rows["low"], rows["high"]),
        hit=is_over & rows["warned"],
        is_over=is_over,
    )
    by_share = rows.groupby("share")
    table = by_share.agg(calls=("error", "size"), mae=("error", "mean"), coverage=("covered", "mean"))
    return table.assign(
        of_arrival=table["mae"] / table["mae"].iloc[0],
        precision=by_share["hit"].sum() / by_share["warned"].sum(),
        recall=by_share["hit"].sum() / by_share["is_over"].sum(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--unscored-days", type=int, default=21)
    parser.add_argument("--hide", nargs="*", default=[], metavar="FIELD", help="Fields to take out of every record.")
    options = parser.parse_args()
    runs = []
    for seed in options.seeds:
        records = {
            kind: [{name: value for name, value in row.items() if name not in options.hide} for row in rows]
            for kind, rows in simulate_terminal(seed, START, options.days).items()
        }
        runs.append(estimates_along_calls(records, START.timestamp() + options.unscored_days * DAY))
        print(f"Seed {seed}: halfway, the error is {summarise(runs[-1])['of_arrival'][0.5]:.2f} of that at arrival.")
    print(summarise(pd.concat(runs)).round(2).to_string())


if __name__ == "__main__":
    main()
