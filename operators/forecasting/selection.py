"""Champion and challengers: any models are judged beside the serving one, on data that none was fitted to."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from .backtesting import Folds
from .base import Artifact, ForecasterError, Model
from .cores import on_cores
from .memo import Memo, sharing
from .numerics.arrays import Floats
from .panel import Panel
from .registry import Task

# A holdout is short and its errors run together, so a baseline wins only with this much less loss than the rest.
BASELINE_MARGIN = 0.1
# Enough for the features of a holdout, which all of a challenge's models are judged on.
_SHARED_BYTES = 48 * 2**20


class TrainingSet(Protocol):
    """A snapshot of history for the trainer's process, so it must pickle and share nothing with its job."""

    @property
    def holdout(self) -> int:
        """The instant from which the data is for judging models, and not for fitting them."""
        ...

    def fit(self, name: str, threads: int) -> Artifact:
        """Nothing that `loss` rewards may be learnt from the holdout."""
        ...

    def loss(self, model: Model) -> float:
        """The error on the holdout of any of the task's models."""
        ...


@dataclass(frozen=True)
class PanelTrainingSet:
    """Fits on the periods before the first of the folds' origins, and judges by hindcasts of the folds."""

    task: Task
    history: Panel
    holdout: int
    folds: Folds
    # From the hindcasts and the actuals, each as pairs by series.
    metric: Callable[[Floats, Floats], float]

    def fit(self, name: str, threads: int) -> Artifact:
        return self.task.create(name).fit(self.history.before(int(self.folds.origins.min())), threads)

    def loss(self, model: Model) -> float:
        history = self.history
        points = self.task.create(model.name).hindcast(model.artifact, history, history.covariates, *self.folds)
        return self.metric(points, self.folds.actuals(history))


class Evaluation(Struct, frozen=True):
    task: str
    # The label of the model that served when the challenge began.
    champion: str
    # None where that model held its place.
    winner: Model | None
    losses: dict[str, float]
    # By name, why each model that could not take part could not.
    failures: dict[str, str] = {}


@dataclass(frozen=True)
class Challenge:
    site: str
    task: str
    training_set: TrainingSet
    # The names of the batch models to fit.
    challengers: tuple[str, ...]
    champion: Model
    # The models that take part as they are, the champion first. Empty where the user chose one yet to be fitted.
    entrants: tuple[Model, ...]
    # The names of those that must win by `BASELINE_MARGIN`.
    baselines: tuple[str, ...] = field(default=())

    def run(self, threads: int) -> Evaluation:
        with sharing(Memo(_SHARED_BYTES)), on_cores(threads):
            return self._evaluation(threads)

    def _evaluation(self, threads: int) -> Evaluation:
        training_set, failures = self.training_set, {}
        models, losses = {}, {}
        for entrant in (*self.entrants, *self.challengers):
            label = f"{entrant} (new)" if isinstance(entrant, str) else entrant.label
            try:
                is_new = isinstance(entrant, str)
                model = (
                    Model(entrant, 0, training_set.holdout, training_set.fit(entrant, threads)) if is_new else entrant
                )
                models[label], losses[label] = model, float(training_set.loss(model))
            except ForecasterError as error:
                failures[label] = str(error)
        finite = {label: loss for label, loss in losses.items() if math.isfinite(loss)}

        def handicapped(label: str) -> float:
            return finite.get(label, math.inf) / (1 - BASELINE_MARGIN * (models[label].name in self.baselines))

        # On a tie the earlier one stands, so a challenger has to win outright.
        winner = models[min(models, key=handicapped)] if models else self.champion
        return Evaluation(self.task, self.champion.label, None if winner == self.champion else winner, finite, failures)
