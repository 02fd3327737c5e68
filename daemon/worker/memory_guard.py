"""Keeps the trainer from filling the container: under cgroup v2, Kubernetes has the kernel kill all of it at once."""

import threading
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import psutil

from .. import cgroup

# What the worker can still allocate when the trainer is killed.
_RESERVE_BYTES = 200 * 2**20
_PAUSE_SECONDS = 0.05


class MemoryGuard:
    """Kills a process, busy or idle, once its container has less than the reserve left.

    Between two looks, the process's RLIMIT_DATA refuses an allocation that would take over half of the reserve. That
    limit alone would not do: it knows nothing of the worker's growth, and counts pages that are never touched.
    """

    def __init__(self, process: BaseProcess) -> None:
        self.has_killed = False
        self._process = process
        self._cgroups = cgroup.limited_cgroups()
        if self._cgroups:
            threading.Thread(target=self._watch, name="trainer-memory", daemon=True).start()

    def _watch(self) -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self._process.pid)
            _, ceiling = process.rlimit(psutil.RLIMIT_DATA)
            while (free := min(map(cgroup.free_memory, self._cgroups))) >= _RESERVE_BYTES:
                allowed = min(process.memory_info().data + free - _RESERVE_BYTES / 2, _finite(ceiling))
                process.rlimit(psutil.RLIMIT_DATA, (int(allowed), ceiling))
                if wait([self._process.sentinel], _PAUSE_SECONDS):
                    return
            self.has_killed = True
            process.kill()


def _finite(limit: int) -> int:
    return 2**62 if limit == psutil.RLIM_INFINITY else limit
