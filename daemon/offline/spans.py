"""`--period`, `--horizon` and `--every`: what they mean for a job, and whether a site's volumes suit them."""

from collections.abc import Iterator

import numpy as np

from ...operators.core.descriptor import JobDescriptor
from ...operators.core.durations import duration_text, parse_duration
from ...operators.core.periods import DAY, HOUR, MINUTE, WINDOW
from ...operators.forecasting.panel import DAYS, VOLUME_PERIODS
from ..errors import UserError
from .playback import Playback

Duration = int | str

# It takes this many distinct times to tell how far apart a file's rows are.
_FEWEST_TIMES = 6
_FINEST = 5 * MINUTE


def check_period(period: str | None) -> None:
    if period is not None and period not in VOLUME_PERIODS:
        raise UserError(f"--period {period} is not one of {', '.join(VOLUME_PERIODS)}.")


def parsed(option: str, given: Duration) -> tuple[int, int | None]:
    try:
        return parse_duration(given)
    except ValueError as error:
        raise UserError(f"{option} {error}.") from None


def horizon_setting(descriptor: JobDescriptor, horizon: Duration) -> Duration:
    """Volumes take a unit themselves."""
    if descriptor.has_totals and parsed("--horizon", horizon)[1]:
        return horizon
    return _counted("--horizon", horizon, descriptor, {"window": WINDOW, "hour": HOUR}.get(descriptor.period))


def origins(playback: Playback, job: str, since: int, every: Duration) -> np.ndarray:
    seconds, (amount, unit) = playback.period_seconds(job), parsed("--every", every)
    count = _counted("--every", every, playback.site.runners[job].descriptor, seconds)
    if (unit or 0) < DAY:
        return playback.origins(job, since, count)
    # Days are the local clock's, so origins keep their time of day when the clocks change.
    walls = playback.calendar.wall(starts := playback.origins(job, since))
    return starts[(walls - walls[:1]) % (amount * (unit or 1)) == 0]


def check_rows(playback: Playback) -> Iterator[str]:
    """Refuses volumes that the stated period cannot be made of, and notes those that are summed to hours unasked."""
    stated, spacing = playback.site.history.settings.volumes.period, _spacing(playback)
    fitting = next((name for name, period in VOLUME_PERIODS.items() if period.seconds == spacing), None)
    if stated is None:
        if fitting and spacing < HOUR:
            yield (
                f"The volumes are {duration_text(spacing)} apart, and are summed to hours. "
                f"Add --period {fitting} to forecast them as they are."
            )
    elif stated != "1d" and playback.has_only_days:
        raise UserError(f"The volumes are days' totals, so the period {stated} is too short for them; use --period 1d.")
    elif (seconds := VOLUME_PERIODS[stated].seconds) < HOUR and spacing >= _FINEST and seconds % spacing:
        raise UserError(
            f"The volumes are {duration_text(spacing)} apart, so they do not add up to periods of "
            f"{duration_text(seconds)}; use --period {fitting or '1h'}."
        )


def bare_horizon(playback: Playback, horizon: Duration | None) -> str | None:
    """Says what a horizon without a unit comes to, where no period is stated to count."""
    if horizon is None or playback.site.history.settings.volumes.period:
        return None
    hours, unit = parsed("--horizon", horizon)
    if unit:
        return None
    days, rest = divmod(hours, 24)
    parts = [max(days, 1) * DAY] if playback.volume_period == DAYS else [days * DAY, rest * HOUR]
    span = " and ".join(duration_text(part, DAY) for part in parts if part)
    return f"--horizon {hours} counts hours, so the forecast covers {span}. For days, write --horizon {hours}d."


def _counted(option: str, given: Duration, descriptor: JobDescriptor, seconds: int | None) -> int:
    amount, unit = parsed(option, given)
    if unit is None:
        return amount
    if seconds is None:
        raise UserError(
            f"{option} {given} does not suit the {descriptor.name} job, which counts {descriptor.period}s; "
            "leave out the unit."
        )
    if amount * unit % seconds:
        raise UserError(
            f"{option} {given} is no whole number of the {descriptor.name} job's periods of {duration_text(seconds)}."
        )
    return amount * unit // seconds


def _spacing(playback: Playback) -> int:
    """The longest step that all the volumes' times lie on, or 0 where that cannot be told."""
    times = playback.timeline.times("volumes")
    return int(np.gcd.reduce(np.diff(times))) if len(times) >= _FEWEST_TIMES else 0
