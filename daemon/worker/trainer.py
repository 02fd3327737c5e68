"""Runs challenges one at a time, in a process of their own. One that hangs, dies or swells costs that attempt."""

import errno
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from threadpoolctl import threadpool_limits

from ...operators.forecasting.selection import Challenge, Evaluation
from ..cpu import training_threads
from ..plugins.discovery import register_plugins
from ..plugins.limits import PluginLimits
from .memory_guard import TRAINER_RESERVE_BYTES, MemoryGuard, offer_to_oom_killer

# Training gives way to forecasting.
_NICENESS = 10


class TrainingError(Exception):
    pass


class Trainer:
    def __init__(self, limit_seconds: float, plugin_limits: PluginLimits) -> None:
        self._limit_seconds, self._plugin_limits = limit_seconds, plugin_limits
        self._process: BaseProcess | None = None
        self._pipe: Any = None
        self._guard: MemoryGuard | None = None
        # Held by whoever is running a challenge.
        self.turn = threading.Lock()

    def run(self, challenge: Challenge) -> Evaluation:
        """Blocks, so call it from a thread."""
        if self._process is None or not self._process.is_alive():
            # Spawned, because a fork would copy the worker's threads' locks and hang in OpenMP.
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(
                target=_serve, args=(theirs, self._plugin_limits), name="quaycast-trainer", daemon=True
            )
            self._process.start()
            self._guard = MemoryGuard(self._process.pid or 0, TRAINER_RESERVE_BYTES)
            theirs.close()
        process = self._process
        try:
            self._pipe.send(challenge)
            if not self._pipe.poll(self._limit_seconds):
                self.stop()
                raise TrainingError(f"it took more than {self._limit_seconds:g} seconds")
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self.stop()
            if process.exitcode == errno.ENOMEM or (self._guard and self._guard.has_killed):
                raise TrainingError("it was stopped for lack of memory; raise the container's limit") from None
            cause = ", perhaps for lack of memory" if process.exitcode == -signal.SIGKILL else ""
            raise TrainingError(f"the trainer ended with code {process.exitcode}{cause}") from None
        if isinstance(answer, str):
            # A failed attempt may leave memory behind, which only the end of its process gives back.
            self.stop()
            raise TrainingError(answer)
        return answer

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            process.join()


def _serve(pipe: Connection, plugin_limits: PluginLimits) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICENESS)
    offer_to_oom_killer()
    register_plugins(plugin_limits)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threads = training_threads()
    with suppress(EOFError, BrokenPipeError):
        try:
            while True:
                pipe.send(_answer(pipe.recv(), threads))
        except MemoryError:
            os._exit(errno.ENOMEM)


def _answer(challenge: Challenge, threads: int) -> Evaluation | str:
    try:
        with threadpool_limits(threads):
            return challenge.run(threads)
    except MemoryError:
        raise
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
