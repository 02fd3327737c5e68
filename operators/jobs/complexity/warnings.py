"""The warning that `high` is likely, with the coming windows that have room for some of the work."""

from collections.abc import Callable

import msgspec
import numpy as np

from ...core.job import Context
from ...core.periods import HOUR, WINDOW
from ...core.results import result_key
from ...core.warnings import WarningResult
from .advice import Advice
from .results import ComplexityResult

# An open warning stands until the chance is this much of what raised it.
_HOLD = 0.75


def warn(
    context: Context,
    newest: ComplexityResult,
    origin: int,
    unusual_nodes: float,
    advise: Callable[[ComplexityResult, slice], Advice],
) -> WarningResult | None:
    """Covers the first run of windows in which `high` is likely. Many days have some, so few are alerts."""
    coming, text = newest.forecast, context.calendar.text
    known = next((warning for warning in context.warnings.open().values() if warning.subject == newest.network), None)
    likely = context.settings.complexity.warning_probability
    chances = np.array([window.probabilities["high"] for window in coming])
    is_high = chances >= likely * (_HOLD if known else 1)
    if not is_high.any():
        return None
    first = int(is_high.argmax())
    end = first + int(np.append(is_high[first:], False).argmin())
    peak = max(window.nodes.forecast for window in coming[first:end])
    advice = advise(newest, slice(first, end))

    why = [f"The {newest.network} is likely to be hard to run, with up to {peak:.0f} machines at work."]
    if newest.provisional:
        why.append("The class is provisional: the site has too little history to have learnt its own.")
    why += newest.drivers
    for noun, busiest in (("cranes", newest.busiest_cranes), ("blocks", newest.busiest_blocks)):
        if busiest:
            why.append(f"Busiest {noun} now: {', '.join(busy.name for busy in busiest)}.")
    why.append(advice.sentence)
    return WarningResult(
        site=context.site,
        key=known.key if known else result_key(context.site, "complexity", newest.network, coming[first].time),
        kind="complexity",
        subject=newest.network,
        severity="alert" if peak > unusual_nodes and not newest.provisional else "notice",
        start=coming[first].time,
        end=text(origin + end * WINDOW),
        lead_hours=round(first * WINDOW / HOUR, 2),
        threshold=None,
        probability=float(chances[first:end].max()),
        expected_peak=peak,
        why=why,
        valid_until=text(origin + max(end, 2) * WINDOW + context.settings.grace_seconds),
        details={
            "room": [{"time": w.time, "class": w.class_name, "nodes": w.nodes.forecast} for w in advice.room],
            "transfers": msgspec.to_builtins(advice.transfers),
            "busiest_cranes": [busy.name for busy in newest.busiest_cranes],
            "busiest_blocks": [busy.name for busy in newest.busiest_blocks],
        },
    )
