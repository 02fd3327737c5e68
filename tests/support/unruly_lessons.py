"""Lessons that misbehave on request. They are here so that the trainer's process can import them."""

import os
import signal
import time


class UnrulyLessons:
    holdout = 0

    def fit(self, name, threads):
        if name == "raise":
            raise ValueError("no")
        if name == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "hang":
            time.sleep(3600)
        return {"process": str(os.getpid()).encode()}

    def loss(self, model):
        return 1.0
