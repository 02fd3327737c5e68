"""Plain descriptions of what a site holds."""

from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np

from ..forecasting.live_scores import LiveScores
from ..history.facts import anchors_of
from ..history.spelling import in_force, is_aside
from ..records.columns import BOOKKEEPING, stored_schema
from .periods import DAY
from .runner import LoadedJob
from .settings import Assumed, SiteSettings
from .site import Site

_DIGEST_ROWS = 100_000


def as_stored(name: str, settings: SiteSettings, fields: dict[str, bytes]) -> Site:
    """Opens a site to look at it: in the zone that it was stored in, whichever the settings name."""
    return Site(name, msgspec.structs.replace(settings, timezone=Assumed.ZONE), 0, fields)


def describe_history(site: Site) -> list[dict[str, Any]]:
    """A row for each kind. Equal digests mean equal records, however and whenever they arrived."""
    described, text = [], site.history.calendar.text
    for kind, facts in site.history.facts.items():
        count, aside, digest, times = 0, 0, blake2b(digest_size=8), []
        values = [name for name in stored_schema(facts.kind).names if name not in BOOKKEEPING]
        for block in facts.versions():
            aside += int((is_aside(block) & ~block["deleted"].to_numpy()).sum())
            if rows := block.filter(in_force(block)):
                count += len(rows)
                times += anchors_of(facts.kind, rows)[[0, -1]].tolist() if facts.kind.anchors else []
                digest.update(msgspec.msgpack.encode(rows.select(values).to_pydict()))
        if facts:
            span = {"first": text(min(times)), "last": text(max(times))} if times else {"first": None, "last": None}
            sizes = {"records": count, "set_aside": aside, "bytes": facts.stored_bytes(), "digest": digest.hexdigest()}
            described.append({"site": site.name, "kind": kind} | span | sizes)
    return described + _describe_days(site)


def _describe_days(site: Site) -> list[dict[str, Any]]:
    """Those that began before the retained volumes."""
    history, calendar = site.history, site.history.calendar
    retained = next(history.facts["volumes"].versions(["time"]), None)
    if retained is None:
        return []
    if not (rows := history.days.read(end_day=int(calendar.wall(retained["time"].to_numpy()).min() // DAY))):
        return []
    days = rows["day"].to_numpy().astype(np.int64)
    first, last = calendar.texts(calendar.from_wall([days.min() * DAY, days.max() * DAY]))
    digest = blake2b(digest_size=8)
    for batch in rows.combine_chunks().to_batches(_DIGEST_ROWS):
        digest.update(msgspec.msgpack.encode(batch.to_pydict()))
    sizes = {"records": len(rows), "set_aside": 0, "bytes": history.days.stored_bytes(), "digest": digest.hexdigest()}
    return [{"site": site.name, "kind": "days", "first": first, "last": last} | sizes]


def describe_models(site: Site) -> list[dict[str, Any]]:
    """A row for each task, with its versions, decisions and live scores."""
    described, text = [], site.history.calendar.text
    for running in (runner.start() for runner in site.runners.values() if runner.is_active):
        for task, versions in running.versions.items():
            lineage = versions.lineage
            kept = [msgspec.structs.asdict(v) | {"fitted_until": text(v.fitted_until)} for v in lineage.versions]
            described.append(
                {
                    "site": site.name,
                    "task": task,
                    "serving": versions.serving.label,
                    "pinned": lineage.pinned,
                    "promoted_at": lineage.promoted_at and text(lineage.promoted_at),
                    "versions": kept,
                    "notes": [{"at": text(note.at), "text": note.text} for note in lineage.notes],
                    "scores": _by_lead(running, running.live_scores) if versions is running.scored else [],
                }
                | ({"group_scores": own} if (own := _by_lead(running, running.group_scores)) else {})
            )
    return described


def _by_lead(running: LoadedJob, scores: LiveScores) -> list[dict[str, Any]]:
    return [
        {"lead": lead, **sums.summary(), "hit": sums.hit, "missed": sums.missed, "false": sums.false}
        | {"baseline": sums.best_baseline or running.job.baseline_name}
        for lead, sums in scores.leads.items()
    ]
