"""Runs any member at any origin, on what was known then, and remembers the answers."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from . import classical
from .calendar import Values
from .kernels import REVERTING
from .series import Port, Series, bridged
from .structural import Decomposition, decompose
from .visibility import forecast as visibility

_CLASSICAL = {"theta": classical.theta, "ets": classical.ets, "sarima": classical.sarima}
# No forecast leaves the range of the history by more than this factor.
_FURTHEST = np.log(2)


class Trained(Protocol):
    def forecast(self, port: Port, flow: str, history: Series, steps: int) -> Values:
        """Logarithms. NaN for a flow that it has not learnt, and from an origin whose future it has seen."""
        ...


@dataclass(eq=False)
class Origin:
    """A flow's window of history, with what has been worked out from it alone."""

    history: Series
    parts: Decomposition
    forecasts: dict[str, Values] = field(default_factory=dict)


class Members:
    """Of one flow."""

    def __init__(self, flow: str, steps: int, trained: dict[str, Trained]) -> None:
        self._flow, self._steps, self._trained = flow, steps, trained
        self._origins: dict[tuple[int, bytes], Origin] = {}

    def origins(self, histories: list[Series], country: str | None) -> list[Origin]:
        """Forgets every origin but these, so only a revised window is worked out again."""
        self._origins = {
            history.fingerprint: self._origins.get(history.fingerprint)
            or Origin(history, decompose(history, self._steps, country))
            for history in histories
        }
        return list(self._origins.values())

    def forecast(self, member: str, origin: Origin, port: Port) -> Values:
        """Logarithms, or NaN throughout where the member has no answer."""
        # The LSTM also reads other flows and the indicators, and is quick.
        if member not in origin.forecasts or member == "lstm":
            logs, cleaned = self._run(member, origin, port), origin.parts.cleaned
            bounded = logs.clip(cleaned.min() - _FURTHEST, cleaned.max() + _FURTHEST)
            origin.forecasts[member] = bounded if np.isfinite(logs).all() else np.full(self._steps, np.nan)
        return origin.forecasts[member]

    def _run(self, member: str, origin: Origin, port: Port) -> Values:
        parts, steps = origin.parts, self._steps
        if member == "structural":
            return parts.forecast
        if member == "reverting":
            return decompose(origin.history, steps, port.country, REVERTING).forecast
        if member in _CLASSICAL:
            return _CLASSICAL[member](parts)
        if member == "visibility-adjusted":
            ahead = visibility.forecast(parts.adjusted, steps, visibility.fit(parts.adjusted))
            return ahead + (parts.season + parts.calendar)[-steps:]
        if member == "visibility":
            teu = bridged(origin.history.teu)
            return positive_logs(visibility.forecast(teu, steps, visibility.fit(teu)))
        return self._trained[member].forecast(port, self._flow, origin.history, steps)


def positive_logs(teu: Values) -> Values:
    """A straight line may run below zero."""
    return np.log(np.maximum(teu, np.finfo(float).tiny))
