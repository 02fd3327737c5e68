"""The read-only JSON API. Each answer is made from statuses alone, and may block, so it runs off the loop."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, Protocol

import msgspec

from .status import instant, is_stale

MOST_WARNINGS = 1_000

Query = Mapping[str, str]


class ApiError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Curves(msgspec.Struct):
    """With the numbers left as text, since few of them are wanted."""

    past: msgspec.Raw
    times: msgspec.Raw
    series: list[dict[str, msgspec.Raw]]


class _Job(msgspec.Struct):
    curves: _Curves | None


class StatusSource(Protocol):
    """Where the sites come from: a worker with its Redis, or a demo or replay."""

    @property
    def mode(self) -> str: ...

    def site_names(self) -> list[str]: ...

    def status_json(self, site: str) -> bytes | None: ...

    def now(self, site: str) -> float: ...

    def metrics(self, is_ready: bool) -> bytes: ...

    def unready(self) -> list[str]: ...


def sites(source: StatusSource, _: Query) -> dict[str, Any]:
    return {"mode": source.mode, "sites": source.site_names()}


def status(source: StatusSource, query: Query) -> dict[str, Any]:
    site = _required(query, "site")
    fields, now = _fields(source, site), source.now(site)
    last_heard, stale_seconds = (msgspec.json.decode(fields[name]) for name in ("last_heard", "stale_seconds"))
    present = datetime.fromtimestamp(int(now), UTC).isoformat()
    return {"mode": source.mode, "now": present, "stale": is_stale(last_heard, stale_seconds, now), **fields}


def warnings(source: StatusSource, query: Query) -> dict[str, Any]:
    found, count = [], 0
    for site in [query["site"]] if "site" in query else source.site_names():
        try:
            fields, now = _fields(source, site), source.now(site)
        except ApiError as error:
            # A site may be listed a moment before it has a status, or be dropped meanwhile.
            if "site" in query or error.status != HTTPStatus.NOT_FOUND:
                raise
            continue
        listed, counts = (msgspec.json.decode(fields[name]) for name in ("warnings", "warning_counts"))
        count += sum(group["count"] for group in counts if instant(group["valid_until"]) > now)
        found += [warning for warning in listed if instant(warning["valid_until"]) > now]
    found.sort(key=lambda warning: (warning["severity"] != "alert", instant(warning["from"])))
    return {"count": count, "warnings": found[:MOST_WARNINGS]}


def forecast(source: StatusSource, query: Query) -> dict[str, Any]:
    site, name = _required(query, "site"), _required(query, "series")
    for job, shown in msgspec.json.decode(_fields(source, site)["jobs"], type=dict[str, _Job]).items():
        if (curves := shown.curves) and query.get("job", job) == job:
            for series in curves.series:
                if msgspec.json.decode(series["name"]) == name:
                    return {"site": site, "job": job, "past": curves.past, "times": curves.times, **series}
    reason = f"site {site!r} shows no series {name!r}; a status holds only those most at risk, and the topics hold all"
    raise ApiError(HTTPStatus.NOT_FOUND, reason)


ROUTES: dict[str, Callable[[StatusSource, Query], dict[str, Any]]] = {
    "/api/sites": sites,
    "/api/status": status,
    "/api/warnings": warnings,
    "/api/forecast": forecast,
}


def _required(query: Query, name: str) -> str:
    if name not in query:
        raise ApiError(HTTPStatus.BAD_REQUEST, f"add ?{name}=NAME")
    return query[name]


def _fields(source: StatusSource, site: str) -> dict[str, msgspec.Raw]:
    if (found := source.status_json(site)) is None:
        raise ApiError(HTTPStatus.NOT_FOUND, f"there is no site {site!r}")
    return msgspec.json.decode(found, type=dict[str, msgspec.Raw])
