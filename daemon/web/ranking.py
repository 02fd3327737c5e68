"""Which warnings need action first."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from ...operators.core.warnings import LOAD_PEAK, LOAD_UNUSUAL, WarningResult, scored_kind, span_of

_LIKELY = 0.5
# The usual chance at which load is warned of. An alert below it is only being held open.
_FAIR = 0.4


def ranked(by_job: Mapping[str, Iterable[WarningResult]]) -> list[dict[str, Any]]:
    """Each with its `job` and its `rank`, and within a rank the soonest first."""
    found = [(_rank(warning), job, warning) for job, warnings in by_job.items() for warning in warnings]
    found.sort(key=lambda one: (one[0], span_of(one[2])[0], -one[2].probability))
    return [msgspec.to_builtins(warning) | {"job": job, "rank": rank} for rank, job, warning in found]


def _rank(warning: WarningResult) -> int:
    """Likely trouble with what the site has stated, such as a capacity or a plan, leads. Daily peaks come last."""
    kind, is_alert = scored_kind(warning), warning.severity == "alert"
    if kind == LOAD_PEAK:
        return 5
    is_stated = kind not in (LOAD_UNUSUAL, "complexity")
    if is_alert and warning.probability >= _FAIR:
        return 0 if is_stated and warning.probability >= _LIKELY else 1
    if is_stated and warning.probability >= _LIKELY:
        return 2
    return 3 if is_alert else 4
