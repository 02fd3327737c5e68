"""What a report says of its input."""

from collections.abc import Sequence
from typing import NamedTuple


class About(NamedTuple):
    # What each file was taken for.
    files: Sequence[str] = ()
    # All that was assumed or left out.
    notes: Sequence[str] = ()
