"""Backtests of the three networks with default settings: errors, coverage, warnings and shift totals."""

import argparse

import pandas as pd
from quaycast.daemon.offline.backtest import backtest, issue_at_origins
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.forecasting.metrics import score

from .networks import NETWORKS, Network, wape, wape_of_all

ORDERING_HOUR = 15


def hourly(network: Network, model: str | None) -> str:
    rows = backtest(network.playback(horizon=24, model=model), "volumes", network.instant(network.test_from))
    scores, error = score(rows), wape_of_all(rows[rows["lead"] == 1], network.table()[network.test_from :])
    coverage = ", ".join(f"{scores['by_lead'][lead]['coverage']:.1f}" for lead in ("1", "6", "24"))
    return (
        f"one hour ahead: WAPE {error:.2f}, "
        f"warnings' F1 {scores['warnings']['1']['f1']:.4f}; covered at leads 1, 6 and 24: {coverage}"
    )


def from_midnight(network: Network, model: str | None) -> str:
    rows = backtest(network.playback(horizon=24, model=model), "volumes", network.instant(network.test_from), every=24)
    return f"leads 1-24 from midnight: WAPE {wape_of_all(rows, network.table()[network.test_from :]):.2f}"


def shifts(network: Network, model: str | None) -> str:
    """Tomorrow's three shifts as ordered each afternoon, beside both ways of taking a seven-day median."""
    table, since, found = network.table(), network.instant(network.test_from) - DAY + ORDERING_HOUR * HOUR, []
    playback = network.playback(model=model)
    sums = table.rolling(8).sum().shift(-7)
    for origin, runner in issue_at_origins(playback, "volumes", since, every=24):
        job, now = runner.start().job, pd.Timestamp(playback.calendar.wall([origin])[0], unit="s")
        medians = job.forecasts().pivot(index="lead", columns="series", values="baseline")
        for lead, rows in job.totals("shift").groupby("lead"):
            start, rows = now + pd.Timedelta(hours=lead - 1), rows.set_index("series")
            if (start.date() - now.date()).days == 1 and start <= table.index[-8]:
                earlier = sums[: now - pd.Timedelta(hours=8)].at_time(start.time())[-7:]
                rivals = {"of_hours": medians.loc[lead : lead + 7].sum(), "of_shifts": earlier.median()}
                found.append(rows.assign(actual=sums.loc[start], **rivals))
    rows = pd.concat(found)
    return (
        f"shift totals: WAPE {wape(rows):.2f} (median of seven shifts {wape(rows, 'of_shifts'):.2f}, "
        f"of seven days' hours {wape(rows, 'of_hours'):.2f}), "
        f"bias {rows['forecast'].sum() / rows['actual'].sum() - 1:+.1%}, "
        f"{rows['actual'].between(rows['low'], rows['high']).mean():.1%} covered"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--model", help="Serve this model, instead of whichever wins.")
    parser.add_argument("--earlier", type=int, metavar="DAYS", help="Score that many days before the test spans.")
    options = parser.parse_args()
    for name in options.networks:
        network = NETWORKS[name].earlier(options.earlier) if options.earlier else NETWORKS[name]
        for measure in (hourly, from_midnight, shifts):
            print(f"{name}, {measure(network, options.model)}", flush=True)


if __name__ == "__main__":
    main()
