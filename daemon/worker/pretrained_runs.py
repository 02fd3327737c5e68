"""Has the pretrained model answer a site's requests, on a thread that no step waits for."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

from ...operators.core.runner import Runner
from ...operators.core.site import Site
from ...operators.forecasting.pretrained.request import PretrainedForecast

log = logging.getLogger(__name__)

# One request at a time across the worker, in the order in which sites asked.
_THREAD = ThreadPoolExecutor(1, "pretrained")
# After a failure, such as a hub that cannot be reached, a site waits this long to ask again.
_RETRY_SECONDS = 600


class PretrainedRuns:
    """A site has one request under way at most. Use it only from whichever thread drives the site."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._running: tuple[Runner, Future[PretrainedForecast]] | None = None
        self._retry_at = 0.0

    def is_due(self, now: float) -> bool:
        if self._running:
            return self._running[1].done()
        return now >= self._retry_at and bool(self._site.pretrained_requests())

    def take_answer(self, now: float) -> None:
        """The site stores it only if its inputs are still the site's."""
        if self._running and self._running[1].done():
            (runner, future), self._running = self._running, None
            if error := future.exception():
                log.warning("Chronos-2 gave site %r no forecast, so its other models serve: %s", self._site.name, error)
                self._retry_at = now + _RETRY_SECONDS
            else:
                runner.accept_pretrained(future.result())

    def ask(self, now: float) -> None:
        if not self._running and self.is_due(now):
            runner, request = self._site.pretrained_requests()[0]
            self._running = runner, _THREAD.submit(request.run)
