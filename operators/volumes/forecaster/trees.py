"""LightGBM, repeatable and stored as text. It is imported late, since a young site has no use for it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Floats

if TYPE_CHECKING:
    from lightgbm import Booster

_REPEATABLE = {"deterministic": True, "force_col_wise": True, "seed": 0, "verbosity": -1}


def train_trees(
    columns: dict[str, Floats], targets: Floats, weights: Floats, options: dict[str, Any], count: int, threads: int
) -> bytes:
    import lightgbm

    options = _REPEATABLE | {"num_threads": threads} | options
    rows = np.stack(list(columns.values()), axis=1, dtype=np.float32)
    data = lightgbm.Dataset(rows, targets, weight=weights / weights.mean(), feature_name=list(columns), params=options)
    return lightgbm.train(options, data, count).model_to_string().encode()


def load_trees(text: bytes) -> "Booster":
    import lightgbm

    return lightgbm.Booster(model_str=text.decode())
