"""Lessons that misbehave on request. They are here so that the trainer's process can import them."""

import mmap
import os
import signal
import time

MIB = 2**20


class UnrulyTrainingSet:
    holdout = 0

    def fit(self, name, threads):
        if name == "raise":
            raise ValueError("no")
        if name == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "hang":
            time.sleep(3600)
        if name in ("gulp", "creep", "share"):
            _allocate(name)
        return {"process": str(os.getpid()).encode()}

    def loss(self, model):
        return 1.0


def _allocate(manner):
    """A gibibyte: at once, bit by bit, or as shared memory, which no resource limit counts."""
    if manner == "gulp":
        return b"x" * 1024 * MIB
    held = []
    for _ in range(256):
        held.append(mmap.mmap(-1, 4 * MIB, mmap.MAP_SHARED if manner == "share" else mmap.MAP_PRIVATE))
        held[-1].write(b"x" * 4 * MIB)
        time.sleep(0.01)
    return held
