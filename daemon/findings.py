"""What `quaycast doctor` reports."""

from enum import Enum
from typing import NamedTuple


class Level(Enum):
    OK = "ok"
    NOTE = "note"
    FIX = "FIX"


class Finding(NamedTuple):
    level: Level
    text: str
