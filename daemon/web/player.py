"""Lets the status page pause a replay, step through it, and stop it at a time."""

import threading
from typing import Literal

from msgspec import Struct

from ...operators.core.periods import Calendar
from ...operators.records.times import parse_time


class Steering(Struct, forbid_unknown_fields=True):
    action: Literal["play", "pause", "step"]
    # With `play`: the time to pause at, which is local unless it has an offset.
    until: str | None = None

    def __post_init__(self) -> None:
        if self.until is not None:
            parse_time(self.until)

    def ends_before(self, step: int, calendar: Calendar) -> bool:
        if self.action != "play" or self.until is None:
            return False
        stamp = parse_time(self.until)
        return (int(calendar.wall([step])[0]) if stamp.is_local else step) > stamp.seconds


class Player:
    """The server's thread steers it, and the replay's asks it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steering, self._has_ended = Steering("play"), False

    @property
    def state(self) -> dict[str, str | None]:
        playing = "paused" if self._steering.action == "pause" else "playing"
        return {"state": "ended" if self._has_ended else playing, "until": self._steering.until}

    def steer(self, steering: Steering) -> None:
        with self._lock:
            self._steering = steering

    def take_turn(self, step: int, calendar: Calendar) -> bool:
        """Whether the replay may play that step now."""
        with self._lock:
            action, is_beyond = self._steering.action, self._steering.ends_before(step, calendar)
            if is_beyond or action == "step":
                self._steering = Steering("pause")
            return action != "pause" and not is_beyond

    def end(self) -> None:
        self._has_ended = True
