"""The contract that every named model of every job keeps."""

from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct, field


class Model(Struct, frozen=True):
    """A model as data: LightGBM text, arrays, JSON or safetensors, and never a pickle.

    An online model is recomputed from history, so it has no parts and its version is 0.
    """

    name: str
    version: int = 0
    fitted_until: int = 0
    parts: dict[str, bytes] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


@dataclass(frozen=True)
class Task:
    """One thing that a job learns, with its own line of model versions."""

    name: str
    # Models that need no training. The first serves until a challenger beats it.
    online: tuple[str, ...]
    batch: tuple[str, ...]
    # The batch models that compete by default.
    challengers: tuple[str, ...]
    # Data time between challenges. While a site is young they come up to seven times as often.
    retrain_seconds: int


class Lessons(Protocol):
    """A snapshot of history for the trainer's process, so it must pickle and share nothing with its job."""

    @property
    def holdout(self) -> int:
        """The instant from which the data is for judging models, and not for fitting them."""
        ...

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        """The parts of a batch model. Nothing that `loss` rewards may be learnt from the holdout."""
        ...

    def loss(self, model: Model) -> float:
        """The error on the holdout of any of the task's models, online ones included."""
        ...
