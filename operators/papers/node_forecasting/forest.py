"""The node-forecasting paper's random forest, on its temporal, structural, route-change and similar-node inputs.

The paper forecasts one hour. Here the lead is one more input, so the same forest serves all leads.
"""

import numpy as np

from ...forecasting.base import Artifact, ForecasterError
from ...forecasting.models.seasonal_profile.features import HourlyFeatures
from ...forecasting.models.seasonal_profile.forecaster import ProfileForecaster
from ...forecasting.models.seasonal_profile.hindcasts import inputs_of, training_rows
from ...forecasting.models.seasonal_profile.spans import HOURLY
from ...forecasting.numerics.arrays import Columns, Floats, Ints, filled, spread_evenly
from ...forecasting.numerics.trees import apply_trees, feature_names, fit_trees
from ...forecasting.panel import HOURS, Panel
from ...forecasting.volume_panel import VolumePanel, weekday
from .similarity import closest_nodes

# The hours that a row looks back over, as in the paper.
WINDOW = 24
# Set by hand, to bound the time and the memory of a fit.
_TREES, _MOST_ROWS, _CANDIDATES = 200, 60_000, 200
_PARAMETERS = {
    "boosting": "rf",
    "objective": "l2",
    "num_leaves": 255,
    "min_data_in_leaf": 10,
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.5,
}
_TOPOLOGY = (
    *("in_degree", "out_degree", "neighbours", "inbound", "outbound"),
    *("upstream_strength", "downstream_strength", "inbound_share"),
    *("routes_added", "routes_removed", "is_touched", "change_rate", "damage", "pressure"),
)


def temporal_inputs(hours: Floats, rows: Ints, leads: Ints, targets: Ints) -> Columns:
    """From the day before each of `rows`, for the target slots. Unknown hours take the mean of that day."""
    window = np.stack([hours[rows - lag] for lag in range(1, WINDOW + 1)])
    is_unknown = np.isnan(window)
    window = filled(window, filled(window).sum(axis=0) / np.maximum((~is_unknown).sum(axis=0), 1))
    angle = targets[:, None] % 24 * np.pi / 12
    return {
        **{f"lag_{lag}": values for lag, values in enumerate(window, 1)},
        **{f"mean_{count}": window[:count].mean(axis=0) for count in (3, 6, 12, 24)},
        "same_hour": window[-leads % 24, np.arange(len(rows))],
        "deviation": window.std(axis=0),
        "step": window[0] - window[1],
        "is_unknown": is_unknown[0],
        "unknown_hours": is_unknown.sum(axis=0),
        "hour": targets[:, None] % 24,
        "hour_sin": np.sin(angle),
        "hour_cos": np.cos(angle),
        "weekday": weekday(targets[:, None] // 24),
        "lead": np.minimum(leads[:, None], HOURLY.near),
    }


def reference_inputs(temporal: Columns, references: Ints) -> Columns:
    """The reference node's latest and coming hours, brought to each node's own size."""
    size = (temporal["mean_24"] + 1) / (temporal["mean_24"][:, references] + 1)
    return {f"reference_{name}": temporal[name][:, references] * size for name in ("lag_1", "mean_3", "same_hour")}


class NodeForest(ProfileForecaster):
    """A random forest (Breiman, 2001) over all nodes. It takes the profile only to compare nodes and to calibrate."""

    periods = ("hour",)

    def fit(self, history: Panel, threads: int) -> Artifact:
        if history.period != HOURS:
            raise ForecasterError("The paper's forest forecasts only by the hour")
        rows = training_rows(VolumePanel.of(history, history.covariates), _inputs)
        # The first lead is the paper's task, so its rows are the likeliest to be kept.
        draws = np.random.default_rng(0).random(len(rows["lead"])) * np.where(rows["lead"] == 1, 0.25, 1)
        chosen, actual = np.sort(np.argsort(draws)[:_MOST_ROWS]), rows.pop("actual")
        inputs = inputs_of(rows, list(rows), actual.shape, chosen)
        return {"trees": fit_trees(inputs, actual[chosen], _TREES, threads, _PARAMETERS, names=list(rows))}

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        inputs = inputs_of(_inputs(features), feature_names(artifact["trees"]), features.base.shape)
        return np.maximum(apply_trees(artifact["trees"], inputs), 0).reshape(features.base.shape)


def _inputs(features: HourlyFeatures) -> Columns:
    fit, profile = features.fit, features.fit.profile
    rows = features.origins - fit.midnight + HOURLY.recent
    temporal = temporal_inputs(features.recent, rows, features.leads, features.targets)
    topology = {name: profile.covariates.topology.get(name, np.zeros(profile.nodes)) for name in _TOPOLOGY}
    rich = np.flatnonzero(profile.days_seen >= np.median(profile.days_seen))
    week = profile.week.reshape(-1, profile.nodes)
    references, scores = closest_nodes(week, topology, rich[spread_evenly(len(rich), _CANDIDATES)])
    return temporal | topology | scores | reference_inputs(temporal, references)
