"""The process of one plug-in: `python -m quaycast.daemon.plugins.child SOCKET MODULE:CLASS`."""

import errno
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ...operators.forecasting.base import Artifact, Forecaster
from ...operators.forecasting.covariates import Covariates
from ...operators.forecasting.distribution import Forecast
from ...operators.forecasting.numerics.arrays import Floats, Ints
from ...operators.forecasting.panel import Panel
from ..worker.memory_guard import offer_to_oom_killer
from .replies import QUANTILE_LEVELS, Failed, Fitted, Numbers, Ready, Reply, Traits

# Each kept version of a model is stored with its site, in Redis.
_MOST_ARTIFACT_MIB = 64
# Far above any volume, and still safe to square, to add up and to round to a whole number.
_LARGEST_VALUE = 1e15
_LONGEST_CAUSE = 500


class _ContractError(Exception):
    """The plug-in's answer is not what `Forecaster` promises."""


class _Host:
    """Each method answers the request of its name."""

    def __init__(self, target: str) -> None:
        self._target = target

    def load(self) -> Traits:
        self._forecaster = resolve_name(self._target)()
        if not isinstance(self._forecaster, Forecaster):
            raise _ContractError(f"{self._target} is not a subclass of quaycast.Forecaster")
        own, periods = type(self._forecaster), self._forecaster.periods
        if isinstance(periods, str) or not all(isinstance(period, str) for period in periods):
            raise _ContractError("its `periods` is not a tuple of names")
        return Traits(tuple(periods), own.fit is Forecaster.fit, own.hindcast is not Forecaster.hindcast)

    def fit(self, history: Panel, threads: int) -> Fitted:
        with threadpool_limits(threads):
            artifact = self._forecaster.fit(history, threads)
        if not isinstance(artifact, dict) or any((type(k), type(v)) != (str, bytes) for k, v in artifact.items()):
            raise _ContractError("`fit` did not return an artifact, which is a dict of names to bytes")
        if sum(map(len, artifact.values())) > _MOST_ARTIFACT_MIB * 2**20:
            raise _ContractError(f"its artifact is larger than {_MOST_ARTIFACT_MIB} MiB")
        return Fitted(artifact)

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Numbers:
        """The mean, and then any quantiles."""
        shape = (horizon, len(history.names))
        forecast = self._forecaster.predict(artifact, history, future, horizon)
        if not isinstance(forecast, Forecast):
            raise _ContractError(f"`predict` returned {type(forecast).__name__}, and not a Forecast")
        layers = [_checked("mean", forecast.mean, shape)]
        # Where the answer has gaps, the engine fills them and calibrates the whole.
        if forecast.has_distribution and not np.isnan(layers[0]).any():
            layers += [_checked("quantiles", forecast.quantile(level), shape) for level in QUANTILE_LEVELS]
            if np.isnan(layers).any():
                raise _ContractError("its quantiles are not finite where its mean is")
        return Numbers.of(layers)

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Numbers:
        shape = (len(origins), len(history.names))
        points = self._forecaster.hindcast(artifact, history, future, origins, leads)
        return Numbers.of(np.maximum(_checked("hindcast", points, shape), 0))


def _checked(what: str, values: Any, shape: tuple[int, int]) -> Floats:
    array = np.asarray(values, float)
    if array.shape != shape:
        raise _ContractError(f"the shape of its {what} is {array.shape}, and should be {shape}")
    if (np.abs(array) > _LARGEST_VALUE).any():
        raise _ContractError(f"a value of its {what} is infinite, or above {_LARGEST_VALUE:g}")
    return array


def _answer(host: _Host, method: str, arguments: tuple[Any, ...]) -> Reply:
    try:
        return getattr(host, method)(*arguments)
    except MemoryError:
        os._exit(errno.ENOMEM)
    except _ContractError as error:
        return Failed(str(error))
    except Exception as error:
        traceback.print_exc()
        text = f"{type(error).__name__}: {error}"[:_LONGEST_CAUSE].encode(errors="replace").decode()
        what = "it cannot be loaded:" if method == "load" else f"`{method}` raised"
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Failed(f"{what} {' '.join(text.split())} ({Path(place.filename).name}, line {place.lineno})")


def _end_with_parent(lifeline: int) -> None:
    """The parent never writes, so the read returns when it has gone. The plug-in's own children end too."""
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def _serve(connection: Connection, target: str) -> None:
    offer_to_oom_killer()
    os.set_inheritable(connection.fileno(), False)
    threading.Thread(target=_end_with_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    host, reply = _Host(target), Ready()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(msgspec.msgpack.encode(reply))
            reply = _answer(host, *connection.recv())
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), sys.argv[2])
