"""The read-only JSON API. Answers are made from statuses and their details, and may block, so run off the loop."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, Protocol, TypeVar

import msgspec

from ...operators.core.periods import Calendar
from .details import WARNINGS, PageReader, listing_field, page_field
from .player import Player
from .status import SeriesCurve, instant, is_stale, stored_json

WARNINGS_AN_ANSWER = 1_000
# Of each site, the overview has the first warning of this many subjects.
_LEADING_WARNINGS = 12

Query = Mapping[str, str]
T = TypeVar("T")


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
    count: int = 0
    edition: str = ""


class StatusSource(Protocol):
    """Where the sites come from: a worker with its Redis, or a demo or replay."""

    @property
    def mode(self) -> str: ...

    @property
    def player(self) -> Player | None: ...

    def site_names(self) -> list[str]: ...

    def status_json(self, site: str) -> bytes | None: ...

    def detail(self, site: str, name: str) -> bytes | None: ...

    def is_attended(self, site: str) -> bool:
        """Whether any worker is at work on the site."""
        ...

    def now(self, site: str) -> float: ...

    def unready(self) -> list[str]: ...


def sites(source: StatusSource, _: Query) -> dict[str, Any]:
    return {"mode": source.mode, "sites": source.site_names()}


def status(source: StatusSource, query: Query) -> dict[str, Any]:
    site = _required(query, "site")
    fields, now = _fields(source, site), source.now(site)
    last_heard, stale_seconds = (msgspec.json.decode(fields[name]) for name in ("last_heard", "stale_seconds"))
    present = datetime.fromtimestamp(int(now), UTC).isoformat()
    return {"mode": source.mode, "now": present, "stale": is_stale(last_heard, stale_seconds, now), **fields}


def overview(source: StatusSource, _: Query) -> dict[str, Any]:
    """What the page asks for again and again, so it holds nothing that grows with a site."""
    summaries = list(_of_sites(source, {}, _summary))
    replay = source.player.state if source.player and source.mode == "replay" else None
    return {"mode": source.mode, "troubles": source.unready(), "replay": replay, "sites": summaries}


def site(source: StatusSource, query: Query) -> dict[str, Any]:
    """The status without its curves and warnings."""
    fields = status(source, query)
    return {name: fields[name] for name in fields if name != "warnings"} | {"jobs": _jobs_without(fields, "curves")}


def warnings(source: StatusSource, query: Query) -> dict[str, Any]:
    found = [warning for own in _of_sites(source, query, _open_warnings) for warning in own]
    found.sort(key=lambda warning: (warning["severity"] != "alert", instant(warning["from"])))
    first, limit = _number(query, "offset", 0), _number(query, "limit", WARNINGS_AN_ANSWER)
    return {"count": len(found), "warnings": found[first : first + limit]}


def listing(source: StatusSource, query: Query) -> dict[str, Any]:
    site, job = _required(query, "site"), _required(query, "job")
    if not (shown := _jobs(_fields(source, site)).get(job)):
        raise ApiError(HTTPStatus.NOT_FOUND, f"site {site!r} has no job {job!r}")
    return {
        "edition": shown.edition,
        "series": msgspec.Raw(stored_json(source.detail(site, listing_field(job))) or b"[]"),
    }


def series(source: StatusSource, query: Query) -> dict[str, Any]:
    site, name = _required(query, "site"), _required(query, "series")
    fields = _fields(source, site)
    for job, shown in _jobs(fields).items():
        if query.get("job", job) == job and (data := source.detail(site, page_field(job, name, shown.count))):
            page = PageReader(data, Calendar(msgspec.json.decode(fields["timezone"])))
            if name in page.lines:
                return {"site": site, "job": job, "edition": shown.edition, **page.series(name)}
    raise ApiError(HTTPStatus.NOT_FOUND, f"site {site!r} has no series {name!r} with a forecast")


def forecast(source: StatusSource, query: Query) -> dict[str, Any]:
    site, name = _required(query, "site"), _required(query, "series")
    for job, shown in _jobs(_fields(source, site)).items():
        if (curves := shown.curves) and query.get("job", job) == job:
            for own in curves.series:
                if msgspec.json.decode(own["name"]) == name:
                    return {"site": site, "job": job, "past": curves.past, "times": curves.times, **own}
    found = series(source, query)
    if not (coming := found["tables"].get("periods")):
        raise ApiError(HTTPStatus.NOT_FOUND, f"site {site!r} has no series {name!r} with a curve")
    past = found["tables"].get("past", {})
    figures = {column: coming[column] for column in SeriesCurve.__struct_fields__ if column in coming}
    figures |= {"warned": list(map(float, coming["warned"]))} if "warned" in coming else {}
    named = {"site": site, "job": found["job"], "name": name, "risk": 0.0}
    return named | {"past": past.get("time", []), "actual": past.get("actual", []), "times": coming["time"], **figures}


ROUTES: dict[str, Callable[[StatusSource, Query], dict[str, Any]]] = {
    "/api/sites": sites,
    "/api/status": status,
    "/api/warnings": warnings,
    "/api/forecast": forecast,
    "/api/overview": overview,
    "/api/site": site,
    "/api/listing": listing,
    "/api/series": series,
}


def _of_sites(source: StatusSource, query: Query, work: Callable[[StatusSource, str], T]) -> Iterator[T]:
    """Of the site that the query names, or else of all."""
    for site in [query["site"]] if "site" in query else source.site_names():
        try:
            yield work(source, site)
        except ApiError as error:
            # A site may be listed a moment before it has a status, or be dropped meanwhile.
            if "site" in query or error.status != HTTPStatus.NOT_FOUND:
                raise


def _summary(source: StatusSource, site: str) -> dict[str, Any]:
    fields, leading = status(source, {"site": site}), {}
    still_open = _open_warnings(source, site, fields)
    for warning in still_open:
        if len(leading) < _LEADING_WARNINGS:
            leading.setdefault((warning.get("job"), warning["subject"]), warning)
    alerts = sum(warning["severity"] == "alert" for warning in still_open)
    return {name: fields[name] for name in fields if name != "warning_counts"} | {
        "attended": source.is_attended(site),
        "alerts": alerts,
        "notices": len(still_open) - alerts,
        "warnings": list(leading.values()),
        "jobs": _jobs_without(fields, "curves", "view", "models", "scores", "group_scores", "warning_scores"),
    }


def _open_warnings(source: StatusSource, site: str, fields: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    """An older worker has stored only those in the status."""
    fields, now = fields or _fields(source, site), source.now(site)
    listed = msgspec.json.decode(stored_json(source.detail(site, WARNINGS)) or fields["warnings"])
    return [warning for warning in listed if instant(warning["valid_until"]) > now]


def _jobs(fields: Mapping[str, msgspec.Raw]) -> dict[str, _Job]:
    return msgspec.json.decode(fields["jobs"], type=dict[str, _Job])


def _jobs_without(fields: Mapping[str, msgspec.Raw], *names: str) -> dict[str, dict[str, msgspec.Raw]]:
    jobs = msgspec.json.decode(fields["jobs"], type=dict[str, dict[str, msgspec.Raw]])
    return {job: {name: own[name] for name in own if name not in names} for job, own in jobs.items()}


def _number(query: Query, name: str, default: int) -> int:
    with suppress(ValueError):
        if (number := int(query.get(name, default))) >= 0:
            return number
    raise ApiError(HTTPStatus.BAD_REQUEST, f"{name} must be a whole number from 0")


def _required(query: Query, name: str) -> str:
    if name not in query:
        raise ApiError(HTTPStatus.BAD_REQUEST, f"add ?{name}=NAME")
    return query[name]


def _fields(source: StatusSource, site: str) -> dict[str, msgspec.Raw]:
    if (found := source.status_json(site)) is None:
        raise ApiError(HTTPStatus.NOT_FOUND, f"there is no site {site!r}")
    return msgspec.json.decode(found, type=dict[str, msgspec.Raw])
