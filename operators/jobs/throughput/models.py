"""The named models. Each but the baseline is a set of members, with the share that each starts from."""

from importlib.util import find_spec

from ...core.errors import RefusedError
from ...core.periods import DAY
from ...forecasting.registry import Task

NAIVE = "naive"

_COMBINATION = {
    "structural": 0.4,
    "reverting": 0.35,
    "theta": 0.1,
    "ets": 0.08,
    "sarima": 0.05,
    "visibility-adjusted": 0.02,
}
MEMBERS: dict[str, dict[str, float]] = {
    "combination": _COMBINATION,
    "combination-lstm": _COMBINATION | {"lstm": 0.15},
    **{name: {name: 1.0} for name in (*_COMBINATION, "visibility", "lstm", "visibility-dnn", "visibility-lstm")},
}

TASK = Task(
    name="throughput",
    online=dict.fromkeys(("combination", NAIVE, *_COMBINATION, "visibility"), object),
    batch=dict.fromkeys(("lstm", "combination-lstm", "visibility-dnn", "visibility-lstm"), object),
    # Every batch model needs PyTorch, and a site's forecasts should not depend on whether that is installed.
    challengers=(),
    retrain_seconds=365 * DAY,
)


def check_installed(name: str | None) -> None:
    if name in TASK.batch and not (find_spec("torch") and find_spec("safetensors")):
        raise RefusedError(f"The model {name!r} needs PyTorch; install quaycast with the extra `deep`")
