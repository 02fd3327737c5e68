"""The scores of a backtest. Percentages are out of 100; other ratios are out of 1."""

from typing import Any

import numpy as np
import pandas as pd

_RELIABILITY_BINS = 10
_JUDGED = ["lead", "actual", "threshold", "probability", "warned"]


def score(forecasts: pd.DataFrame) -> dict[str, Any]:
    """Scores the rows that have an outcome: in all, and by lead, site and series."""
    rows = forecasts.dropna(subset="actual")
    figures = rows.loc[:, ["actual", "forecast", "low", "high", "baseline"]].to_numpy(float)
    scores = _errors(figures) | {"models": sorted(forecasts["model"].unique())}
    for column in ("lead", "site", "series"):
        parts = sorted(rows.groupby(column).indices.items())
        scores[f"by_{column}"] = {str(name): _errors(figures[part]) for name, part in parts}
    if "probability" in rows and len(judged := rows.loc[:, _JUDGED].dropna(subset=["threshold", "probability"])):
        scores["warnings"] = {str(lead): _warnings(part) for lead, part in judged.groupby("lead")}
        scores["reliability"] = _reliability(judged)
    return scores


def _errors(figures: np.ndarray) -> dict[str, Any]:
    actual, forecast, low, high, baseline = figures.T
    has_baseline = ~np.isnan(baseline)
    return {
        "count": len(actual),
        **_point_errors(forecast, actual),
        "coverage": _ratio(100 * ((low <= actual) & (actual <= high)).sum(), len(actual)),
        "baseline": _point_errors(baseline[has_baseline], actual[has_baseline]),
    }


def _point_errors(forecast: np.ndarray, actual: np.ndarray) -> dict[str, float | None]:
    error, is_positive = forecast - actual, actual > 0
    return {
        "wape": _ratio(100 * np.abs(error).sum(), actual.sum()),
        "mape": _ratio(100 * np.abs(error[is_positive] / actual[is_positive]).sum(), is_positive.sum()),
        "mae": _ratio(np.abs(error).sum(), len(error)),
        "rmse": _ratio(np.sqrt(np.square(error).sum()), np.sqrt(len(error))),
        "bias": _ratio(error.sum(), len(error)),
    }


def _warnings(rows: pd.DataFrame) -> dict[str, float | None]:
    is_over, is_warned = (rows["actual"] >= rows["threshold"]).to_numpy(), rows["warned"].to_numpy(bool)
    hit, missed, false = (int(n.sum()) for n in (is_over & is_warned, is_over & ~is_warned, ~is_over & is_warned))
    return {
        "hit": hit,
        "missed": missed,
        "false": false,
        "recall": _ratio(hit, hit + missed),
        "precision": _ratio(hit, hit + false),
        "f1": _ratio(2 * hit, 2 * hit + missed + false),
    }


def _reliability(rows: pd.DataFrame) -> list[dict[str, float | None]]:
    probability, is_over = rows["probability"].to_numpy(float), (rows["actual"] >= rows["threshold"]).to_numpy()
    bins = np.minimum(probability * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    counts, stated, observed = (np.bincount(bins, weights) for weights in (None, probability, is_over))
    return [
        {"count": int(count), "stated": _ratio(stated[place], count), "observed": _ratio(observed[place], count)}
        for place, count in enumerate(counts)
        if count
    ]


def _ratio(part: Any, whole: Any) -> float | None:
    return round(float(part) / float(whole), 4) if whole else None
