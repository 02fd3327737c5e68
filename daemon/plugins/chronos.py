"""Chronos-2 (Ansari and others, 2025) as a forecaster. Only a plug-in's process imports this."""

import os
from functools import cache
from typing import Any

import numpy as np
import torch  # pyright: ignore[reportMissingImports]
from chronos import Chronos2Pipeline  # pyright: ignore[reportMissingImports]

from ...operators.forecasting.base import Artifact, Forecaster
from ...operators.forecasting.covariates import Covariates
from ...operators.forecasting.distribution import Forecast
from ...operators.forecasting.panel import Panel
from ...operators.forecasting.pretrained.inputs import covariate_columns
from ..cpu import training_threads

# It gives way to the worker, as training does.
_NICENESS = 10


class Chronos2(Forecaster):
    """The series are one group, so each is forecast with the others and the covariates in view."""

    def __init__(self) -> None:
        os.nice(_NICENESS)
        torch.set_num_threads(training_threads())

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        pipeline, columns = _pipeline(artifact["source"].decode()), covariate_columns(history, future, horizon)
        task = {
            "target": history.values.T.astype(np.float32),
            "past_covariates": {name: values[:-horizon, 0] for name, values in columns.items()},
            "future_covariates": {name: values[-horizon:, 0] for name, values in columns.items()},
        }
        (said,) = pipeline.predict([task], horizon)
        levels = np.array(pipeline.quantiles)
        # Levels by leads by series.
        quantiles = np.sort(np.maximum(said.numpy().transpose(1, 2, 0), 0), axis=0)
        # By the midpoint rule, each quantile stands for the levels that are nearest to it.
        masses = np.diff([0, *(levels[1:] + levels[:-1]) / 2, 1])
        return Forecast(np.tensordot(masses, quantiles, 1), dict(zip(levels.tolist(), quantiles, strict=True)))


@cache
def _pipeline(source: str) -> Any:
    return Chronos2Pipeline.from_pretrained(source, device_map="cpu", use_safetensors=True)
