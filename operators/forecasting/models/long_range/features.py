"""The inputs by which a batch model corrects the long-range model."""

import numpy as np

from ...numerics.arrays import Columns, Ints
from .fit import Terms


def features_at(terms: Terms, origins: Ints, leads: Ints) -> Columns:
    """Pairs of a last known row and a lead, by nodes."""
    parts, targets = terms.parts, origins + leads
    gaps = terms.hindcasts.levels.gaps[:, origins]
    columns = {
        "lead": leads[:, None],
        "weekday": terms.days[targets, None] % 7,
        "week": parts.week[targets],
        "rhythms": parts.rhythms[targets],
        "season": parts.season[targets] / parts.season[origins],
        "holiday": parts.holiday[targets],
        "holiday_deviation": parts.holiday_deviation[targets],
        "noise": parts.day_noise[targets],
        **{f"gap_{at}": gap for at, gap in enumerate(gaps)},
    }
    return {name: np.broadcast_to(each, gaps.shape[1:]).astype(np.float32) for name, each in columns.items()}


def features_ahead(terms: Terms) -> Columns:
    """Of the coming days, with the count of past days."""
    past, leads = len(terms.hindcasts.actual), np.arange(1, terms.horizon + 1)
    return features_at(terms, np.full(len(leads), past - 1), leads) | {"past": np.array(past)}
