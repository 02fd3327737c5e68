"""The worker's HTTP server. Probes and scrapes answer from memory, so that no backlog delays them."""

import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import Protocol

from ...operators.records.kinds import ALL_SITES
from ...state.connection import REDIS_ERRORS, Client
from ...state.format import StateError
from ...state.reading import StoredState
from ..settings import Settings
from . import catalogue
from .api import ApiError
from .routes import listening
from .samples import Sample
from .scrape import scrape
from .status import SiteStatus, stored_json
from .statuses import Statuses

log = logging.getLogger(__name__)


class Served(Protocol):
    settings: Settings

    @property
    def redis(self) -> Client | None: ...

    def unready(self) -> list[str]: ...

    def statuses(self) -> Iterator[Statuses]: ...

    def lags(self) -> dict[int, int]: ...


@asynccontextmanager
async def serve_worker(worker: Served) -> AsyncIterator[None]:
    settings = worker.settings
    async with listening(_Replica(worker), settings.host, [settings.port], settings.token_file) as port:
        log.info("The status page, the API and the metrics are on %s, port %d", settings.host, port)
        yield


class _Replica:
    """Exports only the sites that it owns, and answers for the others from what their owners stored."""

    mode = "live"
    player = None

    def __init__(self, worker: Served) -> None:
        self._worker = worker

    def site_names(self) -> list[str]:
        with self._stored() as state:
            return [name for name in state.site_names() if name != ALL_SITES]

    def status_json(self, site: str) -> bytes | None:
        if status := self._own(site):
            return status.json
        with self._stored() as state:
            return stored_json(state.holding(site).status(site))

    def detail(self, site: str, name: str) -> bytes | None:
        if status := self._own(site):
            return status.details.get(name)
        with self._stored() as state:
            return state.holding(site).detail(site, name)

    def is_attended(self, site: str) -> bool:
        if self._own(site):
            return True
        with self._stored() as state:
            return state.holding(site).is_attended()

    def now(self, site: str) -> float:
        return time.time()

    def metrics(self, is_ready: bool) -> bytes:
        owned, now = list(self._worker.statuses()), time.time()
        lags = self._worker.lags().items()
        own: list[Sample] = [(catalogue.PARTITION_LAG, (str(number),), lag) for number, lag in lags]
        own.append((catalogue.READY, (), is_ready))
        sites = [(status, now) for statuses in owned for status in statuses.sites.values()]
        return scrape(sites, own, self._worker.settings.max_series)

    def unready(self) -> list[str]:
        return self._worker.unready()

    def _own(self, site: str) -> SiteStatus | None:
        return next(filter(None, (statuses.sites.get(site) for statuses in self._worker.statuses())), None)

    @contextmanager
    def _stored(self) -> Iterator[StoredState]:
        if (client := self._worker.redis) is None:
            raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, "the worker is still waiting for Kafka or Redis")
        try:
            yield StoredState(client, self._worker.settings.group)
        except REDIS_ERRORS:
            raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, "Redis does not answer") from None
        except StateError as error:
            raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
