"""How much volume a change of plan moves between nodes, and how sure that is."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ....forecasting.numerics.arrays import TINY, Flags, Floats, share
from .graph import Routes
from .plans import Plan

# The candidates, with their prior weights. First, the share of receivers' volume that comes by no route.
_OWN_SHARES = {0.0: 6, 0.05: 0.5, 0.1: 0.5, 0.15: 0.5, 0.2: 0.75, 0.3: 1, 0.4: 1, 0.5: 1, 0.6: 1, 0.75: 1.5, 0.9: 1.5}
# Then the weight of arrivals against departures: 1 counts arrivals alone, and 0 departures, as a metro's gates do.
_INBOUND_WEIGHTS = {0.0: 1, 0.1: 0.5, 0.3: 0.5, 0.5: 3, 0.7: 0.5, 1.0: 2}
# Last, whether a parcel that passes through counts once or twice.
_PASSES = {1: 2, 2: 1}
_OWN, _INBOUND, _COUNTED = np.array(list(product(_OWN_SHARES, _INBOUND_WEIGHTS, _PASSES))).T[..., None]
_PRIOR = np.prod(list(product(_OWN_SHARES.values(), _INBOUND_WEIGHTS.values(), _PASSES.values())), axis=1)
# Stated volumes may be by day, by hour or by week. The first row makes them daily, and the second is how usual.
_STATED_UNITS, _UNIT_ODDS = np.array([[1, 24, 1 / 7], [1, 0.2, 0.05]])
# Two rates match within about this share. Prior odds favour a match by these: with a stated unit, and with senders.
_MATCH, _STATED_ODDS, _SENDER_ODDS = 0.05, 200, 50
# Nodes' misfits are not independent, so they count as at most this many.
_MOST_EVIDENCE = 20
# No fit is taken to be closer than this, in logarithms. A sender's routes are half believed at the second misfit.
_LEAST_MISFIT, _HALF_BELIEVED = 0.03, 0.4
# Nodes' own volumes differ by at least this share, so a close fit that rests on them is luck.
_OWN_SPREAD = 0.2
# An origin that states no volumes is taken to split evenly, which misses a route by about this share.
_EVEN_SPLIT_ERROR = 0.2
# A plan whose volumes are all this many times the last one's, or as much less, has changed its unit.
_UNIT_CHANGE = 3


class Transfer(NamedTuple):
    """By node, in volume a day."""

    change: Floats
    # The standard deviation of the change, if the plan is followed exactly.
    deviation: Floats
    # The root of the sum of squares of the changes on the node's routes, which may cancel in `change`.
    churn: Floats


def transfer_of(plan: Plan, means: Floats) -> Transfer:
    """Bayesian model averaging over the ways in which daily `means` may follow from the routes' weights.

    Each candidate says: volume = rate * (inbound and outbound weight, mixed) + own volume. It is fitted in
    logarithms to the nodes that receive. Under each, what leaves one node arrives at the others. The nodes
    are those of `plan.change`.
    """
    nothing = Transfer(*np.zeros((3, len(means))))
    if not plan.before or not plan.graph:
        return nothing
    unit, (routes, _, _, old, new, is_stated) = plan.before.unit, plan.change
    if not unit:
        old, new = np.array([old, new]) * _sizes(routes, old, means)[routes.origins]
    before, after = routes.flows(old), routes.flows(new)
    is_receiver, is_sender = (means > 0) & (before[0] > 0), (means > 0) & (before[0] == 0) & (before[1] > 0)
    sender_rates = np.log(means[is_sender] / before[1, is_sender])
    if not is_receiver.any() and not is_sender.any():
        return nothing

    # With no receiver to go by, the senders tell the rate.
    is_fitted = is_receiver if is_receiver.any() else is_sender
    starting = np.maximum(before[1] - before[0], 0)
    load = _load(before, starting)
    size = load[:, is_fitted].mean(axis=1, keepdims=True)
    own = _OWN / (1 - _OWN) * size
    residuals = np.log(means[is_fitted] / np.maximum(load[:, is_fitted] + own, TINY))
    rate, misfit = np.exp(residuals.mean(axis=1, keepdims=True)), residuals.std(axis=1, keepdims=True)
    inbound_rate = np.log(np.maximum(rate * _INBOUND, TINY))
    matches = _match(inbound_rate - np.log(_STATED_UNITS * (unit or 1))) * bool(unit)
    sender_match = _match(inbound_rate[:, 0] - np.median(sender_rates)) * (_OWN[:, 0] == 0) if is_sender.any() else 0
    odds = _PRIOR * (size[:, 0] > 0) * (1 + _STATED_ODDS * matches @ _UNIT_ODDS + _SENDER_ODDS * sender_match)
    odds *= np.hypot(misfit, _LEAST_MISFIT + _OWN_SPREAD * _OWN)[:, 0] ** -min(is_fitted.sum() - 1.0, _MOST_EVIDENCE)
    odds /= odds.sum()

    growth = plan.graph.unit / unit if unit and plan.graph.unit else 1
    if 1 / _UNIT_CHANGE < growth < _UNIT_CHANGE and odds @ matches.max(axis=1) > 0.5:
        after = after * growth
    still_starting = np.where(is_stated, np.maximum(after[1] - after[0], 0), starting)
    modelled = rate * (_load(after, still_starting) - load)
    # A node loses in proportion to what it really has.
    scale = np.where(modelled < 0, share(means, rate * (load + own)), 1)
    changes = modelled * scale
    changes[:, is_sender] = 0
    changes = _balanced(changes, np.where(is_sender, 0, modelled))
    arriving = rate * _INBOUND
    churn = np.sqrt(routes.inbound(np.square(new - old))) * arriving * np.where(is_sender, 1, scale)
    # A node that loses all its routes loses what they brought, however wrong their weights were.
    unsure = churn * np.sqrt(np.minimum(share(after[0], before[0], 1.0), 1))
    # The rate and the own share were fitted, which takes two degrees of freedom.
    unsure *= np.hypot(
        misfit * np.sqrt(is_fitted.sum() / max(is_fitted.sum() - 2, 1)), 0 if unit else _EVEN_SPLIT_ERROR
    )
    changes[:, is_sender] = arriving * after[0, is_sender]
    # A loss lies between nothing and all, so it varies no more than a beta distribution with a flat density does.
    lost = np.clip(-changes, 0, means)
    unsure = np.where(changes < 0, np.minimum(unsure, np.sqrt(lost * (means - lost) / 3)), unsure)
    change = odds @ changes
    variance = odds @ (np.square(changes - change) + np.square(unsure))

    if is_sender.any():
        apart = min(abs(np.median(sender_rates) - odds @ inbound_rate[:, 0]), _HALF_BELIEVED)
        belief = 1 / (1 + ((sender_rates.var() + apart**2 / len(sender_rates)) / _HALF_BELIEVED**2) ** 2)
        sent = means[is_sender] * (_own_sending(after, starting, is_stated)[is_sender] / before[1, is_sender] - 1)
        change[is_sender] += belief * sent
        variance[is_sender] += belief * (1 - belief) * np.square(sent)
    # Whatever a plan states, it is not believed to more than double the network's volume.
    believed = min(share(means.sum(), change.sum(), 1.0), 1)
    return Transfer(np.where(change > 0, believed, 1) * change, believed * np.sqrt(variance), believed * odds @ churn)


def _load(weights: Floats, starting: Floats) -> Floats:
    """Candidates by nodes. `starting` is the outbound weight that did not come in."""
    return _INBOUND * weights[0] + (1 - _INBOUND) * np.where(_COUNTED == 1, starting, weights[1])


def _own_sending(after: Floats, starting: Floats, is_stated: Flags) -> Floats:
    return np.where(is_stated | (after[0] == 0), np.maximum(after[1] - after[0], 0), starting)


def _match(log_ratios: Floats) -> Floats:
    return np.exp(-0.5 * np.square(log_ratios / _MATCH))


def _balanced(changes: Floats, modelled: Floats) -> Floats:
    """Gains that come from other nodes' losses are scaled as those losses were."""
    lost, modelled_loss, gained = (
        np.maximum(each, 0).sum(axis=1, keepdims=True) for each in (-changes, -modelled, modelled)
    )
    moved = np.minimum(share(modelled_loss, gained), 1)
    return np.where(changes > 0, changes * (1 + moved * (share(lost, modelled_loss, 1.0) - 1)), changes)


def _sizes(routes: Routes, weights: Floats, means: Floats) -> Floats:
    """Where no volume was ever stated, the routes of a node that only sends are weighted by that node's volume."""
    inbound, outbound = routes.flows(weights)
    is_sender = (means > 0) & (inbound == 0) & (outbound > 0)
    return np.where(is_sender, share(means, outbound) * share(outbound[is_sender].sum(), means[is_sender].sum()), 1)
