"""The default batch model: fitted linear weights, and LightGBM over all nodes on their residuals at the first leads.

Those are the next hour or, with shorter periods, the next two. Further ahead, trees learn the noise of single
days and gain nothing.
"""

import msgspec
import numpy as np

from ...base import Artifact
from ...numerics.arrays import Columns, Floats
from ...numerics.trees import apply_trees, feature_names, fit_trees
from ...panel import Panel
from ...volume_panel import VolumePanel
from ..long_range.boosted import BoostedDays
from .features import HourlyFeatures
from .forecaster import ProfileForecaster
from .hindcasts import check_names, inputs_of, training_rows
from .linear import Weights, band_of, correction, fit_weights, prior_weights
from .spans import HOURLY, Spans
from .stored_names import current_name

_TREES = 200
# Trees fitted on a few weeks promise more than they keep.
_SHRINKAGE = 0.7
_PARAMETERS = {
    "objective": "huber",
    "alpha": 1.0,
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_data_in_leaf": 40,
    "max_bin": 63,
    "bin_construct_sample_cnt": 5000,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "boost_from_average": False,
}
# Inputs by which trees would learn single days by heart.
_BARRED = ("days_seen", "day_type")
# Rows weigh by their scale, up to this quantile of it, or a wild reading would make one node all that counts.
_HEAVIEST = 0.995


def _last_tree_lead(spans: Spans) -> int:
    return 1 if spans == HOURLY else int(spans.leads([4])[0])


class Boosted(ProfileForecaster):
    daily = BoostedDays()

    def fit(self, history: Panel, threads: int) -> Artifact:
        if (per_day := history.period.per_day) == 1:
            return self.daily.fit(history, threads) | {"period": history.period.name.encode()}
        spans = Spans(per_day)
        names: dict[str, None] = {}

        def columns_of(features: HourlyFeatures) -> Columns:
            names.update(dict.fromkeys(features.regressors))
            when = {"day": features.origins[:, None] // per_day, "lead": features.leads[:, None]}
            return features.regressors | features.conditions | when | {"base": features.base, "scale": features.scale}

        rows = training_rows(VolumePanel.of(history, history.covariates), columns_of)
        scale, days, leads = rows.pop("scale"), rows.pop("day"), rows.pop("lead")
        errors, is_next = (rows.pop("actual") - rows.pop("base")) / scale, leads <= _last_tree_lead(spans)
        sizes = np.minimum(scale, np.quantile(scale, _HEAVIEST))
        weights = fit_weights(
            {name: rows[name] for name in names},
            errors,
            sizes,
            leads,
            days,
            prior_weights(spans),
            spans,
        )
        columns = {name: values[is_next] for name, values in rows.items() if name not in _BARRED}
        bands = band_of(leads[is_next], spans)
        columns["linear"] = np.sum([np.take(weights[name], bands) * rows[name][is_next] for name in names], axis=0)
        residuals, sizes = errors[is_next] - columns["linear"], sizes[is_next]
        inputs = inputs_of(columns, list(columns), residuals.shape)
        trees = fit_trees(inputs, residuals, _TREES, threads, _PARAMETERS, sizes / sizes.mean(), list(columns))
        artifact = {"weights": msgspec.json.encode(weights), "taught_until": str(history.end).encode(), "trees": trees}
        return artifact | {"period": history.period.name.encode()}

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        stored = msgspec.json.decode(artifact["weights"], type=Weights)
        weights = {current_name(name): by_band for name, by_band in stored.items()}
        check_names(list(weights), features.regressors)
        total = correction(weights, features)
        # On the hours that they were fitted to, trees would flatter the calibration.
        if (
            is_next := (features.leads <= _last_tree_lead(features.fit.spans))
            & (features.origins >= int(artifact["taught_until"]))
        ).any():
            names = [current_name(name) for name in feature_names(artifact["trees"])]
            inputs = inputs_of(
                features.regressors | features.conditions | {"linear": total}, names, total.shape, is_next
            )
            total[is_next] += _SHRINKAGE * apply_trees(artifact["trees"], inputs).reshape(-1, total.shape[1])
        return features.corrected(total)
