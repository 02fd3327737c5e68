"""The line-up and its warnings on the simulated congested terminal, and its false conflicts on the Busan calls."""

import argparse
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import pandas as pd
from msgspec import to_builtins
from quaycast.daemon.offline.backtest import issue_at_origins
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.periods import DAY, HOUR, MINUTE
from quaycast.operators.core.settings import SiteSettings

from .busan import playback_of, read_calls
from .congested import START, WEEK, Terminal, simulate_congestion

# As the default settings have it, for an overrun and for a wait.
_LATE = HOUR


def run(terminal: Terminal, since: int, until: int, step: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Departures as forecast a day ahead, every warning as it was told, and the site's own record of them."""
    tables = record_rows({"calls": terminal.calls, "moves": terminal.moves}, "simulated").sites["simulated"]
    playback = Playback("simulated", tables, SiteSettings(), ["berth"])
    ahead: dict[int, list[tuple[str, dict[str, Any]]]] = {}
    for call in terminal.calls:
        for plan in ("planned_departure", "planned_arrival"):
            ahead.setdefault(call[plan] - DAY, []).append((plan, call))
    departures, warnings = [], []
    for now in range(since, until, step):
        messages = playback.publish(now)
        warnings += [json.loads(one.value) | {"told": now} for one in messages if one.topic == "warnings"]
        rows = playback.site.runners["berth"].start().job.forecasts().set_index("series")
        for plan, call in ahead.get(now, ()):
            row = rows.loc[call["call"]]
            # Without a line-up, a ship berths as planned, or at once if it is overdue.
            start = call["arrival"] if call["arrival"] <= now else max(call["planned_arrival"], now)
            departures.append(
                {
                    "a day before": plan,
                    "mae": abs(row["departure"] - call["departure"]) / HOUR,
                    "without": abs(start + row["forecast"] * HOUR - call["departure"]) / HOUR,
                    "coverage": row["departure_low"] <= call["departure"] <= row["departure_high"],
                }
            )
    record = playback.site.runners["berth"].start().track_record
    record.conclude()
    tallies = [to_builtins(tally.score(kind)) for kind, tally in record.tallies.items()]
    return pd.DataFrame(departures), pd.DataFrame(warnings), pd.DataFrame(tallies)


def events(terminal: Terminal) -> pd.DataFrame:
    """By the simulator's own truth. `start` is when the trouble began, and a ship's event `ends` when it is over."""

    def found() -> Iterator[tuple[str, str, float, float, bool]]:
        for call in terminal.calls:
            name, waited = call["call"], terminal.waits[call["call"]] * HOUR > _LATE
            if waited:
                yield "conflict", name, terminal.at_anchor[name] + _LATE, call["arrival"], True
            if call["departure"] > call["planned_departure"] + _LATE:
                blocks = any(
                    _place(other) == _place(call)
                    and terminal.at_anchor[other["call"]] < call["departure"] < other["arrival"]
                    for other in terminal.calls
                )
                yield "overrun", name, call["planned_departure"] + _LATE, call["departure"], blocks
        yield from (("stoppage", one.crane, one.start, one.end, True) for one in terminal.breakdowns)

    return pd.DataFrame(found(), columns=pd.Index(["kind", "subject", "start", "ends", "is_event"]))


def judge(warnings: pd.DataFrame, truth: pd.DataFrame, since: int, until: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each warning once, with its lead if it came true, and each event with whether it was told of, and in advance."""
    first = warnings.loc[warnings["status"] != "cleared"].drop_duplicates("key")
    first = first.assign(begun=[datetime.fromisoformat(text).timestamp() for text in first["from"]])
    pairs = first.merge(truth.reset_index(), on=["kind", "subject"])
    pairs = pairs.loc[(pairs["kind"] != "stoppage") | pairs["begun"].between(pairs["start"], pairs["ends"] - 1)]
    leads = ((pairs["start"] - pairs["told"]) / HOUR).groupby(pairs["key"]).first()
    scored = truth.loc[truth["is_event"] & (truth["start"] >= since + DAY) & (truth["ends"] < until)]
    caught = scored.index.isin(pairs.loc[pairs["told"] < pairs["ends"], "index"])
    early = scored.index.isin(pairs.loc[pairs["told"] <= pairs["start"], "index"])
    return first.assign(lead=first["key"].map(leads)), scored.assign(caught=caught, early=early)


def busan_conflicts(since: str = "2024-04-01") -> float:
    """The share of calls that get a conflict, where every plan is what then happened."""
    calls = [
        call | {"planned_arrival": call["arrival"], "planned_departure": call["departure"]} for call in read_calls()
    ]
    warned: set[str] = set()
    for _, runner in issue_at_origins(
        playback_of(calls), "berth", int(pd.Timestamp(since, tz="Asia/Seoul").timestamp())
    ):
        warned |= {warning.subject for warning in runner.warnings.open().values() if warning.kind == "conflict"}
    return len(warned) / sum(call["arrival"] >= since for call in calls)


def _place(call: dict[str, Any]) -> str:
    """A service's name starts with its berth's number, also where calls give only positions."""
    return call["service"][:2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105, 106])
    parser.add_argument("--weeks", type=int, default=9)
    parser.add_argument("--unscored-weeks", type=int, default=4)
    parser.add_argument("--minutes", type=int, default=60, choices=[5, 10, 15, 20, 30, 60], help="Between two looks.")
    parser.add_argument("--busan", action="store_true", help="Count the conflicts on the real calls, and no more.")
    options = parser.parse_args()
    if options.busan:
        print(f"{busan_conflicts():.1%} of calls get a conflict.")
        return
    since, until = START + options.unscored_weeks * WEEK, START + options.weeks * WEEK
    departures, tallies, judged = [], [], {"alerts": [], "all warnings": []}
    for seed in options.seeds:
        terminal = simulate_congestion(seed, options.weeks + 1, with_positions=seed % 2 == 0)
        forecasts, warnings, tally = run(terminal, since, until, options.minutes * MINUTE)
        departures.append(forecasts)
        tallies.append(tally)
        judged["alerts"].append(judge(warnings.loc[warnings["severity"] == "alert"], events(terminal), since, until))
        judged["all warnings"].append(judge(warnings, events(terminal), since, until))
        print(f"Seed {seed}:", forecasts.groupby("a day before").mean().round(2).to_numpy().tolist(), flush=True)
    by_lead = pd.concat(departures).groupby("a day before")
    table = by_lead.mean().assign(calls=by_lead.size())
    print(table.assign(gain=1 - table["mae"] / table["without"]).round(3).to_string())
    for name, runs in judged.items():
        told, scored = (
            pd.concat([*part, *(one.assign(kind="all") for one in part)]) for part in zip(*runs, strict=True)
        )
        leads = told.groupby("kind")["lead"]
        table = pd.DataFrame({name: leads.size(), "precision": leads.count() / leads.size(), "lead": leads.median()})
        recall = scored.groupby("kind").agg(
            events=("caught", "size"), recall=("caught", "mean"), ahead=("early", "mean")
        )
        print(table.join(recall).round(2).to_string())
    print("By the site's own record, as the mean of the seeds:")
    print(pd.concat(tallies).set_index("kind").astype(float).groupby("kind").mean().round(2).to_string())


if __name__ == "__main__":
    main()
