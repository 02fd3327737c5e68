"""Stands for a plug-in in the engine. Whatever goes wrong in its process arrives as a `PluginError`."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from ...operators.forecasting.base import Artifact, Forecaster, ForecasterError
from ...operators.forecasting.covariates import Covariates
from ...operators.forecasting.distribution import Forecast
from ...operators.forecasting.numerics.arrays import Floats, Ints
from ...operators.forecasting.panel import ArraySource, Panel
from .limits import PluginLimits
from .process import PluginProcess, ProcessLostError
from .replies import QUANTILE_LEVELS, Failed, Fitted, Numbers, Reply, Traits

R = TypeVar("R", bound=Reply)

# For Python and quaycast's own imports, on a busy machine.
_START_SECONDS = 120
# Fitting and a plug-in's own `hindcast` do the work of many forecasts, so they get this many times the limit.
_LONG_CALL_FACTOR = 10
# A plug-in that has lost this many processes within that many limits is suspended until the first loss is that old.
# One that always hangs in `predict` thus takes a twentieth of the time at most.
_MOST_LOSSES, _WINDOW_IN_LIMITS = 3, 60
# One that cannot be loaded is still asked, so that each refusal gives the cause.
_UNKNOWN_TRAITS = Traits(Forecaster.periods, is_online=True, has_hindcast=False)


class PluginError(ForecasterError):
    pass


@dataclass
class Tally:
    """How a plug-in's calls have gone, for the commands to report."""

    forecasts: int = 0
    failures: int = 0
    first_cause: str = ""


class InstalledPlugin:
    """Its process starts when it is first asked anything, and serves all sites, one call at a time."""

    def __init__(self, name: str, target: str, limits: PluginLimits) -> None:
        self.name, self.target, self.limits = name, target, limits
        self.tally = Tally()
        self.owner_pid = os.getpid()
        self._lock = threading.Lock()
        self._process: PluginProcess | None = None
        self._traits: Traits | None = None
        # When each of its last processes was lost, and why.
        self._losses: deque[tuple[float, str]] = deque(maxlen=_MOST_LOSSES)

    @property
    def periods(self) -> tuple[str, ...]:
        return self.traits.periods

    @property
    def is_online(self) -> bool:
        return self.traits.is_online

    @property
    def traits(self) -> Traits:
        if self._traits is None:
            with suppress(PluginError):
                self.load()
        return self._traits or _UNKNOWN_TRAITS

    def create(self) -> Forecaster:
        return _Proxy(self)

    def load(self) -> None:
        with self._lock:
            self._loaded()

    def call(self, method: str, arguments: tuple[Any, ...], reply_type: type[R]) -> R:
        seconds = self.limits.seconds * (1 if method == "predict" else _LONG_CALL_FACTOR)
        with self._lock:
            process = self._loaded()
            try:
                reply = process.ask((method, arguments), seconds)
            except ProcessLostError as error:
                raise self._lost(str(error)) from None
            if not isinstance(reply, reply_type):
                raise self.failed(reply.cause if isinstance(reply, Failed) else "its process answered out of turn")
            return reply

    def failed(self, cause: str) -> PluginError:
        tally = self.tally
        tally.failures, tally.first_cause = tally.failures + 1, tally.first_cause or cause
        return PluginError(cause)

    def start_afresh(self) -> None:
        """Forgets its failures, and keeps its process."""
        self.tally = Tally()
        self._losses.clear()

    def stop(self) -> None:
        with self._lock:
            if self._process:
                self._process.stop()

    def _loaded(self) -> PluginProcess:
        if self._process and self._process.is_alive:
            return self._process
        if self._process:
            self._process.stop()
        window = _WINDOW_IN_LIMITS * self.limits.seconds
        if len(self._losses) == _MOST_LOSSES and time.monotonic() - self._losses[0][0] < window:
            raise self.failed(f"it is suspended after {_MOST_LOSSES} failures; in the last, {self._losses[-1][1]}")
        try:
            self._process = process = PluginProcess(self.name, self.target, self.limits.megabytes)
            process.ask(None, _START_SECONDS)
            reply = process.ask(("load", ()), self.limits.seconds)
        except (ProcessLostError, OSError) as error:
            raise self._lost(f"it cannot be loaded: {error}") from None
        if not isinstance(reply, Traits):
            process.stop()
            raise self._lost(reply.cause if isinstance(reply, Failed) else "its process answered out of turn")
        self._traits = reply
        return process

    def _lost(self, cause: str) -> PluginError:
        self._losses.append((time.monotonic(), cause))
        return self.failed(cause)


class _Proxy(Forecaster):
    def __init__(self, plugin: InstalledPlugin) -> None:
        self._plugin = plugin

    def fit(self, history: Panel, threads: int) -> Artifact:
        return self._plugin.call("fit", (_snapshot(history), threads), Fitted).artifact

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        forecast = _RemotePredict(self._plugin).predict(artifact, history, future, horizon)
        if forecast.mean.size and np.isnan(forecast.mean).all():
            raise self._plugin.failed("its forecast is all NaN")
        self._plugin.tally.forecasts += 1
        return forecast

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Floats:
        if not self._plugin.traits.has_hindcast:
            return _RemotePredict(self._plugin).hindcast(artifact, history, future, origins, leads)
        arguments = artifact, _snapshot(history), _plain(future, Covariates), origins, leads
        return self._plugin.call("hindcast", arguments, Numbers).array()


class _RemotePredict(Forecaster):
    """Its `hindcast` is one call for each origin, with a limit of its own and none of the later history."""

    def __init__(self, plugin: InstalledPlugin) -> None:
        self._plugin = plugin

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        arguments = artifact, _snapshot(history), _plain(future, Covariates), horizon
        mean, *quantiles = self._plugin.call("predict", arguments, Numbers).array()
        return Forecast(mean, dict(zip(QUANTILE_LEVELS, quantiles, strict=False)))


def _snapshot(history: Panel) -> Panel:
    """Without the job's own additions, and without the source, which may hold later periods or the whole site."""
    source, covariates = ArraySource(history.start, history.values), _plain(history.covariates, Covariates)
    return _plain(history, Panel, names=list(map(str, history.names)), source=source, covariates=covariates)


def _plain(value: Any, base: Any, **replaced: Any) -> Any:
    return base(**{field.name: getattr(value, field.name) for field in fields(base)} | replaced)
