"""Error measures, the same for live scores, backtests and challenges."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct, field

from .numerics.arrays import TINY, Floats, filled

# A job's first baseline is its forecasts' column `baseline`. Each other has a column of this and its name.
OTHER_BASELINE = "baseline:"
# Where an event or a route plan has moved a forecast, this column holds what it would have been. Elsewhere it is NaN.
WITHOUT_OVERRIDES = "without_overrides"
_RELIABILITY_BINS = 10
_DIGITS = 4


class ErrorSums(Struct):
    """Sums over scored forecasts, and counts of the warnings among them."""

    count: float = 0
    actual: float = 0
    error: float = 0
    signed_error: float = 0
    covered: float = 0
    baseline_error: float = 0
    hit: int = 0
    missed: int = 0
    false: int = 0
    other_baselines: dict[str, float] = field(default_factory=dict)
    # Of the forecasts that an override moved: how many, their error, and what it would have been.
    overridden: float = 0
    overridden_error: float = 0
    error_without_overrides: float = 0

    @property
    def best_baseline(self) -> str | None:
        """None for the first."""
        return min([None, *self.other_baselines], key=self.error_of)

    def error_of(self, baseline: str | None) -> float:
        return self.other_baselines.get(baseline or "", self.baseline_error)

    def followed_by(self, later: "ErrorSums", fade: float) -> "ErrorSums":
        """Exponentially weighted sums. The counts of warnings do not fade."""
        fading = ("count", "actual", "error", "signed_error", "covered", "baseline_error")
        fading += ("overridden", "overridden_error", "error_without_overrides")
        sums = {name: fade * getattr(self, name) + getattr(later, name) for name in fading}
        counts = {name: getattr(self, name) + getattr(later, name) for name in ("hit", "missed", "false")}
        others = {name: fade * self.error_of(name) + later.error_of(name) for name in later.other_baselines}
        return ErrorSums(**sums, **counts, other_baselines=others)

    def summary(self) -> dict[str, float | None]:
        """Ratios out of 1. The skill and the baseline's WAPE are those of the best baseline."""
        baseline, unmoved = self.error_of(self.best_baseline), self.error_without_overrides
        return {
            "mae": self.error / self.count,
            "wape": self.error / self.actual if self.actual else None,
            "bias": self.signed_error / self.count,
            "coverage": self.covered / self.count,
            "skill": 1 - self.error / baseline if baseline else None,
            "baseline_wape": baseline / self.actual if self.actual else None,
            "overridden": self.overridden,
            "override_mae": self.overridden_error / self.overridden if self.overridden else None,
            "mae_without_overrides": unmoved / self.overridden if self.overridden else None,
            "override_skill": 1 - self.overridden_error / unmoved if unmoved else None,
        }


def baseline_columns(columns: Iterable[str]) -> list[str]:
    return ["baseline", *(name for name in columns if name.startswith(OTHER_BASELINE))]


def error_sums(columns: Mapping[str, Any]) -> ErrorSums:
    """Over the rows that have an actual. Where a baseline has no answer, the one before it stands in."""
    is_known = ~np.isnan(np.asarray(columns["actual"], float))

    def known(name: str) -> Floats:
        return np.asarray(columns[name], float)[is_known] if name in columns else np.full(is_known.sum(), np.nan)

    actual, forecast = known("actual"), known("forecast")
    first, (_, *others) = filled(known("baseline"), forecast), baseline_columns(columns)
    is_over, is_warned = actual >= known("threshold"), known("warned") == 1
    unmoved = known(WITHOUT_OVERRIDES)
    is_moved = ~np.isnan(unmoved)
    return ErrorSums(
        count=len(actual),
        actual=float(actual.sum()),
        error=_absolute(forecast, actual),
        signed_error=float((forecast - actual).sum()),
        covered=int(((known("low") <= actual) & (actual <= known("high"))).sum()),
        baseline_error=_absolute(first, actual),
        hit=int((is_over & is_warned).sum()),
        missed=int((is_over & ~is_warned).sum()),
        false=int((~is_over & is_warned).sum()),
        other_baselines={
            name.removeprefix(OTHER_BASELINE): _absolute(filled(known(name), first), actual) for name in others
        },
        overridden=int(is_moved.sum()),
        overridden_error=_absolute(forecast[is_moved], actual[is_moved]),
        error_without_overrides=_absolute(unmoved[is_moved], actual[is_moved]),
    )


def wape(points: Floats, actuals: Floats) -> float:
    """The weighted absolute percentage error over what is known. No answer counts as a forecast of zero."""
    return 100 * float(np.nansum(np.abs(filled(points) - actuals))) / max(float(np.nansum(actuals)), TINY)


