"""The names that features have in the `boosted` models of release 0.1, which serve for ever."""

_SPANS = {"hour": "1h", "hour_before": "previous_1h", "hours": "2h", "shift": "6h", "day": "24h"}
_SCOPES = {"own": "node", "all": "network", "peers": "peer"}
# No old name may ever be given to another feature, since a model does not say which names it was stored with.
_RENAMED = {
    **{f"{old}_{span}": f"{new}_bias_{_SPANS[span]}" for old, new in _SCOPES.items() for span in _SPANS},
    "error": "last_error",
    "carried": "autoregression",
    "upstream": "cross_regression",
    "swing": "day_type",
    "every_day": "shape_all_days",
    "like_days": "shape_similar_days",
    "same_weekday": "shape_same_weekday",
    "recent_days": "shape_recent_days",
    "like_nodes": "shape_similar_nodes",
    "next_hours": "shape_adjacent_hours",
    "median": "seven_day_median",
    "yesterday": "error_yesterday",
    "drift": "smoothed_error",
    "skew": "median_error",
    "clock": "hour",
    "clarity": "signal_to_noise",
    "peakiness": "relative_volume",
    "low": "low_error",
    "high": "high_error",
    "unrest": "volatility",
    "network_unrest": "network_volatility",
}


def current_name(stored: str) -> str:
    return _RENAMED.get(stored, stored)
