"""HTTP for any source of sites: probes, metrics, the API and the status page."""

import asyncio
import gzip
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Protocol

import msgspec
from aiohttp import web

from ..errors import UserError
from ..settings import read_secret
from . import api
from .api import ApiError, StatusSource
from .front_end import document, policy
from .player import Player, Steering
from .status import as_json

Handler = Callable[[web.Request], Awaitable[web.Response]]

_JSON = "application/json"
_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"
_HEADERS = {
    "Content-Security-Policy": policy(is_live=True),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ServedSource(StatusSource, Protocol):
    def metrics(self, is_ready: bool) -> bytes: ...


@asynccontextmanager
async def listening(
    source: ServedSource, host: str, ports: Sequence[int], token_file: Path | None
) -> AsyncIterator[int]:
    """Serves on the first of the ports that is free, and gives its number."""
    token = _read_token(token_file)
    # Threads of their own, so that a slow Redis delays neither a scrape nor the sites' work.
    scraper, readers = ThreadPoolExecutor(1, "scrape"), ThreadPoolExecutor(2, "api")
    app = web.Application()
    app.router.add_get("/healthz", _health)
    app.router.add_get("/readyz", partial(_readiness, source))
    app.router.add_get("/metrics", partial(_guarded, token, partial(_metrics, source, scraper)))
    for path, answer in api.ROUTES.items():
        app.router.add_get(path, partial(_guarded, token, partial(_answer, partial(answer, source), readers)))
    if source.player and source.mode == "replay":
        app.router.add_post("/api/replay", partial(_guarded, token, partial(_steer, source.player)))
    # The page holds no data, and has to load before it can ask for the token.
    app.router.add_get("/", partial(_page, document()))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        yield await _bind(runner, host, ports)
    finally:
        await runner.cleanup()
        for pool in (scraper, readers):
            pool.shutdown(wait=False, cancel_futures=True)


def _read_token(token_file: Path | None) -> bytes | None:
    if token_file is None:
        return None
    if not (token := (read_secret(token_file) or "").strip()):
        raise UserError(f"The token file {token_file} is empty.")
    return token.encode()


async def _bind(runner: web.AppRunner, host: str, ports: Sequence[int]) -> int:
    problem = None
    for port in ports:
        try:
            await web.TCPSite(runner, host, port).start()
            return runner.addresses[0][1]
        except OSError as error:
            problem = error.strerror
    raise UserError(f"Cannot listen on {host}:{ports[0]} ({problem}); choose another --host or --port.")


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _readiness(source: StatusSource, _: web.Request) -> web.Response:
    reasons = source.unready()
    return web.Response(text="\n".join(reasons or ["ready"]) + "\n", status=503 if reasons else 200)


async def _page(text: str, _: web.Request) -> web.Response:
    return web.Response(text=text, content_type="text/html", headers=_HEADERS)


async def _metrics(source: ServedSource, pool: Executor, request: web.Request) -> web.Response:
    return await _made(pool, partial(source.metrics, not source.unready()), _PROMETHEUS_TEXT, request)


async def _answer(answer: Callable[[api.Query], object], pool: Executor, request: web.Request) -> web.Response:
    try:
        return await _made(pool, lambda: as_json(answer(request.query)), _JSON, request)
    except ApiError as error:
        return web.json_response({"error": str(error)}, status=error.status, headers=_HEADERS)


async def _steer(player: Player, request: web.Request) -> web.Response:
    try:
        # Another site's page cannot send this type without the server's leave.
        if request.content_type != _JSON:
            raise ValueError(f"send {_JSON}")
        player.steer(msgspec.json.decode(await request.read(), type=Steering))
    except ValueError as error:
        return web.json_response({"error": str(error)}, status=HTTPStatus.BAD_REQUEST, headers=_HEADERS)
    return web.json_response(player.state, headers=_HEADERS)


async def _made(pool: Executor, make: Callable[[], bytes], kind: str, request: web.Request) -> web.Response:
    loop, headers = asyncio.get_running_loop(), _HEADERS | {"Content-Type": kind}
    body = await loop.run_in_executor(pool, make)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body, headers["Content-Encoding"] = await loop.run_in_executor(pool, gzip.compress, body, 1), "gzip"
    return web.Response(body=body, headers=headers)


async def _guarded(token: bytes | None, handler: Handler, request: web.Request) -> web.Response:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    is_right = hmac.compare_digest(offered.strip().encode(errors="surrogateescape"), token or b"")
    if token is None or (is_right and scheme.lower() == "bearer"):
        return await handler(request)
    headers = _HEADERS | {"WWW-Authenticate": "Bearer"}
    return web.json_response({"error": "a bearer token is needed"}, status=HTTPStatus.UNAUTHORIZED, headers=headers)
