"""Plays the simulated sites forward, with training in a process of its own, as in the daemon."""

import signal
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime
from multiprocessing import resource_tracker

import msgspec

from ...operators.core.site import Site
from ...operators.core.warnings import WarningResult
from ...operators.forecasting.selection import Challenge, Evaluation
from ..offline.playback import Playback
from ..offline.recording import record_rows
from ..plugins.limits import PluginLimits
from ..worker.trainer import Trainer, TrainingError
from .demo_sites import ENDS, OPENS, SimulatedSite

_TRAINER_SECONDS = 300


class Demo:
    def __init__(self) -> None:
        self.now = int(OPENS.timestamp())
        self.published: Counter[str] = Counter()
        self._playbacks: dict[str, Playback] = {}
        self._trainer = Trainer(_TRAINER_SECONDS, PluginLimits())
        self._waiter = ThreadPoolExecutor(1, initializer=_shield_trainer)
        self._severities: dict[str, str] = {}
        self._running: tuple[Challenge, Future[Evaluation]] | None = None

    @property
    def sites(self) -> list[Site]:
        return [playback.site for playback in self._playbacks.values()]

    @property
    def is_over(self) -> bool:
        return self.now >= ENDS.timestamp()

    @property
    def clock(self) -> datetime:
        return datetime.fromtimestamp(self.now, OPENS.tzinfo)

    def add(self, simulated: SimulatedSite) -> list[WarningResult]:
        """Learns the site's history up to the present. Returns the warnings that it raises."""
        name, settings, records = simulated
        self._playbacks[name] = Playback(name, record_rows(records, name).sites[name], settings)
        return self._publish(self._playbacks[name])

    def step(self, seconds: int) -> list[WarningResult]:
        self.now = min(self.now + seconds, int(ENDS.timestamp()))
        return [warning for playback in self._playbacks.values() for warning in self._publish(playback)]

    def train(self) -> str | None:
        """Starts a challenge that is due, or ends the one that has run. Returns how that went."""
        if self._running is None:
            if challenge := next(filter(None, (site.challenge(self.now) for site in self.sites)), None):
                self._running = challenge, self._waiter.submit(self._trainer.run, challenge)
            return None
        challenge, answer = self._running
        if not answer.done():
            return None
        self._running, site = None, self._playbacks[challenge.site].site
        try:
            site.accept(evaluation := answer.result(), self.now)
        except TrainingError as error:
            site.fail_challenge(challenge.task, str(error), self.now)
            return f"{site.name}: training for {challenge.task} failed: {error}"
        outcome = (
            f"{evaluation.winner.name} won, and now serves"
            if evaluation.winner
            else f"{challenge.champion.label} stays"
        )
        return f"{site.name}: retrained {challenge.task}; {outcome}"

    def close(self) -> None:
        # A challenge that was only just handed over may start the process after the first stop.
        while self._running and not self._running[1].done():
            self._trainer.stop()
            wait([self._running[1]], timeout=0.1)
        self._trainer.stop()
        self._waiter.shutdown()

    def _publish(self, playback: Playback) -> list[WarningResult]:
        """Returns the warnings that are new, or have become alerts for the first time."""
        playback.advance(self.now, train=False)
        messages = playback.site.publish(self.now)
        self.published.update(message.topic for message in messages)
        warnings = (
            msgspec.json.decode(message.value, type=WarningResult)
            for message in messages
            if message.topic == WarningResult.topic
        )
        news = []
        for warning in warnings:
            before = self._severities.pop(warning.key, None)
            if warning.status != "cleared":
                self._severities[warning.key] = "alert" if before == "alert" else warning.severity
                news += [warning] if before not in ("alert", warning.severity) else []
        return news


def _shield_trainer() -> None:
    """Ctrl-C reaches a process that is still starting, too. It inherits this thread's mask."""
    if hasattr(signal, "pthread_sigmask"):
        # Started later, the tracker would lift the mask.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
