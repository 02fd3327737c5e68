"""Our online model: project the work, turn work into measures, and correct by how the latest windows ran."""

import numpy as np

from ..measures import Floats
from ..past import Past
from ..results import MEASURES
from ..workload import Workload, smooth

# How many of the terms of `_terms` the quay depends on. The yard depends on all.
_QUAY_TERMS = 5
_TERM_SHRINKAGE = 3
_FADE = 0.998
_PULL_WITH_CALLS = 0.4
# For each correction: its weight before there is evidence, and how many windows of evidence that is worth.
_PRIOR_WEIGHT, _PRIOR_STRENGTH = np.array(
    [
        (0.0, 30),  # what the work did not explain in the last window,
        (0.5, 30),  # in the last hour or so,
        (0.2, 30),  # and in the last shift;
        (0.05, 90),  # the pull of the last window itself,
        (0.15, 90),  # of the last hour,
        (0.05, 90),  # and of the last day;
        (0.0, 100),  # the pull of what so many cranes usually bring,
        (0.0, 100),  # and of what arriving ones do;
        (0.0, 100),  # the time of day;
        (0.0, 300),  # and the projection's own bias.
    ]
).T


def workload_forecasts(past: Past, work: Workload, known: int) -> Floats:
    """By origin, lead and series, with weights learnt from the first `known` windows."""
    rows, seen = past.windows, past.series
    tasks = rows["tasks"][:, 0].astype(float)
    terms = _terms(np.sign(tasks), rows["cranes"][:, 0].astype(float), tasks, rows["landside"].astype(float))
    effects = _effects(terms[:known], seen[:known])
    projection = _terms(work.chance, work.cranes, work.tasks, work.landside) @ effects
    corrections = _corrections(past, work, projection, seen - terms @ effects)
    errors = np.where((past.targets < known)[..., None], past.outcomes(seen) - projection, np.nan)
    weights = _weights(corrections, errors.transpose(1, 2, 0) - _PRIOR_WEIGHT @ corrections)
    return projection + (weights[:, :, None] @ corrections)[:, :, 0].transpose(2, 0, 1)


def _terms(chance: Floats, cranes: Floats, tasks: Floats, landside: Floats) -> Floats:
    """Expected values of what the measures depend on, scaled alike. All are zero when nothing moves."""
    if_working = tasks / np.maximum(chance, 1e-6)

    def yard(quay: Floats) -> Floats:
        moves = quay + landside
        return np.stack([3 * np.sqrt(moves), 10 * quay / (moves + 3), 10 * moves / (moves + 3)], axis=-1)

    quay = [10 * chance, 3 * cranes, tasks / 2, 3 * chance * np.sqrt(if_working)]
    quay.append(10 * chance * if_working / (if_working + 8))
    mixed = chance[..., None] * yard(if_working) + (1 - chance[..., None]) * yard(np.zeros_like(tasks))
    return np.concatenate([np.stack([*quay, landside / 2, 3 * np.sqrt(landside)], axis=-1), mixed], axis=-1)


def _effects(terms: Floats, seen: Floats) -> Floats:
    """How each series has followed the work done in the same window."""
    weighted = terms.T * _FADE ** np.arange(len(terms))[::-1]
    gram, moments = weighted @ terms + _TERM_SHRINKAGE * np.eye(terms.shape[1]), weighted @ seen
    effects = np.linalg.solve(gram, moments)
    quay, used = slice(len(MEASURES)), slice(_QUAY_TERMS)
    effects[:, quay] = 0
    effects[used, quay] = np.linalg.solve(gram[used, used], moments[used, quay])
    return effects


def _corrections(past: Past, work: Workload, projection: Floats, unexplained: Floats) -> Floats:
    """By lead, series, correction and origin, which is the order that the regression reads fastest."""
    seen = past.series
    was_busy = np.repeat(past.windows["cranes"] > 0, len(MEASURES), axis=1).astype(float)
    will_be_busy = np.repeat(work.busy, len(MEASURES), axis=-1)
    misses = [unexplained, *(smooth(unexplained, rate) / (smooth(was_busy, rate) + 0.05) for rate in (0.25, 0.04))]
    levels = [seen, smooth(seen, 0.3), smooth(seen, 0.02)]
    # Where the ships' moves are counted, the projection knows better than the latest levels do.
    pull = np.where(work.is_counted, _PULL_WITH_CALLS, 1)[:, None, None]
    corrections = [miss[:, None] * will_be_busy for miss in misses]
    corrections += [pull * (level[:, None] - projection) for level in levels]
    per_crane = (smooth(seen, 0.02) / (smooth(past.windows["cranes"][:, 0], 0.02)[:, None] + 0.5))[:, None]
    arriving = work.cranes - work.working.total(work.working.cranes, len(past))
    corrections += [per_crane * work.cranes[..., None] - projection, per_crane * arriving[..., None]]
    corrections += [(work.rhythm - 1)[..., None] * projection, projection]
    stacked = np.empty((*projection.shape[1:], len(corrections), len(past)))
    return np.stack([each.transpose(1, 2, 0) for each in corrections], axis=2, out=stacked)


def _weights(corrections: Floats, errors: Floats) -> Floats:
    """Ridge regression towards the prior, for each lead and series. Neighbouring leads share evidence."""
    is_known, errors = np.isfinite(errors), np.nan_to_num(errors)
    noise = np.sqrt(np.square(errors).sum(axis=2) / np.maximum(is_known.sum(axis=2), 1))[..., None] + 1e-3
    inputs = corrections * (is_known / noise)[:, :, None]
    gram, moments = inputs @ inputs.swapaxes(2, 3), inputs @ (errors / noise)[..., None]
    leads = np.arange(len(errors))
    sharing = 0.5 ** np.abs(leads[:, None] - leads) + np.eye(len(leads))
    sharing /= sharing.sum(axis=1, keepdims=True)
    gram, moments = np.tensordot(sharing, gram, 1), np.tensordot(sharing, moments, 1)
    return _PRIOR_WEIGHT + np.linalg.solve(gram + np.diag(_PRIOR_STRENGTH), moments)[..., 0]
