"""The status page for sites that a command drives itself, each at its own clock: `demo` and `replay --serve`."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Literal

from ...operators.core.periods import Calendar
from ...operators.core.site import Site
from ..settings import Settings
from . import catalogue
from .held import HeldSites
from .routes import listening
from .scrape import scrape
from .status_builder import StatusBuilder

Mode = Literal["simulated", "replay"]

_PAUSE_SECONDS = 0.5
_HELD_SECONDS = 0.05
_OTHER_PORTS = 9


class LocalPage(HeldSites):
    def __init__(self, mode: Mode, max_series: int) -> None:
        super().__init__(mode)
        self.url, self._max_series = "", max_series
        self._builders: dict[str, StatusBuilder] = {}
        self._next_build = 0.0
        self._skipped: tuple[Site, float] | None = None

    def show(self, site: Site, now: float, is_last: bool = True) -> None:
        """Call it from the site's thread after `publish`. Of steps that are not the last, most are skipped."""
        self._skipped = None if is_last else (site, now)
        if not is_last and time.monotonic() < self._next_build:
            return
        if site.name not in self._builders or self._builders[site.name].site is not site:
            # A replay is done with a site once it turns to the next, and should not keep its history.
            self._builders = {} if self.mode == "replay" else self._builders
            self._builders[site.name] = StatusBuilder(site)
        self.hold(self._builders[site.name].build(), now)
        self._next_build = time.monotonic() + _PAUSE_SECONDS

    def wait_for_turn(self, step: int, calendar: Calendar) -> None:
        """Before each step of a replay. Where that is held, the page shows the step before."""
        while not self.player.take_turn(step, calendar):
            if self._skipped:
                self.show(*self._skipped)
            time.sleep(_HELD_SECONDS)

    def wait(self) -> None:
        """Serves until Ctrl-C or SIGTERM."""
        self.player.end()
        with until_interrupted():
            print(f"The status page stays at {self.url} until Ctrl-C.", file=sys.stderr, flush=True)
            while True:
                time.sleep(_PAUSE_SECONDS)

    def metrics(self, is_ready: bool) -> bytes:
        return scrape(self.shown.values(), [(catalogue.READY, (), is_ready)], self._max_series)


@contextmanager
def serve_sites(
    settings: Settings, host: str | None = None, port: int | None = None, mode: Mode = "replay"
) -> Iterator[LocalPage]:
    """Serves from a thread of its own. Unless a port is asked for, another will do when the usual one is taken."""
    host, usual = host or settings.host, settings.port
    ports = [*range(usual, min(usual + _OTHER_PORTS, 65535) + 1), 0] if port is None else [port]
    page, stack, loop = LocalPage(mode, settings.max_series), AsyncExitStack(), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="status-page", daemon=True)
    thread.start()
    try:
        opening = stack.enter_async_context(listening(page, host, ports, settings.token_file))
        bound = asyncio.run_coroutine_threadsafe(opening, loop).result()
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        page.url = f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{bound}/"
        yield page
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM end the block, and not the command."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)
