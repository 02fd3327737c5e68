"""LightGBM, repeatable and stored as text. It is imported on first use, because many sites never need it."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .measures import Floats

if TYPE_CHECKING:
    from lightgbm import Booster


def fit_trees(inputs: Floats, targets: np.ndarray, rounds: int, threads: int, **parameters: Any) -> bytes:
    import lightgbm

    fixed = {"deterministic": True, "force_row_wise": True, "seed": 0, "verbosity": -1, "num_threads": threads}
    booster = lightgbm.train(fixed | parameters, lightgbm.Dataset(inputs, targets), rounds)
    return booster.model_to_string().encode()


def apply_trees(text: bytes, inputs: Floats) -> Floats:
    return np.asarray(_booster(text).predict(inputs, num_threads=1))


@lru_cache(maxsize=256)
def _booster(text: bytes) -> "Booster":
    from lightgbm import Booster

    return Booster(model_str=text.decode())
