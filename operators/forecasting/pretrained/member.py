"""The pretrained model at one site and task: what has been asked of it, and what it has answered."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd

from ...core.settings import SiteSettings
from ...history.store import Store
from ..distribution import Forecast
from ..numerics.arrays import Floats, Ints, spread_evenly
from ..numerics.slicing import gathered, slices
from ..panel import DAYS, MONTHS, Panel
from ..registry import Task
from .choice import ALONE, COMBINED, SUPPLY
from .inputs import context_of, digest_of, event_factors, has_enough
from .request import HINDCAST_SERIES, Hindcaster, PretrainedForecast, PretrainedRequest

# At about a third of a CPU second each, more would keep a worker busy for much of an hour.
MOST_SERIES = 500
# The leads that the model gives in one pass.
_MOST_LEADS = 1024


class Contribution(NamedTuple):
    """The pretrained model's forecast of the first leads of some series, and its share of each lead."""

    name: str
    series: Ints
    forecast: Forecast
    weights: Floats

    def take(self, leads: Ints, series: Ints) -> "Contribution":
        """Those rows of those of the panel's series, as far as it has them."""
        leads = leads[np.logical_and.accumulate(leads < len(self.weights))]
        _, places, kept = np.intersect1d(series, self.series, return_indices=True)
        return Contribution(self.name, places, self.forecast.take(leads, kept), self.weights[leads])

    def label(self, own: str) -> str:
        return self.name if self.name == ALONE else f"{self.name}+{own}"


def split_settings(task: Task, settings: SiteSettings) -> tuple[SiteSettings, str | None]:
    """The settings by which the task's other models are chosen, and the pretrained name that was asked for.

    Among the challengers, either name means the combination, whose weights are the competition.
    """
    chosen, challengers = settings.models.get(task.name), settings.challengers.get(task.name, ())
    named = [name for name in (chosen, *challengers) if name in task.choices and name not in task.names]
    if not named:
        return settings, None
    task.check(named[0])
    models, own = dict(settings.models), dict(settings.challengers)
    if challengers:
        own[task.name] = tuple(name for name in challengers if name not in named)
    if chosen == COMBINED:
        del models[task.name]
    elif chosen == ALONE:
        models[task.name] = task.default
    asked = COMBINED if chosen is None else chosen if chosen in named else None
    return msgspec.structs.replace(settings, models=models, challengers=own), asked


class PretrainedMember:
    """`name` is None where nobody asked for it, and then it does nothing."""

    def __init__(self, task: Task, name: str | None, store: Store) -> None:
        self.name, self._task, self._store = name, task, store
        # What is needed and has no answer yet.
        self.requests: list[PretrainedRequest] = []
        self._hindcaster: Hindcaster | None = None
        if name is None:
            store.put("pretrained", None)

    def contribution(self, history: Panel, horizon: int) -> Contribution | None:
        """The stored forecast, while it was made from these very inputs. Otherwise this asks for one."""
        if self.name is None or SUPPLY.model is None:
            return None
        history = history.restated()
        series = _largest(history)
        if not len(series := series[has_enough(context_of(history, series))]):
            return None
        context, horizon = context_of(history, series), min(horizon, self._farthest(history))
        digest = digest_of(context, horizon, self.name, SUPPLY.model.artifact)
        if any(request.digest == digest for request in self.requests):
            return None
        self.requests = [request for request in self.requests if _are_apart(request.context.names, context.names)]
        for stored in self._stored():
            if (stored.origin, stored.digest) == (history.end, digest):
                columns = pd.Index(history.names).get_indexer(pd.Index(stored.names))
                factors = event_factors(history, horizon)[:, columns]
                forecast = stored.forecast().adjusted(factors, np.zeros(factors.shape))
                return Contribution(self.name, columns, forecast, np.array(stored.weights))
        sample = None if self.name == ALONE else history.of_series(series[spread_evenly(len(series), HINDCAST_SERIES)])
        self._hindcaster = self._hindcaster or Hindcaster(self._task.create(self._task.default))
        request = PretrainedRequest(digest, SUPPLY.model, context, horizon, sample, self._hindcaster)
        self.requests.append(request)
        return None

    def accept(self, forecast: PretrainedForecast) -> bool:
        """Stores it if it is still wanted, in place of any other of its series. Returns whether it was."""
        if all(request.digest != forecast.digest for request in self.requests):
            return False
        self.requests = [request for request in self.requests if request.digest != forecast.digest]
        self._store.write("pretrained", [*(s for s in self._stored() if _are_apart(s.names, forecast.names)), forecast])
        return True

    def _stored(self) -> list[PretrainedForecast]:
        return self._store.read("pretrained", list[PretrainedForecast], [])

    def _farthest(self, history: Panel) -> int:
        """Within a day's periods its context holds no earlier year, so in a combination it stops at a week."""
        is_blind = self.name == COMBINED and history.period not in (DAYS, MONTHS)
        return min(history.period.seasons[-1], _MOST_LEADS) if is_blind else _MOST_LEADS


def _largest(history: Panel) -> Ints:
    """By their last season, in the panel's order."""
    if (count := len(history.names)) <= MOST_SERIES:
        return np.arange(count)
    start = history.end - history.period.seasons[-1]
    sizes = gathered(
        lambda part: np.nansum(history.read(start, history.end, part), 0), slices(count, history.end - start)
    )
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_SERIES])


def _are_apart(names: Iterable[str], others: Iterable[str]) -> bool:
    return set(names).isdisjoint(others)
