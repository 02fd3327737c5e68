"""What follows from a site's period: which one it is, and how its models are challenged and scored."""

import numpy as np

from ...core.arrow import pc
from ...core.periods import DAY, HOUR, WEEK
from ...core.settings import SiteSettings
from ...forecasting.backtesting import Folds
from ...forecasting.models.seasonal_profile.hindcasts import TRAINING_NODES, drawn_folds
from ...forecasting.panel import DAYS, HOURS, VOLUME_PERIODS, Period
from ...forecasting.volume_panel import VolumePanel
from ...history.facts import Facts
from ...history.spelling import in_force

# Below a day, models are judged on the forecasts issued in this last span.
_HOLDOUT = 36 * HOUR
# The farthest lead judged: by the hour, and below an hour, where it is the near leads that are acted on.
_JUDGED_HOURLY, _JUDGED_FINER = DAY, 4 * HOUR
# By the day, they are judged on the last nine weeks, or a third of a shorter history, at leads up to four weeks.
_HOLDOUT_DAYS, _HOLDOUT_SHARE, _JUDGED_DAYS = 63, 3, 28
# Days between those origins, which thus fall on every weekday. Each costs every model a fit of years.
_ORIGIN_STRIDE = 5
# So a long history is sampled at fewer nodes, as many as a calibration has. Its trees still get all the rows they take.
_TRAINING_NODE_DAYS, _LEAST_TRAINING_NODES = 70_000, 64


def site_period(settings: SiteSettings, facts: Facts) -> Period:
    """The stated one. Without one, a site is hourly, or daily while it has only days' totals."""
    if stated := settings.volumes.period:
        return VOLUME_PERIODS[stated]
    return DAYS if has_only_days(facts) else HOURS


def has_only_days(facts: Facts) -> bool:
    has_days = False
    for rows in facts.newest_pages(["period"]):
        is_day = pc.equal(rows["period"], "day").to_numpy()[in_force(rows)]
        if not is_day.all():
            return False
        has_days |= bool(len(is_day))
    return has_days


def scored_leads(period: Period) -> tuple[int, ...]:
    """Those beyond a site's horizon are never issued."""
    spans = (WEEK, 2 * WEEK, 4 * WEEK, 13 * WEEK, 52 * WEEK) if period == DAYS else (HOUR, 6 * HOUR, DAY, WEEK)
    spans += (4 * WEEK, 13 * WEEK) if period == HOURS else ()
    return tuple(sorted({1, *(span // period.seconds for span in spans)}))


def patience_seconds(period: Period) -> int:
    """How long an actual is waited for. Each scored period is held that long, so short ones wait less."""
    return {DAYS: WEEK, HOURS: DAY}.get(period, 6 * HOUR)


def retrain_seconds(period: Period) -> int:
    return 6 * WEEK if period == DAYS else 3 * DAY


def days_to_train(period: Period) -> int:
    """The days with records that a challenge needs, set by hand."""
    return 42 if period == DAYS else 5


def training_sample(history: VolumePanel) -> VolumePanel:
    """The nodes that a challenge fits and judges its models on."""
    days = len(history.reported_days()) if history.period == DAYS else 1
    return history.sample_by_size(min(max(_TRAINING_NODE_DAYS // max(days, 1), _LEAST_TRAINING_NODES), TRAINING_NODES))


def held_out(history: VolumePanel, watermark: int) -> tuple[int, Folds]:
    """The instant from which history judges the models, and the forecasts that they are judged on."""
    period, calendar = history.period, history.calendar
    if period == DAYS:
        first = history.end - min(_HOLDOUT_DAYS, (history.end - int(history.reported_days()[0])) // _HOLDOUT_SHARE)
        origins, leads = Folds.grid(np.arange(first, history.end, _ORIGIN_STRIDE), _JUDGED_DAYS)
        is_known = origins + leads <= history.end
        return int(calendar.from_wall([first * DAY])[0]), Folds(origins[is_known], leads[is_known])
    first = int(period.slots(calendar, [watermark - _HOLDOUT])[0])
    farthest = (_JUDGED_HOURLY if period == HOURS else _JUDGED_FINER) // period.seconds
    days = range(first // period.per_day, history.end // period.per_day + 1)
    origins, leads = np.concatenate([drawn_folds(day, farthest, period.per_day) for day in days], axis=1)
    is_held_out = (first <= origins) & (origins < history.end)
    return watermark - _HOLDOUT, Folds(origins[is_held_out], leads[is_held_out])
