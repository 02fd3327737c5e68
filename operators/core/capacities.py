"""The capacities that a site has stated."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..forecasting.numerics.arrays import Floats
from .job import Context
from .periods import ALL_TIME, HOUR, Seconds


def read_capacities(context: Context, names: Sequence[str], edges: Seconds) -> Floats:
    """For the periods between the edges, by nodes, and NaN where none is stated. They are stated by the hour."""
    capacities = np.full((len(edges) - 1, len(names)), np.nan)
    if not context.facts["capacities"]:
        return capacities
    rows = context.facts["capacities"].read()
    starts = rows["valid_from"].fill_null(ALL_TIME.first).to_numpy()
    columns = pd.Index(names).get_indexer(pd.Index(rows["node"].to_numpy()))
    stated, order = rows["capacity"].to_numpy(), np.argsort(starts, kind="stable")
    order = order[columns[order] >= 0]
    firsts = np.searchsorted(edges[1:], starts[order], "right")
    for first in np.unique(firsts):
        chosen = order[firsts == first]
        capacities[first:, columns[chosen]] = stated[chosen]
    hours = np.diff(edges)[:, None] / HOUR
    return capacities if (hours == 1).all() else (capacities * hours).round(6)
