"""LightGBM, repeatable and stored as text. It is imported late, since a young site has no use for it."""

from typing import Any

import numpy as np

from ...numerics.arrays import Columns, Flags, Floats

_REPEATABLE = {"deterministic": True, "force_col_wise": True, "seed": 0, "verbosity": -1}


def train_trees(
    columns: Columns, targets: Floats, weights: Floats, options: dict[str, Any], count: int, threads: int
) -> bytes:
    import lightgbm

    options = _REPEATABLE | {"num_threads": threads} | options
    rows = np.stack(list(columns.values()), axis=1, dtype=np.float32)
    data = lightgbm.Dataset(rows, targets, weight=weights / weights.mean(), feature_name=list(columns), params=options)
    return lightgbm.train(options, data, count).model_to_string().encode()


class Trees:
    def __init__(self, text: bytes) -> None:
        import lightgbm

        self._booster = lightgbm.Booster(model_str=text.decode())
        self._names = self._booster.feature_name()

    def predict(self, columns: Columns, chosen: Flags | slice, shape: tuple[int, ...]) -> Floats:
        """For the chosen rows of columns that broadcast to `shape`."""
        inputs = np.stack([np.broadcast_to(columns[name], shape)[chosen] for name in self._names], -1, dtype=np.float32)
        predicted = self._booster.predict(inputs.reshape(-1, len(self._names)), num_threads=1)
        return np.asarray(predicted).reshape(inputs.shape[:-1])
