"""LightGBM, repeatable and stored as text. It is imported on first use, since a young site has no need of it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Floats

_REPEATABLE = {"deterministic": True, "seed": 0, "verbosity": -1}
# Each site's model is parsed once, and a few sites' are kept.
_KEPT_BOOSTERS = 256


def fit_trees(
    inputs: Floats,
    targets: np.ndarray,
    rounds: int,
    threads: int,
    parameters: Mapping[str, Any],
    weights: Floats | None = None,
    names: Sequence[str] | None = None,
) -> bytes:
    """Gradient-boosted trees, or whatever `parameters` ask for. A repeatable fit needs its histogram layout stated."""
    import lightgbm

    layout = {} if "force_row_wise" in parameters else {"force_col_wise": True}
    options = _REPEATABLE | layout | {"num_threads": threads, **parameters}
    data = lightgbm.Dataset(inputs, targets, weight=weights, feature_name=list(names or ()) or "auto", params=options)
    return lightgbm.train(options, data, rounds).model_to_string().encode()


def apply_trees(text: bytes, inputs: Floats) -> Floats:
    return np.asarray(_booster(text).predict(inputs, num_threads=1))


def feature_names(text: bytes) -> list[str]:
    return _booster(text).feature_name()


@lru_cache(maxsize=_KEPT_BOOSTERS)
def _booster(text: bytes) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text.decode())
