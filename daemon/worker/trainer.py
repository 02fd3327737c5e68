"""Runs challenges in a process of their own, one at a time. One that hangs or dies costs that attempt."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ...operators.learning.challenge import Challenge, Verdict
from ..cpu import training_threads


class TrainingError(Exception):
    pass


class Trainer:
    def __init__(self, limit_seconds: float) -> None:
        self._limit_seconds = limit_seconds
        self._process: BaseProcess | None = None
        self._pipe: Any = None
        # Held from asking a site for its challenge until the verdict has been handed back.
        self.turn = threading.Lock()

    def run(self, challenge: Challenge) -> Verdict:
        """Blocks, so call it from a thread."""
        if self._process is None or not self._process.is_alive():
            # Spawned, because a fork would copy the worker's threads' locks and hang in OpenMP.
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,), name="quaycast-trainer", daemon=True)
            self._process.start()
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
            cause = ", perhaps for lack of memory" if process.exitcode == -signal.SIGKILL else ""
            raise TrainingError(f"the trainer ended with code {process.exitcode}{cause}") from None
        if isinstance(answer, str):
            raise TrainingError(answer)
        return answer

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    # Under memory pressure the kernel should take the trainer, and not the worker.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threads = training_threads()
    with suppress(EOFError, BrokenPipeError):
        while True:
            challenge = pipe.recv()
            try:
                with threadpool_limits(threads):
                    answer = challenge.run(threads)
            except Exception as error:
                answer = f"{type(error).__name__}: {error}"
            del challenge
            pipe.send(answer)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
