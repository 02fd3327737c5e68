"""A producer's own way of writing times, turned into one that a record may use."""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from ...operators.core.periods import DAY, HOUR
from ...operators.records.times import PER_SECOND, epoch_seconds, is_placeholder, parse_time
from .settings import SITE_ZONE, Input

EPOCH = datetime(1970, 1, 1)

_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
# Databases write the end of the year 9999, in some zone, for a time that has yet to come.
_LAST_DAYS = (datetime(9999, 12, 30) - EPOCH).total_seconds()
# A move in the hour that the clocks repeat is placed by when it was sent, if that was this soon after.
_LIVE_SECONDS = 6 * HOUR


class TimeReader:
    def __init__(self, source: Input) -> None:
        self._source = source
        self._zone = ZoneInfo(source.time_zone) if source.time_zone not in (None, SITE_ZONE) else None
        self._has_local_epochs = source.local_epochs or "debezium" in source.mappings

    def read(self, name: str, value: Any, sent: float) -> Any:
        """Whatever is no time at all is left for the record's own check. A zero is how many systems say none."""
        try:
            moment = self._moment(name, value)
        except (ValueError, OverflowError) as error:
            reason = error if isinstance(error, ValueError) else f"{value!r} is out of range"
            raise ValueError(f"`{name}`: {reason}") from None
        if not isinstance(moment, datetime):
            return moment
        return (self._placed(name, moment, sent) if self._zone and not moment.tzinfo else moment).isoformat()

    def _moment(self, name: str, value: Any) -> Any:
        source = self._source
        if isinstance(value, datetime):
            # Avro's timestamps are epochs too.
            return value.replace(tzinfo=None) if self._has_local_epochs else value
        if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
            return value
        if value in (0, "0"):
            return None
        text = str(value).strip()
        if is_placeholder(text):
            return value
        if source.time_format:
            moment = datetime.strptime(text, source.time_format)
            return moment if re.search("%[HIcX]", source.time_format) else moment.date()
        unit = source.time_unit.get(name) if isinstance(source.time_unit, dict) else source.time_unit
        is_number = not isinstance(value, str) or bool(_NUMBER.fullmatch(text) and (unit or len(text) > 8))
        if not is_number:
            return _parsed(text) if self._zone else text
        for count in PER_SECOND.values():
            if _LAST_DAYS <= float(value) / count <= _LAST_DAYS + 3 * DAY:
                return date.max
        if unit == "days":
            return date(1970, 1, 1) + timedelta(int(float(value)))
        moment = EPOCH + timedelta(seconds=float(value) / PER_SECOND[unit] if unit else epoch_seconds(text))
        if unit and moment.year == EPOCH.year:
            raise ValueError(f"{value} is in 1970 if it counts {unit}; check `time_unit`")
        return moment if self._has_local_epochs else moment.replace(tzinfo=UTC)

    def _placed(self, name: str, reading: datetime, sent: float) -> datetime:
        first, second = (reading.replace(tzinfo=self._zone, fold=fold) for fold in (0, 1))
        if first.utcoffset() == second.utcoffset():
            return first
        if self._source.kind == "volumes":
            raise ValueError(f"`{name}` is in an hour that the clocks of {self._zone} skip or repeat; add its offset")
        is_repeated = second.timestamp() > first.timestamp()
        is_live = self._source.kind == "moves" and 0 <= sent - second.timestamp() < _LIVE_SECONDS
        return second if is_repeated and is_live else first


def _parsed(text: str) -> datetime | str:
    """A date stays a day of its site."""
    parsed = parse_time(text)
    return EPOCH + timedelta(seconds=parsed.seconds) if parsed.is_local and not parsed.is_date else text
