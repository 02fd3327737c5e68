"""The named models. Each turns signals into the centre of a forecast."""

from collections.abc import Callable

from ...base import Model
from ...numerics.arrays import Floats, filled
from .boosted import Boosted
from .linear import PRIOR, corrections
from .signals import Signals

Predictor = Callable[[Signals], Floats]

ONLINE = ("blend", "naive")
BATCH = ("boosted", "forest")


def predictor_of(model: Model) -> Predictor:
    match model.name:
        case "naive":
            return lambda signals: filled(naive(signals), signals.base)
        case "boosted":
            return _corrected(Boosted(model.artifact).corrections)
        case "forest":
            from .forest import Forest

            return Forest(model.artifact).predict
        case _:
            return _corrected(lambda signals: corrections(PRIOR, signals))


def naive(signals: Signals) -> Floats:
    """The median of the same hour on the last seven days."""
    return signals.today.median[signals.targets % 24]


def _corrected(correct: Predictor) -> Predictor:
    return lambda signals: signals.guards.apply(signals.base + signals.scale * correct(signals))
