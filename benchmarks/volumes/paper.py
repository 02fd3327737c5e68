"""The node-forecasting paper's Base, Core, Extension and warning tables, on its own data, one hour ahead."""

import argparse
from collections.abc import Sequence

import numpy as np
import pandas as pd
from quaycast.daemon.offline.backtest import backtest
from quaycast.operators.jobs.volumes.routes.plans import COMPENSATION, structure
from quaycast.operators.papers.node_forecasting.forest import WINDOW, reference_inputs, temporal_inputs
from quaycast.operators.papers.node_forecasting.similarity import closest_nodes
from scipy.stats import wilcoxon
from sklearn.ensemble import RandomForestRegressor

from tests.support.routes import plans_of

from ..data import data_folder
from .networks import SORTING, wape

PLAIN = ("temporal",)
BASE = (*PLAIN, "structure")
TOPOLOGY = (*BASE, "topology")
CORE = (*TOPOLOGY, "proxies")
SIMILARITY = (*CORE, "similarity")

# The paper trains on 19 days, and keeps the days between those and the test for its searches.
_TRAINING_HOURS = 456
_SCARCE_NODES = 17
_OPTIONS = {
    "--trees": (50, "The paper has 200 to 700."),
    "--compensation": (COMPENSATION, "The weight of added routes (Table A3)."),
    "--retained": (0.2, "The scarce nodes' share of history (Figure 9)."),
    "--quantile": (0.9, "The warning threshold (Figure 8)."),
}


class Samples:
    """A row for each hour and node, with absent hours as zero."""

    def __init__(self, compensation: float = COMPENSATION, retained: float = 0.2) -> None:
        table = SORTING.table()
        hours, names = table.to_numpy(float), table.columns.tolist()
        rows, test = np.arange(WINDOW, len(hours)), table.index.searchsorted(SORTING.test_from)
        slots = table.index[rows].to_numpy("datetime64[h]").astype(int)
        plan = plans_of([_plan("before"), _plan("after")])[1]
        measures = plan.measures(names, compensation)
        temporal = temporal_inputs(hours, rows, np.ones_like(rows), slots)
        # The paper does not name its scarce nodes.
        is_scarce = np.random.default_rng(0).permutation(len(names)) < _SCARCE_NODES
        is_withheld = is_scarce & (np.arange(len(hours)) >= WINDOW + retained * _TRAINING_HOURS)[:, None]
        known = np.where(is_withheld, np.nan, hours)[: WINDOW + _TRAINING_HOURS]
        layout = structure(plan.before, names)
        references, scores = closest_nodes(known, layout, np.flatnonzero(~is_scarce))
        self._groups = {
            "temporal": temporal,
            "structure": layout,
            "topology": {name: measures[name] for name in ("routes_added", "routes_removed", "is_touched")},
            "proxies": {name: measures[name] for name in ("change_rate", "damage", "pressure")},
            "similarity": scores | reference_inputs(temporal, references),
        }
        self._shape = len(rows), len(names)
        self.actual, self.node = self._flat(hours[rows]), self._flat(np.array(names))
        self.is_training = self._flat((rows < WINDOW + _TRAINING_HOURS)[:, None])
        self.is_test = self._flat((rows >= test)[:, None])
        self.is_scarce, self.is_withheld = self._flat(is_scarce), self._flat(is_withheld[rows])
        self.pressure = pd.Series(measures["pressure"], names)
        self.before_test = table[:test]

    def inputs(self, groups: Sequence[str]) -> np.ndarray:
        columns = [self._flat(values) for group in groups for values in self._groups[group].values()]
        return np.stack(columns, axis=1, dtype=np.float32)

    def forecasts(self, groups: Sequence[str], forest: RandomForestRegressor, scarce: bool = False) -> pd.DataFrame:
        taught = self.is_training & ~(self.is_withheld & scarce)
        tested, inputs = self.is_test & (self.is_scarce | (not scarce)), self.inputs(groups)
        forecast = forest.fit(inputs[taught], self.actual[taught]).predict(inputs[tested])
        return pd.DataFrame({"series": self.node[tested], "forecast": forecast, "actual": self.actual[tested]})

    def _flat(self, values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, self._shape).ravel()


