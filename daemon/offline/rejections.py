"""Rows that were left out, told to their owner."""

from collections.abc import Iterable

from ...operators.records.decode import Rejection
from ..files.table import listed

_REASONS_LISTED = 20
_LINES_LISTED = 10


def describe_rejections(rejections: Iterable[Rejection], can_replay: bool) -> list[str]:
    """A sentence for each reason, so that a common one does not hide the others, and one with the count."""
    lines: dict[tuple[str, str], list[int]] = {}
    for origin, _, reason, _ in sorted(rejections, key=lambda found: (found.origin.topic, found.origin.offset)):
        lines.setdefault((origin.topic, reason), []).append(origin.offset)
    if not (count := sum(map(len, lines.values()))):
        return []
    sentences = [
        f"{name}, line{'s' * (len(set(numbers)) > 1)} {listed(dict.fromkeys(numbers), _LINES_LISTED)}: {reason}"
        for (name, reason), numbers in list(lines.items())[:_REASONS_LISTED]
    ]
    is_cut = len(lines) > _REASONS_LISTED or max(map(len, lines.values())) > _LINES_LISTED
    rest = "; `quaycast replay` lists them all in rejected.jsonl" * (is_cut and can_replay)
    return [*sentences, f"{count:,} {'row was' if count == 1 else 'rows were'} left out{rest}."]
