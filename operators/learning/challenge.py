"""A challenge: fit the challengers, and judge them beside the serving model on data that none has seen."""

import math
from dataclasses import dataclass

from msgspec import Struct

from .contract import Lessons, Model


class Verdict(Struct, frozen=True):
    task: str
    # The version that served when the challenge began.
    defender: int
    # None where the serving model held its place.
    winner: Model | None
    losses: dict[str, float]


@dataclass(frozen=True)
class Challenge:
    site: str
    task: str
    lessons: Lessons
    challengers: tuple[str, ...]
    serving: Model
    # Those to beat, the serving model first. Empty where the user chose a model that is yet to be fitted.
    defenders: tuple[Model, ...]

    def run(self, threads: int) -> Verdict:
        fitted = [Model(name, 0, self.lessons.holdout, self.lessons.fit(name, threads)) for name in self.challengers]
        field = [*self.defenders, *fitted]
        losses = [loss if math.isfinite(loss := self.lessons.loss(model)) else math.inf for model in field]
        # On a tie the earlier one stands, so a challenger has to win outright.
        winner = field[losses.index(min(losses))]
        labels = [model.label for model in self.defenders] + [f"{model.name} (new)" for model in fitted]
        finite = {label: float(loss) for label, loss in zip(labels, losses, strict=True) if loss < math.inf}
        return Verdict(self.task, self.serving.version, None if winner is self.serving else winner, finite)
