"""The model `elm`: principal components into an extreme learning machine, whose input weights a swarm finds."""

from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from ...forecasting.base import Artifact, ForecasterError
from ...forecasting.models.handling_rates.features import (
    PAPER_COLUMNS,
    STAND_INS,
    STATED_COLUMNS,
    DepartedCalls,
    Features,
)
from ...forecasting.models.handling_rates.regressors import Regressor
from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.ridge import ridge
from .components import adequacy, principal_components
from .swarm import minimise

# As many as the paper trains on.
_TRAINING_CALLS = 700
# Set by hand. One wild value would rule a fit by least squares, so scores are clipped, and so are stays, at twice
# this quantile. The penalty only keeps the solve stable.
_LARGEST_SCORE, _LONG_STAY_QUANTILE, _RIDGE_PER_CALL = 6, 0.98, 1e-5
# This many particles' hidden layers fit in the processor's cache together.
_PARTICLES_AT_ONCE = 20


class ElmSettings(Protocol):
    pca_share: float
    elm_hidden_nodes: int
    swarm_particles: int
    swarm_rounds: int


class Encoding(msgspec.Struct):
    """Turns calls into standard scores, in the columns that the site reports. An absent value scores 0."""

    columns: list[str]
    # Types are numbered by the size of their calls.
    vessel_types: dict[str, int]
    means: list[float]
    deviations: list[float]

    @classmethod
    def fit(cls, features: Features) -> "Encoding":
        sizes = features.naive_hours
        types = sorted(set(features.vessel_types.tolist()) - {None})
        types.sort(key=lambda name: np.median(sizes[features.vessel_types == name]))
        codes = {name: code for code, name in enumerate(types, 1)}
        given = {
            name: known
            for name, values in _columns(features, codes).items()
            if 2 * len(known := values[~np.isnan(values)]) >= len(values) and np.ptp(known) > 1e-6
        }
        names = [name for name in (*PAPER_COLUMNS, *STAND_INS) if name in given and STAND_INS.get(name) not in given]
        return cls(names, codes, [float(given[n].mean()) for n in names], [float(given[n].std()) for n in names])

    def scores(self, features: Features) -> Floats:
        columns = _columns(features, self.vessel_types)
        if unknown := [name for name in self.columns if name not in columns]:
            raise ForecasterError(f"the stored model uses the feature {unknown[0]!r}, which is unknown")
        table = np.array([columns[name] for name in self.columns]).reshape(len(self.columns), len(features.log_stay)).T
        return np.clip(np.nan_to_num((table - self.means) / self.deviations), -_LARGEST_SCORE, _LARGEST_SCORE)


class Elm(NamedTuple):
    """An extreme learning machine (Huang, Zhu and Siew, 2006): one sigmoid layer, and a linear output."""

    # A row a hidden node: its input weights, and then its threshold.
    hidden: Floats
    # A weight a hidden node, and then a constant.
    output: Floats

    @classmethod
    def solved(cls, hidden: Floats, inputs: Floats, targets: Floats) -> "Elm":
        """The output weights follow from the hidden ones by least squares."""
        layer = _layer(hidden, inputs)
        return cls(hidden, ridge(layer.T @ layer, layer.T @ targets, _RIDGE_PER_CALL * len(targets)))

    def predict(self, inputs: Floats) -> Floats:
        return (_layer(self.hidden, inputs) * self.output).sum(axis=1)


class SwarmError:
    """The mean squared error, in the targets' variances, of each particle's machine, for the whole swarm at once."""

    def __init__(self, inputs: Floats, targets: Floats, nodes: int) -> None:
        self._nodes, self._count = nodes, len(targets)
        self._inputs = np.ascontiguousarray(np.vstack([inputs.T, np.ones(self._count)]) / 2, np.float32)
        # Each particle's hidden layer, then a constant and the targets: one product gives all of least squares.
        self._layers = np.ones((_PARTICLES_AT_ONCE, nodes + 2, self._count), np.float32)
        self._layers[:, -1] = (targets - targets.mean()) / (targets.std() or 1)

    def __call__(self, positions: Floats) -> Floats:
        hidden = positions.astype(np.float32).reshape(len(positions), self._nodes, -1)
        grams = np.empty((len(hidden), self._nodes + 2, self._nodes + 2))
        for first in range(0, len(hidden), _PARTICLES_AT_ONCE):
            part = hidden[first : first + _PARTICLES_AT_ONCE]
            layers = self._layers[: len(part)]
            nodes = layers[:, : self._nodes]
            np.tanh(np.matmul(part, self._inputs, out=nodes), out=nodes)
            grams[first : first + len(part), :-1] = layers[:, :-1] @ layers.mT
        moments = grams[:, :-1, -1:]
        output = ridge(grams[:, :-1, :-1], moments, _RIDGE_PER_CALL * self._count)
        return 1 - (output * moments).sum(axis=(1, 2)) / self._count


def train(inputs: Floats, targets: Floats, settings: ElmSettings, seed: int = 0) -> Elm:
    nodes = settings.elm_hidden_nodes
    found = minimise(
        SwarmError(inputs, targets, nodes),
        nodes * (inputs.shape[1] + 1),
        bound=1,
        speed=1,
        particles=settings.swarm_particles,
        rounds=settings.swarm_rounds,
        seed=seed,
    )
    return Elm.solved(found.position.reshape(nodes, -1), inputs, targets)


class _StoredElm(msgspec.Struct):
    encoding: Encoding
    kmo: float
    bartlett_significance: float
    projection: list[list[float]]
    hidden: list[list[float]]
    output: list[float]


class PcaIpsoElm(Regressor):
    """Where the tests of adequacy fail, it goes without the components."""

    ignores = ("length",)

    def fit(self, calls: DepartedCalls, settings: ElmSettings, threads: int) -> Artifact:
        features, stays, _ = calls.take(slice(-_TRAINING_CALLS, None))
        encoding = Encoding.fit(features)
        scores = encoding.scores(features)
        tests = adequacy((scores - scores.mean(axis=0)) / scores.std(axis=0))
        projection = principal_components(scores, settings.pca_share)[0] if tests.is_met else np.eye(scores.shape[1])
        machine = train(scores @ projection, np.minimum(stays, 2 * np.quantile(stays, _LONG_STAY_QUANTILE)), settings)
        arrays = (projection.tolist(), machine.hidden.tolist(), machine.output.tolist())
        return {"machine": msgspec.json.encode(_StoredElm(encoding, tests.kmo, tests.significance, *arrays))}

    def _hours(self, artifact: Artifact, features: Features) -> Floats:
        stored = msgspec.json.decode(artifact["machine"], type=_StoredElm)
        machine, scores = Elm(np.array(stored.hidden), np.array(stored.output)), stored.encoding.scores(features)
        return machine.predict(scores @ np.array(stored.projection) if stored.projection else scores)


def _layer(hidden: Floats, inputs: Floats) -> Floats:
    # The paper's sigmoid, shifted and scaled, which the output weights undo. This form is faster to compute.
    return np.column_stack([np.tanh((inputs @ hidden[:, :-1].T + hidden[:, -1]) / 2), np.ones(len(inputs))])


def _columns(features: Features, codes: dict[str, int]) -> dict[str, Floats]:
    types = np.array([codes.get(name, np.nan) for name in features.vessel_types.tolist()], float)
    return dict(zip(STATED_COLUMNS, features.stated.T, strict=True)) | {"vessel_type": types}
