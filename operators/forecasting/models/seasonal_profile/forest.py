"""The node-forecasting paper's random forest, on its temporal, structural, route-change and similar-node inputs.

The paper forecasts one hour. Here the lead is one more input, so the same forest serves all leads.
"""

from collections.abc import Iterable

import numpy as np

from ...numerics.arrays import Columns, Floats, Ints, filled, spread_evenly
from .hindcasts import Case, rows_of
from .past import weekday
from .signals import REACH, Signals
from .similarity import closest_nodes
from .state import MEMORY
from .trees import Trees, train_trees

WINDOW = 24
_TREES, _MOST_ROWS, _CANDIDATES = 200, 60_000, 200
_OPTIONS = {
    "boosting": "rf",
    "objective": "l2",
    "num_leaves": 255,
    "min_data_in_leaf": 10,
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.5,
}
_LAYOUT = (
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
        "lead": np.minimum(leads[:, None], REACH),
    }


def reference_inputs(temporal: Columns, references: Ints) -> Columns:
    """The reference node's latest and coming hours, brought to each node's own size."""
    size = (temporal["mean_24"] + 1) / (temporal["mean_24"][:, references] + 1)
    return {f"reference_{name}": temporal[name][:, references] * size for name in ("lag_1", "mean_3", "same_hour")}


class Forest:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self._trees = Trees(parts["trees"])

    def predict(self, signals: Signals) -> Floats:
        return np.maximum(self._trees.predict(_inputs(signals), slice(None), signals.base.shape), 0)


def fit_forest(cases: Iterable[Case], threads: int) -> dict[str, bytes]:
    rows = rows_of(cases, _inputs)
    # The first lead is the paper's task, so its rows are the likeliest to be kept.
    luck = np.random.default_rng(0).random(len(rows["lead"])) * np.where(rows["lead"] == 1, 0.25, 1)
    chosen = np.sort(np.argsort(luck)[:_MOST_ROWS])
    actual = rows.pop("actual")[chosen]
    columns = {name: values[chosen] for name, values in rows.items()}
    return {"trees": train_trees(columns, actual, np.ones(len(actual)), _OPTIONS, _TREES, threads)}


def _inputs(signals: Signals) -> Columns:
    today, profile = signals.today, signals.today.profile
    rows = signals.origins - today.midnight + MEMORY
    temporal = temporal_inputs(signals.recent, rows, signals.leads, signals.targets)
    layout = {name: profile.agenda.layout.get(name, np.zeros(profile.nodes)) for name in _LAYOUT}
    rich = np.flatnonzero(profile.days_seen >= np.median(profile.days_seen))
    week = profile.week.reshape(-1, profile.nodes)
    references, scores = closest_nodes(week, layout, rich[spread_evenly(len(rich), _CANDIDATES)])
    return temporal | layout | scores | reference_inputs(temporal, references)
