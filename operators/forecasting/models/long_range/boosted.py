"""The batch model for days: LightGBM over all nodes, on the long-range model's hindcast errors."""

import numpy as np

from ...base import Artifact, ForecasterError
from ...numerics.arrays import Columns, Floats, share
from ...numerics.trees import apply_trees, feature_names, fit_trees
from ...panel import Panel
from .features import features_at
from .fit import fit_batch
from .forecaster import DailyForecaster, all_days

# It learns from this many last days, each at this many leads up to the last, and from at most this many rows.
_DAYS, _LEADS_EACH, _LAST_LEAD, _MOST_ROWS = 1095, 2, 28, 60_000
_LEAST_ROWS, _WARM_UP = 40, 14
_TREES = 120
# Trees promise more than they keep, and no correction passes this share.
_SHRINKAGE, _LIMIT = 0.6, 0.3
_PARAMETERS = {
    "objective": "huber",
    "alpha": 0.03,
    "learning_rate": 0.1,
    "num_leaves": 16,
    "min_data_in_leaf": 100,
    "max_bin": 63,
    "feature_fraction": 0.6,
    "extra_trees": True,
    "boost_from_average": False,
}


class BoostedDays(DailyForecaster):
    def fit(self, history: Panel, threads: int) -> Artifact:
        rng, batches = np.random.default_rng(0), []
        for batch in all_days(history, history.covariates, 1).parts():
            terms = fit_batch(batch, with_errors=False)[1]
            levels, actual, factors, *_ = terms.hindcasts
            targets = np.tile(np.arange(len(actual))[-_DAYS:], _LEADS_EACH)
            leads = rng.integers(1, _LAST_LEAD + 1, len(targets))
            targets, leads = (each[targets - leads >= _WARM_UP] for each in (targets, leads))
            if len(targets):
                said = np.prod(levels.at(targets - leads, leads)[:2], axis=0) * factors[targets]
                rows = features_at(terms, targets - leads, leads) | {"error": share(actual[targets], said, np.nan) - 1}
                is_used = ~np.isnan(rows["error"]) & (levels.days_seen[targets - leads] >= _WARM_UP)
                batches.append({name: each[is_used] for name, each in (rows | {"size": said}).items()})
        if sum(len(batch["size"]) for batch in batches) < _LEAST_ROWS:
            raise ForecasterError("There are too few days to learn from")
        rows = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        chosen = np.sort(rng.permutation(len(rows["size"]))[:_MOST_ROWS])
        errors, sizes = rows.pop("error")[chosen], np.sqrt(rows.pop("size")[chosen])
        inputs = np.stack([each[chosen] for each in rows.values()], axis=-1)
        return {"trees": fit_trees(inputs, errors, _TREES, threads, _PARAMETERS, sizes / sizes.mean(), list(rows))}

    def correction(self, artifact: Artifact, features: Columns) -> Floats:
        # With one year, trees learn that year's accidents.
        trust = _SHRINKAGE * min(features["past"] / _DAYS, 1)
        inputs = np.stack([features[name] for name in feature_names(artifact["trees"])], axis=-1)
        errors = apply_trees(artifact["trees"], inputs.reshape(-1, inputs.shape[-1])).reshape(inputs.shape[:-1])
        # Past the leads that it has seen, the correction fades.
        return 1 + trust * np.clip(errors, -_LIMIT, _LIMIT) * np.minimum(_LAST_LEAD / features["lead"], 1)
