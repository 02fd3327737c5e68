"""What the pretrained model is shown of a panel."""

from dataclasses import replace
from hashlib import blake2b

import numpy as np

from ..covariates import Covariates
from ..numerics.arrays import Flags, Floats, Ints, quantile
from ..panel import MONTHS, ArraySource, Panel

# In periods. Its cost grows in step with this, which holds twelve weeks of hours and five years of days.
CONTEXT = 2048
# Each costs as much as a series.
_MOST_COVARIATES = 16


def context_of(history: Panel, series: Ints, length: int = CONTEXT) -> Panel:
    """A plain snapshot of the last periods of those series.

    Periods under an event are unknown, or a closure would be taken for the new level.
    """
    start, covariates = max(history.start, history.end - length), history.covariates.of_nodes(series)
    values = history.read(start, history.end, series).astype(np.float32)
    if len(values) and len(covariates.events):
        values[covariates.events.are_on(np.arange(start, history.end), len(series))] = np.nan
    return Panel(
        period=history.period,
        names=[str(history.names[at]) for at in series.tolist()],
        start=start,
        end=history.end,
        source=ArraySource(start, values),
        calendar=history.calendar,
        covariates=covariates,
    )


def has_enough(context: Panel) -> Flags:
    """For each series, whether it has a season's worth of known periods."""
    return np.isfinite(context.values).sum(axis=0) >= context.period.seasons[0]


def since_first_known(context: Panel) -> Panel:
    """Leading gaps would cost as much as data."""
    return replace(context, start=context.start + int(np.isfinite(context.values).any(axis=1).argmax()))


def covariate_columns(context: Panel, future: Covariates, horizon: int) -> dict[str, Floats]:
    """From the context's start to the horizon's end, as known at the origin: periods by 1, or by series.

    One that has never changed says nothing, and is left out.
    """
    if context.period == MONTHS:
        return {}
    start, origin, end = context.start, context.end, context.end + horizon
    columns = {f"covariate:{name}": values for name, values in sorted(future.known(start, end, origin).items())}
    if holidays := list(future.holidays):
        columns = {"holiday": np.isin(np.arange(start, end) // context.period.per_day, holidays)[:, None]} | columns
    columns = {name: values.astype(np.float32) for name, values in columns.items()}
    varying = [
        (name, values)
        for name, values in columns.items()
        if (quantile(values[: origin - start], 0) < quantile(values[: origin - start], 1)).any()
    ]
    return dict(varying[:_MOST_COVARIATES])


def event_factors(history: Panel, horizon: int) -> Floats:
    """Leads by series: the stated factors, which hold for any model.

    It is NaN under other events. What those bring is learnt, or met exactly, by the own model alone.
    """
    events, overrides = history.covariates.events, history.covariates.overrides
    slots, count, factors = history.end + np.arange(horizon), len(history.names), overrides.events.factor.copy()
    factors[[*overrides.volumes, *(at for each in overrides.transfers for at in (each.receiver, *each.sources))]] = (
        np.nan
    )
    return np.where(events.are_on(slots, count), np.nan, overrides.factors(slots, count, factors))


def digest_of(context: Panel, horizon: int, *more: object) -> bytes:
    """Equal where the model would be shown the same."""
    columns = covariate_columns(context, context.covariates, horizon)
    digest = blake2b(context.digest() + repr((context.period.name, horizon, [*columns], more)).encode(), digest_size=16)
    for values in columns.values():
        digest.update(values.tobytes())
    return digest.digest()
