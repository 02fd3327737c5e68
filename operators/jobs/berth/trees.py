"""The model `lightgbm`: boosted trees that correct the online rates."""

from functools import lru_cache
from typing import Any

import numpy as np

from .calls import Floats
from .curve import to_hours, to_level
from .features import Features

_HALF_LIFE_DAYS = 540
_ROUNDS = 200
_PARAMETERS = {
    "objective": "l1",
    "learning_rate": 0.035,
    "num_leaves": 12,
    "min_data_in_leaf": 25,
    "feature_fraction": 0.5,
    # What the rates leave over is mostly noise, which random splits smooth.
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "verbosity": -1,
}


def fit(features: Features, stays: Floats, age_days: Floats, threads: int) -> dict[str, bytes]:
    import lightgbm  # Slow to import, and a young site has no use for it.

    # An error in level costs hours in proportion to the stay.
    size = np.exp(np.minimum(features.level, np.quantile(features.level, 0.99)))
    weights = size / size.mean() * 0.5 ** ((age_days - age_days.min()) / _HALF_LIFE_DAYS)
    training_set = lightgbm.Dataset(features.signals, to_level(stays) - features.level, weight=weights)
    booster = lightgbm.train(_PARAMETERS | {"num_threads": threads}, training_set, _ROUNDS)
    return {"trees": booster.model_to_string().encode()}


def predict(parts: dict[str, bytes], features: Features) -> Floats:
    return to_hours(features.level + _booster(parts["trees"]).predict(features.signals, num_threads=1))


@lru_cache(maxsize=32)
def _booster(text: bytes) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text.decode())
