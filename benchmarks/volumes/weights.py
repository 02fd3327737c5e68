"""Fits the prior weights of the linear correction, and ablates its regressors. No test span is read.

Each network's last week before its test span is for judging, and the days before that are for fitting.
"""

import numpy as np
import pandas as pd
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.metrics import wape
from quaycast.operators.forecasting.models.seasonal_profile.hindcasts import HindcastDay, drawn_folds, training_rows
from quaycast.operators.forecasting.models.seasonal_profile.linear import PRIOR, Weights, correction, fit_weights
from quaycast.operators.forecasting.panel import HOURS, ArraySource, Panel
from quaycast.operators.forecasting.volume_panel import VolumePanel

from .networks import NETWORKS, Network

_JUDGED_DAYS = 7


class Experiment:
    def __init__(self, network: Network) -> None:
        history = _panel(network.earlier(_JUDGED_DAYS))
        days = range(history.end // 24 - _JUDGED_DAYS, history.end // 24)
        folds = [drawn_folds(day, farthest=24) for day in days]
        self._features = [HindcastDay(history, int(each.origins[0]) // 24).features(*each) for each in folds]
        self._actuals = np.concatenate([each.actuals(history) for each in folds])
        self._is_next = np.concatenate([each.leads for each in folds]) == 1
        self.regressors = list(self._features[0].regressors)
        self._rows = training_rows(
            history.before(days[0] * 24),
            lambda features: (
                features.regressors
                | {"base": features.base, "scale": features.scale}
                | {"lead": features.leads[:, None], "day": features.origins[:, None] // 24}
            ),
        )

    def fit(self, names: list[str], prior: Weights) -> Weights:
        rows = self._rows
        errors = (rows["actual"] - rows["base"]) / rows["scale"]
        return fit_weights(
            {name: rows[name] for name in names}, errors, rows["scale"], rows["lead"], rows["day"], prior
        )

    def wapes(self, weights: Weights) -> pd.Series:
        points = np.concatenate([each.corrected(correction(weights, each)) for each in self._features])
        bands = {"lead 1": self._is_next, "leads 2-24": ~self._is_next}
        return pd.Series({name: wape(points[rows], self._actuals[rows]) for name, rows in bands.items()})


def _panel(network: Network) -> VolumePanel:
    table = network.table()
    hours = table.where(table.cumsum() > 0).to_numpy(np.float32)
    start = int(table.index[0].timestamp()) // 3600
    source = ArraySource(start, hours)
    panel = Panel(period=HOURS, names=list(table), start=start, end=start + len(hours), source=source)
    return VolumePanel.of(panel, Covariates())


def _mean(fits: list[Weights]) -> Weights:
    return {name: (np.mean([fit[name] for fit in fits], axis=0).round(2) + 0.0).tolist() for name in fits[0]}


def _without(weights: Weights, name: str) -> Weights:
    return {other: by_band for other, by_band in weights.items() if other != name}


def main() -> None:
    experiments = {name: Experiment(network) for name, network in NETWORKS.items()}
    fits = {name: experiment.fit(list(PRIOR), {}) for name, experiment in experiments.items()}
    fitted, compared, in_blend, in_boosted = _mean(list(fits.values())), {}, {}, {}
    for name, experiment in experiments.items():
        unseen = _mean([fit for other, fit in fits.items() if other != name])
        candidates = {"in use": PRIOR, "fitted on all three": fitted, "fitted on the other two": unseen, "none": {}}
        compared[name] = pd.DataFrame({label: experiment.wapes(each) for label, each in candidates.items()}).T
        ablated = pd.DataFrame({one: experiment.wapes(_without(PRIOR, one)) for one in PRIOR}).T
        in_blend[name] = 100 * (ablated / experiment.wapes(PRIOR) - 1)
        names = experiment.regressors
        refits = {one: experiment.fit([other for other in names if other != one], PRIOR) for one in names}
        ablated = pd.DataFrame({one: experiment.wapes(weights) for one, weights in refits.items()}).T
        in_boosted[name] = 100 * (ablated / experiment.wapes(experiment.fit(names, PRIOR)) - 1)
    print("The mean of the three networks' fits:", *(f'"{name}": {row},' for name, row in fitted.items()), sep="\n")
    for title, tables in (
        ("WAPE of `blend`, by its weights", compared),
        ("Change of WAPE without a regressor, in percent of it: `blend`", in_blend),
        ("The same for `boosted`'s linear part, fitted again", in_boosted),
    ):
        print(f"\n{title}\n{pd.concat(tables, axis=1).round(2).to_string()}")


if __name__ == "__main__":
    main()
