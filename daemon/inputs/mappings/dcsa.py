"""DCSA's events for a ship's call: those of Port Call 2.0, and the flat ones of Just in Time 1.x."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..events import SourceEvent, first_at, version_of

# Our fields, and the paths that they have in either form.
_PARTICULARS = {
    "call": (
        *("terminalCall.terminalCallID", "terminalCall.terminalCallReference"),
        *("transportCall.transportCallReference", "transportCall.transportCallID"),
        *("carrierTransportCallReference", "portVisitReference"),
    ),
    "vessel": ("vessel.vesselName", "vessel.name", "transportCall.vessel.vesselName", "transportCall.vessel.name"),
    "service": (
        "terminalCall.serviceCodeOrReference.carrierServiceCode",
        *("transportCall.carrierServiceCode", "carrierServiceCode"),
    ),
}
_EVENT_TYPE = ("portCallService.portCallServiceEventTypeCode", "operationsEventTypeCode", "transportEventTypeCode")
_SERVICE = ("portCallService.portCallServiceTypeCode", "portCallServiceTypeCode")
_FACILITY = ("portCallService.facilityTypeCode", "facilityTypeCode")
_PHASE = ("portCallService.portCallPhaseTypeCode", "portCallPhaseTypeCode")
_BERTH = ("portCallService.serviceLocation.locationName", "eventLocation.locationName")
_UPDATED = ("eventUpdatedDateTime", "eventCreatedDateTime")

_ACTUALS = {"ARRI": "arrival", "DEPA": "departure"}
_PLANS = {"ARRI": "planned_arrival", "DEPA": "planned_departure"}
# By classifier. A requested time is only one party's wish.
_TIMES = {"ACT": _ACTUALS, "PLN": _PLANS, "EST": _PLANS}
_COUNTS = {"discharge_moves": "dischargeUnits", "load_moves": "loadUnits", "shift_moves": "restowUnits"}
_METRES = {"MTR": 1, "FOT": 0.3048}


def call_events(event: SourceEvent) -> Iterator[SourceEvent]:
    """Events of other services, such as pilotage, are passed over."""
    theirs = event.record
    event_type = first_at(theirs, *_EVENT_TYPE)
    is_omitted = event_type == "OMIT" or _is_set(theirs, "terminalCall.isOmitted", "portCall.isOmitted")
    news = _berth_news(theirs, event_type) | _counts(theirs)
    if not (news or is_omitted):
        if first_at(theirs, *_EVENT_TYPE, "portCall", "terminalCall", "portCallService", "eventType") is None:
            raise ValueError("it is not a DCSA event")
        if first_at(theirs, *_EVENT_TYPE, "portCallService") or not first_at(theirs, "terminalCall"):
            return
    fields = {name: first_at(theirs, *paths) for name, paths in _PARTICULARS.items()}
    length, unit = first_at(theirs, "vessel.lengthOverall"), first_at(theirs, "vessel.vesselSizeUnit") or "MTR"
    fields["length"] = float(length) * _METRES[unit] if length and unit in _METRES else None
    updated = first_at(theirs, *_UPDATED)
    yield replace(
        event,
        fields={name: value for name, value in fields.items() if value is not None} | news,
        version=version_of(_UPDATED[:1], [updated]) if updated else event.version,
        is_deleted=event.is_deleted or is_omitted,
    )


def _is_set(theirs: Any, *flags: str) -> bool:
    return any(first_at(theirs, flag) is True for flag in flags)


def _is_called_off(theirs: Any) -> bool:
    return _is_set(theirs, "portCallService.isCanceled", "portCallService.isDeclined")


def _berth_news(theirs: Any, event_type: Any) -> dict[str, Any]:
    """A shift from one berth to another neither starts the call nor ends it."""
    service, facility = first_at(theirs, *_SERVICE), first_at(theirs, *_FACILITY)
    if service not in (None, "BERTH") or facility not in (None, "BRTH") or first_at(theirs, *_PHASE) == "SHIF":
        return {}
    if event_type == "CANC" or _is_called_off(theirs):
        return dict.fromkeys([_PLANS[event_type]] if event_type in _PLANS else _PLANS.values())
    classifier = first_at(theirs, "timestamp.classifierCode", "eventClassifierCode")
    if (name := _TIMES.get(classifier, {}).get(event_type)) is None:
        return {}
    if (time := first_at(theirs, "timestamp.serviceDateTime", "eventDateTime")) is None:
        raise ValueError("its timestamp has no time")
    return {name: time} | ({"berth": berth} if (berth := first_at(theirs, *_BERTH)) else {})


def _counts(theirs: Any) -> dict[str, Any]:
    """The sum of the forecasts of all the carriers on the ship."""
    counts: dict[str, Any] = {}
    for forecast in first_at(theirs, "movesForecasts") or ():
        for name, path in _COUNTS.items():
            if (units := first_at(forecast, path)) is not None:
                counts[name] = counts.get(name, 0) + _total(units)
    return {} if _is_called_off(theirs) else counts


def _total(units: Any) -> float:
    """At each level, by type and then by size, `totalUnits` counts only where no part is given."""
    if not isinstance(units, dict):
        return float(units)
    parts = [part for name, part in units.items() if name.endswith("Units") and name != "totalUnits" and part]
    return sum(map(_total, parts or [units.get("totalUnits") or 0]))
