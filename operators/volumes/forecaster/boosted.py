"""The default batch model: fitted weights for the hints, and LightGBM over all nodes on what they leave."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from .arrays import Floats
from .hindcasts import Case, rows_of
from .linear import Weights, band_of, corrections, fit_weights
from .signals import REACH, Signals
from .trees import load_trees, train_trees


class _Stage(NamedTuple):
    first_lead: int
    last_lead: int
    trees: int
    learning_rate: float
    # Inputs that take one value a day or an hour, by which trees would learn single days by heart.
    barred: tuple[str, ...]


_STAGES = {
    "near": _Stage(1, 1, 100, 0.15, ("rhythm", "age", "swing")),
    "far": _Stage(2, REACH, 40, 0.2, ("rhythm", "age", "swing", "all_", "network_")),
}
# Past the first lead trees gain about 1%, only with weeks to learn from, and would take most of a large site's time.
_FAR_DAYS, _FAR_NODES = 14, 1000
_MOST_ROWS = 100_000
# Trees fitted on a few weeks promise more than they keep.
_BELIEF = 0.6
_OPTIONS = {
    "objective": "huber",
    "alpha": 1.0,
    "num_leaves": 24,
    "min_data_in_leaf": 100,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "boost_from_average": False,
}


class Boosted:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self._weights = msgspec.json.decode(parts["weights"], type=Weights)
        self._stages = [(stage, load_trees(parts[name])) for name, stage in _STAGES.items() if name in parts]

    def corrections(self, signals: Signals) -> Floats:
        total = corrections(self._weights, signals)
        columns = signals.hints | signals.setting | {"linear": total}
        for stage, trees in self._stages:
            if (pairs := (signals.leads >= stage.first_lead) & (signals.leads <= stage.last_lead)).any():
                rows = np.stack(
                    [signals.at(pairs, columns[name]) for name in trees.feature_name()], 1, dtype=np.float32
                )
                total[pairs] += _BELIEF * np.reshape(trees.predict(rows, num_threads=1), (-1, total.shape[1]))
        return total


def fit_boosted(cases: Iterable[Case], site_nodes: int, threads: int) -> dict[str, bytes]:
    hints: dict[str, None] = {}

    def columns_of(signals: Signals) -> dict[str, Floats]:
        hints.update(dict.fromkeys(signals.hints))
        frame = {"base": signals.base, "scale": signals.scale, "day": signals.origins[:, None] // 24}
        return signals.hints | signals.setting | frame

    rows = rows_of(cases, columns_of)
    scale, days, leads = rows.pop("scale"), rows.pop("day"), rows["lead"].astype(int)
    errors = (rows.pop("actual") - rows.pop("base")) / scale
    # A wild reading must not make one node's errors all that counts.
    sizes = np.minimum(scale, np.quantile(scale, 0.995))
    weights, bands = fit_weights({name: rows[name] for name in hints}, errors, sizes, leads, days), band_of(leads)
    rows["linear"] = np.sum([np.array(weights[name], np.float32)[bands] * rows[name] for name in hints], axis=0)
    parts = {"weights": msgspec.json.encode(weights)}
    has_far = len(np.unique(days)) >= _FAR_DAYS and site_nodes <= _FAR_NODES
    for name, stage in _STAGES.items():
        chosen = np.flatnonzero((leads >= stage.first_lead) & (leads <= stage.last_lead))
        if len(chosen) and (has_far or name == "near"):
            chosen = np.sort(np.random.default_rng(0).permutation(chosen)[:_MOST_ROWS])
            columns = {key: values[chosen] for key, values in rows.items() if not key.startswith(stage.barred)}
            options, left = _OPTIONS | {"learning_rate": stage.learning_rate}, (errors - rows["linear"])[chosen]
            parts[name] = train_trees(columns, left, sizes[chosen], options, stage.trees, threads)
    return parts
