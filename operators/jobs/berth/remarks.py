"""What `quaycast forecast` says under its table of calls."""

from collections.abc import Iterator, Mapping
from typing import Any

# A terminal's screen holds about this many beside the table.
_CALLS_EXPLAINED = 20


def remarks(view: Mapping[str, Any]) -> Iterator[str]:
    calls = view.get("calls", ())
    for call in calls[:_CALLS_EXPLAINED]:
        drivers = call["drivers"].items()
        causes = ", ".join(f"{name.replace('_', ' ')} {hours:+}" for name, hours in drivers if name != "norms")
        norms = f"{call['drivers'].get('norms', 0)} h by the norms"
        start = "no move counts" if call["status"] == "uncounted" else norms
        parts = [f"Call {call['call']}: {start}{causes and f'; {causes}'}."]
        if call["blocked_by"]:
            parts.append(f"It waits for call {call['blocked_by']}.")
        if call["cranes_needed"]:
            parts.append(f"{call['cranes_needed']} cranes would hold its planned departure.")
        yield " ".join(parts)


def unused_fields(view: Mapping[str, Any]) -> Iterator[str]:
    for name, reason in dict.fromkeys(pair for call in view.get("calls", ()) for pair in call["unused"].items()):
        yield f"`{name}` was given, but could not be used as it stands: {reason}."
