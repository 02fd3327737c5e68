"""The members that are fitted by the trainer, and how they are stored. Needs the extra `deep`."""

from dataclasses import dataclass

import msgspec
import numpy as np
from safetensors.numpy import load, save  # pyright: ignore[reportMissingImports]

from . import networks
from .calendar import Values
from .lstm import network as lstm
from .lstm.inputs import groups
from .members import Trained, positive_logs
from .series import YEAR, Port, Series, bridged
from .visibility import forecast as visibility
from .visibility.deep import CLASSIFIERS

# A link classifier stops learning this long before the holdout, to leave hindcasts for its intervals.
_UNSEEN_MONTHS = 3 * YEAR
_LEAST_NODES = 2 * YEAR


class _Entry(msgspec.Struct):
    """Describes the arrays that are stored under its place in the list."""

    flows: list[str]
    indicators: list[str]
    unseen_from: int


@dataclass(frozen=True)
class _Networks:
    member: str
    by_flow: dict[str, tuple[_Entry, networks.Arrays]]

    def forecast(self, port: Port, flow: str, history: Series, steps: int) -> Values:
        if flow not in self.by_flow or history.origin < self.by_flow[flow][0].unseen_from:
            return np.full(steps, np.nan)
        entry, arrays = self.by_flow[flow]
        if self.member == "lstm":
            model = lstm.Lstm(entry.flows, entry.indicators, entry.unseen_from, arrays)
            return model.forecast(port, history.origin, steps)[:, entry.flows.index(flow)]
        return positive_logs(visibility.forecast(bridged(history.teu), steps, arrays, CLASSIFIERS[self.member]))


def fit(name: str, port: Port, until: int, threads: int) -> dict[str, bytes]:
    with networks.threads(threads):
        fitted = _fit_classifiers(name, port, until) if name in CLASSIFIERS else _fit_lstms(port, until)
    parts = {str(place): save(arrays) for place, (_, arrays) in enumerate(fitted)}
    return parts | {"entries": msgspec.json.encode([entry for entry, _ in fitted])}


def restore(name: str, parts: dict[str, bytes]) -> dict[str, Trained]:
    entries = msgspec.json.decode(parts["entries"], type=list[_Entry])
    by_flow = {flow: (entry, load(parts[str(place)])) for place, entry in enumerate(entries) for flow in entry.flows}
    member = name if name in CLASSIFIERS else "lstm"
    return {member: _Networks(member, by_flow)}


def _fit_lstms(port: Port, until: int) -> list[tuple[_Entry, networks.Arrays]]:
    fitted = []
    for flows in groups(port):
        joint = lstm.fit(port, flows, until)
        # One flow with a short history must not keep the other from its network.
        for model in filter(None, [joint] if joint else [lstm.fit(port, [flow], until) for flow in flows]):
            fitted.append((_Entry(model.flows, model.indicators, model.unseen_from), model.arrays))
    return fitted


def _fit_classifiers(name: str, port: Port, until: int) -> list[tuple[_Entry, networks.Arrays]]:
    fitted = []
    for flow, series in port.flows.items():
        history = series.before(until - _UNSEEN_MONTHS)
        if (history.teu > 0).sum() < _LEAST_NODES:
            continue
        if weights := visibility.fit(bridged(history.teu), CLASSIFIERS[name]):
            fitted.append((_Entry([flow], [], history.origin), weights))
    return fitted