def with_best_baseline(rows: pd.DataFrame, first_name: str) -> pd.DataFrame:
    """A backtest's rows with one `baseline`, the one with the least absolute error, and its `baseline_name`."""
    own = rows.loc[~_is_group(rows)]
    best = error_sums({name: own[name] for name in ("actual", "forecast", *baseline_columns(rows))}).best_baseline
    baseline = rows["baseline"] if best is None else rows[OTHER_BASELINE + best].fillna(rows["baseline"])
    return rows.drop(columns=baseline_columns(rows)[1:]).assign(baseline=baseline, baseline_name=best or first_name)


def score(forecasts: pd.DataFrame) -> dict[str, Any]:
    """A backtest's scores: in all, and by lead, site and series. Percentages are out of 100.

    Groups of series are scored by themselves, under `groups`.
    """
    if (is_group := _is_group(forecasts)).any() and not is_group.all():
        return score(forecasts.loc[~is_group]) | {"groups": score(forecasts.loc[is_group])}
    rows = forecasts.dropna(subset="actual")
    figures = {name: rows[name].to_numpy(float) for name in ("actual", "forecast", "low", "high", "baseline")}
    scores: dict[str, Any] = _errors(figures) | {"models": sorted(forecasts["model"].unique())}
    scores["baseline"]["name"] = ", ".join(sorted(forecasts["baseline_name"].unique()))
    for column in ("lead", "site", "series"):
        parts = sorted(rows.groupby(column).indices.items())
        scores[f"by_{column}"] = {str(name): _errors(_taken(figures, part)) for name, part in parts}
    if "probability" in rows and len(judged := rows.dropna(subset=["threshold", "probability"])):
        columns = {name: judged[name].to_numpy(float) for name in ("actual", "threshold", "warned", "probability")}
        by_lead = sorted(judged.groupby("lead").indices.items())
        scores["warnings"] = {str(lead): _warnings(error_sums(_taken(columns, part))) for lead, part in by_lead}
        scores["reliability"] = _reliability(columns["probability"], columns["actual"] >= columns["threshold"])
    return scores


def _is_group(rows: pd.DataFrame) -> np.ndarray:
    return rows["is_group"].eq(True).to_numpy(bool) if "is_group" in rows else np.zeros(len(rows), bool)


def _taken(columns: Mapping[str, Floats], rows: Sequence[int] | np.ndarray) -> dict[str, Floats]:
    return {name: values[rows] for name, values in columns.items()}


def _errors(figures: Mapping[str, Floats]) -> dict[str, Any]:
    actual, baseline = figures["actual"], figures["baseline"]
    has_baseline = ~np.isnan(baseline)
    return {
        "count": len(actual),
        **_point_errors(figures["forecast"], actual),
        "coverage": _ratio(100 * ((figures["low"] <= actual) & (actual <= figures["high"])).sum(), len(actual)),
        "baseline": _point_errors(baseline[has_baseline], actual[has_baseline]),
    }


def _point_errors(forecast: Floats, actual: Floats) -> dict[str, float | None]:
    error, is_positive = forecast - actual, actual > 0
    return {
        "wape": _ratio(100 * np.abs(error).sum(), actual.sum()),
        "mape": _ratio(100 * np.abs(error[is_positive] / actual[is_positive]).sum(), is_positive.sum()),
        "mae": _ratio(np.abs(error).sum(), len(error)),
        "rmse": _ratio(np.sqrt(np.square(error).sum()), np.sqrt(len(error))),
        "bias": _ratio(error.sum(), len(error)),
    }


def _warnings(sums: ErrorSums) -> dict[str, float | None]:
    hit, missed, false = sums.hit, sums.missed, sums.false
    return {
        "hit": hit,
        "missed": missed,
        "false": false,
        "recall": _ratio(hit, hit + missed),
        "precision": _ratio(hit, hit + false),
        "f1": _ratio(2 * hit, 2 * hit + missed + false),
    }


def _reliability(probability: Floats, is_over: np.ndarray) -> list[dict[str, float | None]]:
    """The points of a reliability diagram: in bins of the stated chance, how often the event came."""
    bins = np.minimum(probability * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    counts, stated, observed = (np.bincount(bins, weights) for weights in (None, probability, is_over))
    return [
        {"count": int(count), "stated": _ratio(stated[place], count), "observed": _ratio(observed[place], count)}
        for place, count in enumerate(counts)
        if count
    ]


def _absolute(points: Floats, actual: Floats) -> float:
    return float(np.abs(points - actual).sum())


def _ratio(part: Any, whole: Any) -> float | None:
    return round(float(part) / float(whole), _DIGITS) if whole else None
