import numpy as np
import pandas as pd
from quaycast.operators.core.job import Job
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.forecasting.models.naive import SeasonalNaive
from quaycast.operators.forecasting.panel import HOURS, ArraySource, Panel
from quaycast.operators.forecasting.predictor import Predictor
from quaycast.operators.forecasting.registry import Task

from .results import IntakeForecast

TASK = Task("intake", {"seasonal-naive": SeasonalNaive}, {}, (), 7 * DAY, period=HOURS)


class IntakeJob(Job):
    tasks = (TASK,)
    baseline_name = "last hour"
    scored_leads = (1,)
    patience_seconds = DAY

    def update(self, changes, now):
        rows = self.context.facts["volumes"].read()
        self._sums = pd.Series(rows["volume"].to_numpy()).groupby(rows["time"].to_numpy() // HOUR).sum()
        start, end = int(self._sums.index[0]), int(self._sums.index[-1]) + 1
        source = ArraySource(start, self._sums.reindex(range(start, end)).to_numpy(float)[:, None])
        self._panel = Panel(period=HOURS, names=["all"], start=start, end=end, source=source)
        self.watermark = end * HOUR

    def results(self):
        site = self.context.site
        return [IntakeForecast(site=site, key=site, forecast=self.forecasts()["forecast"].tolist())]

    def forecasts(self):
        leads, panel = np.arange(self.context.settings.fifth_job.horizon), self._panel
        forecast = Predictor(TASK, self.context.model(TASK.name)).predict(panel, panel.covariates, len(leads))
        low, high = forecast.interval()
        return pd.DataFrame(
            {"series": "all", "origin": self.watermark, "time": self.watermark + HOUR * leads, "lead": leads + 1}
            | {"forecast": forecast.median[:, 0], "low": low[:, 0], "high": high[:, 0]}
            | {"baseline": self._sums.iloc[-1], "baseline:nothing": 0.0}
        )

    def actuals(self, since):
        return pd.DataFrame({"series": "all", "time": self._sums.index * HOUR, "actual": self._sums.to_numpy()})

    def training_set(self, task):
        return None

    def view(self):
        return {"hours_known": len(self._sums)}