def paper_forest(trees: int, leaf: int) -> RandomForestRegressor:
    """A third of the inputs at each split, which is the default of the paper's MATLAB."""
    return RandomForestRegressor(trees, min_samples_leaf=leaf, max_features=1 / 3, random_state=0)


def _plan(name: str) -> dict:
    routes = pd.read_csv(data_folder() / "sorting-network" / f"routes-{name}.csv")
    routes.columns = ["origin", "destination", "volume"][: routes.shape[1]]
    return {"valid_from": 0, "routes": [{"volume": None} | route for route in routes.to_dict("records")]}


def _warning_scores(rows: pd.DataFrame, thresholds: pd.Series) -> str:
    """Equations 21 to 26. As in the paper, a warning is a point forecast at or over the threshold."""
    is_over, is_warned = (rows[name] >= rows["series"].map(thresholds) for name in ("actual", "forecast"))
    hits, error = (is_over & is_warned).sum(), rows["actual"] - rows["forecast"]
    return (
        f"recall {hits / is_over.sum():.3f}, false warnings {1 - hits / is_warned.sum():.3f}, "
        f"F1 {2 * hits / (is_over.sum() + is_warned.sum()):.3f}, loss {np.maximum(2 * error, -error).mean():.1f}"
    )


def _gains(plain: pd.DataFrame, enhanced: pd.DataFrame, pressure: pd.Series) -> str:
    """Tables 9 and 10."""
    before, after = (rows.groupby("series")[["forecast", "actual"]].apply(wape) for rows in (plain, enhanced))
    gain = before - after
    is_pressed = pressure[gain.index] > 0
    return (
        f"{(gain > 0).sum()} of {len(gain)} nodes gain; mean {gain.mean():+.2f} points "
        f"(p = {wilcoxon(gain).pvalue:.2g}): "
        f"{gain[is_pressed].mean():.2f} at the {is_pressed.sum()} under pressure, "
        f"{gain[~is_pressed].mean():.2f} elsewhere"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, (default, meaning) in _OPTIONS.items():
        parser.add_argument(option, type=type(default), default=default, help=meaning)
    options = parser.parse_args()
    samples = Samples(options.compensation, options.retained)
    thresholds, found = samples.before_test.quantile(options.quantile), {}

    def show(name: str, rows: pd.DataFrame) -> None:
        found[name] = rows
        print(f"{name}: WAPE {wape(rows):.2f}, {_warning_scores(rows, thresholds)}", flush=True)

    for name, groups, leaf in (
        ("RF-Plain", PLAIN, 5),
        ("RF-Base and RF-Core-Plain", BASE, 5),
        ("RF-Core-TopoOnly", TOPOLOGY, 5),
        ("RF-Core-Proposed", CORE, 10),
    ):
        show(name, samples.forecasts(groups, paper_forest(options.trees, leaf)))
    for name, groups in (("RF-LowData-Plain", CORE), ("RF-LowData-Similarity", SIMILARITY)):
        show(name, samples.forecasts(groups, paper_forest(options.trees, 5), scarce=True))
    print("Core:", _gains(found["RF-Base and RF-Core-Plain"], found["RF-Core-Proposed"], samples.pressure))
    print("Extension:", _gains(found["RF-LowData-Plain"], found["RF-LowData-Similarity"], samples.pressure))
    tested = found["RF-Plain"]
    hourly_means = samples.before_test.groupby(lambda time: time.hour).mean().to_numpy().ravel()
    show("Same-hour mean", tested.assign(forecast=np.resize(hourly_means, len(tested))))
    routes = [_plan("before") | {"valid_from": "2023-11-01"}]
    routes += [_plan("after") | {"valid_from": "2023-12-01", "known_from": "2023-11-01"}]
    for model in ("forest", None):
        playback = SORTING.playback(horizon=1, model=model, routes=routes)
        show(f"quaycast, {model or 'default'}", backtest(playback, "volumes", SORTING.instant(SORTING.test_from)))


if __name__ == "__main__":
    main()
