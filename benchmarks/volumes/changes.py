"""Forecasts through change: Bengaluru's new stations, and route changes with and without their plan."""

import argparse
from collections.abc import Iterator
from datetime import UTC, datetime

import pandas as pd
from quaycast.daemon.offline.backtest import backtest
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.operators.core.periods import HOUR

from tests.support.routes import plans_of

from ..data import data_folder
from .networks import BENGALURU_AUGUST, JERSEY_CITY, Network, Records, playback_of, records_of, wape, wape_of_all

_SIMULATIONS = 8


def new_stations() -> Iterator[str]:
    network = BENGALURU_AUGUST._replace(until="2025-08-14")
    old, new = ({route["origin"] for route in plan["routes"]} for plan in _real_plans(network))
    rows = backtest(network.playback(horizon=1), "volumes", network.instant(network.test_from))
    table = network.table().loc[network.test_from :, sorted(new - old)]
    error = wape_of_all(rows[rows["series"].isin(table.columns)], table)
    yield f"{table.shape[1]} new stations, 11-13 August, one hour ahead: WAPE {error:.2f}"


def simulated() -> Iterator[str]:
    """Runs of 20 to 23 days put the change at four times of day."""
    runs = [simulate_parcels(seed, datetime(2025, 3, 3, tzinfo=UTC), 20 + seed % 4) for seed in range(_SIMULATIONS)]
    found = pd.concat(_with_and_without(records, "UTC", 6) for records in runs)
    yield from _compared(f"{_SIMULATIONS} simulated changes", found, 6)


def real() -> Iterator[str]:
    """Both plans start at midnight, when little moves, so the whole first day is also shown."""
    for name, network in (("Bengaluru", BENGALURU_AUGUST), ("Jersey City", JERSEY_CITY)):
        records = {"volumes": records_of(network.volumes()), "routes": _real_plans(network)}
        found = _with_and_without(records, network.timezone, 24)
        for hours in (6, 24):
            yield from _compared(name, found, hours)


def _real_plans(network: Network) -> list[dict]:
    """The second plan's volumes were measured after it began, so they are left out."""
    routes = pd.read_csv(
        (data_folder() / network.file).with_name("routes.csv"), dtype={"origin": str, "destination": str}
    )
    (first, before), (second, after) = routes.groupby("valid_from")
    ends = ["origin", "destination"]
    return [
        {"valid_from": first, "routes": before[[*ends, "volume"]].to_dict("records")},
        {"valid_from": second, "routes": after[ends].to_dict("records")},
    ]


def _with_and_without(records: Records, timezone: str, hours: int) -> pd.DataFrame:
    """The touched nodes' forecasts for that many hours after the second plan begins."""
    plans = records["routes"][:2]
    touched = plans_of(plans)[1].touched
    start = pd.Timestamp(plans[1]["valid_from"]).tz_localize(None)
    end = start + pd.Timedelta(hours=hours)
    volumes = [one for one in records["volumes"] if datetime.fromisoformat(one["time"]).replace(tzinfo=None) < end]
    since, found = int(start.tz_localize(timezone).timestamp()), []
    for count in (2, 1):
        playback = playback_of(records | {"volumes": volumes, "routes": plans[:count]}, timezone, hours)
        rows = backtest(playback, "volumes", since).dropna(subset="actual")
        found.append(rows.assign(has_plan=count == 2, hour=(rows["time"] - since) // HOUR + 1))
    return pd.concat(found).loc[lambda rows: rows["series"].isin(touched)]


def _compared(name: str, found: pd.DataFrame, hours: int) -> Iterator[str]:
    rows = found[found["hour"] <= hours]
    for issued, chosen in (("at the change", rows[rows["lead"] == rows["hour"]]), ("hourly", rows[rows["lead"] == 1])):
        told, blind = wape(chosen[chosen["has_plan"]]), wape(chosen[~chosen["has_plan"]])
        yield (
            f"{name}, first {hours} hours, issued {issued}: "
            f"WAPE {told:.1f} with the plan, {blind:.1f} without ({told / blind - 1:+.0%})"
        )


def main() -> None:
    parts = {part.__name__: part for part in (new_stations, simulated, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        for line in parts[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
