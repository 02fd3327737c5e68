"""The default batch model: fitted weights for the hints, and LightGBM over all nodes on what they leave at lead 1.

Further ahead, trees learn the luck of single days and gain nothing.
"""

from collections.abc import Iterable

import msgspec
import numpy as np

from ...numerics.arrays import Columns, Floats
from .hindcasts import Case, rows_of
from .linear import Weights, corrections, fit_weights
from .signals import Signals
from .trees import Trees, train_trees

_TREES = 200
# Trees fitted on a few weeks promise more than they keep.
_BELIEF = 0.7
_OPTIONS = {
    "objective": "huber",
    "alpha": 1.0,
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_data_in_leaf": 40,
    "max_bin": 63,
    "bin_construct_sample_cnt": 5000,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "boost_from_average": False,
}
# Inputs by which trees would learn single days by heart.
_BARRED = ("age", "swing")


class Boosted:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self._weights = msgspec.json.decode(parts["weights"], type=Weights)
        self._taught_until = msgspec.json.decode(parts["taught_until"], type=int)
        self._trees = Trees(parts["trees"])

    def corrections(self, signals: Signals) -> Floats:
        total = corrections(self._weights, signals)
        # On the hours that they were taught, trees would flatter the calibration.
        if (is_next := (signals.leads == 1) & (signals.origins >= self._taught_until)).any():
            columns = signals.hints | signals.setting | {"linear": total}
            total[is_next] += _BELIEF * self._trees.predict(columns, is_next, total.shape)
        return total


def fit_boosted(cases: Iterable[Case], until: int, threads: int) -> dict[str, bytes]:
    """The cases' outcomes lie before the slot `until`."""
    hints: dict[str, None] = {}

    def columns_of(signals: Signals) -> Columns:
        hints.update(dict.fromkeys(signals.hints))
        when = {"day": signals.origins[:, None] // 24, "lead": signals.leads[:, None]}
        return signals.hints | signals.setting | when | {"base": signals.base, "scale": signals.scale}

    rows = rows_of(cases, columns_of)
    scale, days, leads = rows.pop("scale"), rows.pop("day"), rows.pop("lead")
    errors = (rows.pop("actual") - rows.pop("base")) / scale
    # A wild reading must not make one node's errors all that counts.
    sizes = np.minimum(scale, np.quantile(scale, 0.995))
    weights, is_next = fit_weights({name: rows[name] for name in hints}, errors, sizes, leads, days), leads == 1
    columns = {name: values[is_next] for name, values in rows.items() if name not in _BARRED}
    columns["linear"] = np.sum([weights[name][0] * rows[name][is_next] for name in hints], axis=0)
    trees = train_trees(columns, errors[is_next] - columns["linear"], sizes[is_next], _OPTIONS, _TREES, threads)
    return {"weights": msgspec.json.encode(weights), "taught_until": msgspec.json.encode(until), "trees": trees}
