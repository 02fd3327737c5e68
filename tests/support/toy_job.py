"""A job whose models are constants, so that tests of the model life cycle can say who should win."""

from dataclasses import dataclass

import pandas as pd
from quaycast.operators.catalogue import JobEntry
from quaycast.operators.job import Job
from quaycast.operators.learning.contract import Task
from quaycast.operators.periods import DAY, HOUR
from quaycast.operators.results import Result, result_key

TOY = JobEntry("toy", "tests.support.toy_job:ToyJob", ("volumes",), "hour", None)
ONLINE_GUESS = 50.0
POISON = 666


def guess(model):
    return float(model.parts["mean"]) if model.parts else ONLINE_GUESS


class Guess(Result, kw_only=True):
    value: float
    model: str
    topic = "node-forecasts"


@dataclass
class ToyLessons:
    volumes: pd.Series
    holdout: int

    def fit(self, name, threads):
        return {"mean": str(self.volumes[self.volumes.index < self.holdout].tail(24).mean()).encode()}

    def loss(self, model):
        return float((self.volumes[self.volumes.index >= self.holdout] - guess(model)).abs().mean())


class ToyJob(Job):
    tasks = (Task("toy", ("fixed",), ("mean",), ("mean",), 7 * DAY),)
    scored_leads = (1,)
    patience_seconds = 2 * DAY

    def update(self, changes, now):
        rows = self.context.facts["volumes"].read()
        self.volumes = pd.Series(rows["volume"].to_numpy(), rows["time"].to_numpy())
        self.context.memo.write("count", len(rows))
        if POISON in self.volumes.to_numpy():
            raise ArithmeticError("poisoned")
        self.frontier = int(self.volumes.index[-1]) + HOUR

    def results(self):
        model, site = self.context.model("toy"), self.context.site
        return [Guess(site=site, key=result_key(site, str(self.frontier)), value=guess(model), model=model.label)]

    def outlook(self):
        value = guess(self.context.model("toy"))
        row = {"series": "a", "origin": self.frontier, "time": self.frontier, "lead": 1, "forecast": value}
        row |= {"low": value - 5, "high": value + 5, "baseline": self.volumes.tail(2).mean() + 1}
        return pd.DataFrame([row | {"threshold": 52.0, "warned": value >= 52}])

    def outcomes(self, since):
        return pd.DataFrame({"series": "a", "time": self.volumes.index, "actual": self.volumes.to_numpy()})

    def lessons(self, task):
        return ToyLessons(self.volumes, self.frontier - 12 * HOUR) if len(self.volumes) >= 24 else None
