"""A job whose models are constants, so that tests of the model life cycle can say who should win."""

from dataclasses import dataclass

import pandas as pd
from quaycast.operators.core.descriptor import JobDescriptor
from quaycast.operators.core.job import Job
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.results import Result, result_key
from quaycast.operators.forecasting.registry import Task

TOY = JobDescriptor(
    name="toy",
    package="tests.support",
    job="toy_job:ToyJob",
    kinds=("volumes",),
    period="hour",
    topics=("node-forecasts",),
    title="Toy",
    noun="node",
    unit="volume an hour",
)
ONLINE_GUESS = 50.0
POISON = 666


def guess(model):
    return float(model.artifact["mean"]) if model.artifact else ONLINE_GUESS


class Guess(Result, kw_only=True):
    value: float
    model: str
    topic = "node-forecasts"


@dataclass
class ToyTrainingSet:
    volumes: pd.Series
    holdout: int

    def fit(self, name, threads):
        return {"mean": str(self.volumes[self.volumes.index < self.holdout].tail(24).mean()).encode()}

    def loss(self, model):
        return float((self.volumes[self.volumes.index >= self.holdout] - guess(model)).abs().mean())


class ToyJob(Job):
    tasks = (Task("toy", {"fixed": object}, {"mean": object}, ("mean",), 7 * DAY),)
    scored_leads = (1,)
    patience_seconds = 2 * DAY

    def update(self, changes, now):
        rows = self.context.facts["volumes"].read()
        self.volumes = pd.Series(rows["volume"].to_numpy(), rows["time"].to_numpy())
        self.context.memo.write("count", len(rows))
        if POISON in self.volumes.to_numpy():
            raise ArithmeticError("poisoned")
        self.watermark = int(self.volumes.index[-1]) + HOUR

    def results(self):
        model, site = self.context.model("toy"), self.context.site
        return [Guess(site=site, key=result_key(site, str(self.watermark)), value=guess(model), model=model.label)]

    def forecasts(self):
        value = guess(self.context.model("toy"))
        row = {"series": "a", "origin": self.watermark, "time": self.watermark, "lead": 1, "forecast": value}
        row |= {"low": value - 5, "high": value + 5, "baseline": self.volumes.tail(2).mean() + 1}
        return pd.DataFrame([row | {"threshold": 52.0, "warned": value >= 52}])

    def actuals(self, since):
        return pd.DataFrame({"series": "a", "time": self.volumes.index, "actual": self.volumes.to_numpy()})

    def training_set(self, task):
        return ToyTrainingSet(self.volumes, self.watermark - 12 * HOUR) if len(self.volumes) >= 24 else None
