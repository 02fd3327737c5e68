"""The default batch model: fitted weights for the hints, and one LightGBM over all nodes on what they leave."""

from collections.abc import Iterable

import msgspec
import numpy as np

from .arrays import Floats
from .linear import Weights, corrections, fit_weights
from .signals import Signals
from .trees import load_trees, train_trees

TREE_LEADS = 3
_TREES = {"objective": "huber", "alpha": 0.8, "learning_rate": 0.08, "num_leaves": 24, "min_data_in_leaf": 100}


class Boosted:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self._weights = msgspec.json.decode(parts["weights"], type=Weights)
        self._trees = load_trees(parts["trees"])

    def corrections(self, signals: Signals) -> Floats:
        linear = corrections(self._weights, signals)
        if (near := signals.leads <= TREE_LEADS).any():
            columns = signals.hints | signals.setting | {"linear": linear}
            rows = [np.broadcast_to(columns[name], linear.shape)[near].ravel() for name in self._trees.feature_name()]
            linear[near] += np.reshape(
                self._trees.predict(np.stack(rows, axis=1), num_threads=1), (-1, linear.shape[1])
            )
        return linear


def fit_boosted(cases: Iterable[tuple[Signals, Floats]], threads: int) -> dict[str, bytes]:
    parts = []
    for signals, actual in cases:
        is_known = ~np.isnan(actual)
        columns = {"target": (actual - signals.base) / signals.scale, "size": signals.scale, "day": signals.origins[:, None] // 24}
        columns |= signals.hints | signals.setting
        parts.append({name: np.broadcast_to(values, actual.shape)[is_known] for name, values in columns.items()})
        hints = list(signals.hints)
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    errors, sizes = rows.pop("target"), rows.pop("size")
    weights = fit_weights({name: rows[name] for name in hints}, errors, sizes, rows["lead"], rows.pop("day"))
    from .linear import band_of

    bands = band_of(rows["lead"])
    rows["linear"] = sum(np.array(weights[name])[bands] * rows[name] for name in hints)
    near = rows["lead"] <= TREE_LEADS
    columns = {name: values[near] for name, values in rows.items()}
    trees = train_trees(columns, (errors - rows["linear"])[near], sizes[near], _TREES, 100, threads)
    return {"weights": msgspec.json.encode(weights), "trees": trees}
