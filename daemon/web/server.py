"""The worker's HTTP server. It answers from memory, so that no backlog delays a probe."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Protocol

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from ...state.connection import Client
from ..errors import UserError
from ..settings import Settings
from .statuses import Statuses


class Served(Protocol):
    settings: Settings

    @property
    def redis(self) -> Client | None: ...

    def unready(self) -> list[str]: ...

    def statuses(self) -> Iterator[Statuses]: ...


@asynccontextmanager
async def serve_worker(worker: Served) -> AsyncIterator[None]:
    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        reasons = worker.unready()
        return web.Response(text="\n".join(reasons or ["ready"]) + "\n", status=503 if reasons else 200)

    app = web.Application()
    app.add_routes([web.get("/healthz", health), web.get("/readyz", readiness)])
    app.router.add_get("/metrics", make_aiohttp_handler())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    host, port = worker.settings.host, worker.settings.port
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise UserError(f"Cannot listen on {host}:{port} ({error.strerror}); choose another --port.") from None
        yield
    finally:
        await runner.cleanup()
