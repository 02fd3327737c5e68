"""Keeps the trainer and plug-ins from filling the container, all of which the kernel would then kill at once."""

import math
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from .. import cgroup

# What the worker can still allocate when the trainer is killed. A plug-in goes sooner, so it takes no trainer with it.
TRAINER_RESERVE_BYTES, PLUGIN_RESERVE_BYTES = 200 * 2**20, 320 * 2**20
_OVERSHOOT_BYTES = 100 * 2**20
_PAUSE_SECONDS = 0.05
# Finding a process's children reads every process, so it is done less often.
_LOOKS_PER_LISTING = 20


class MemoryGuard:
    """Kills a process, busy or idle, once its container has less than the reserve left, or it has over `most_bytes`.

    Between two looks, the process's RLIMIT_DATA refuses an allocation that would go far into the reserve. That
    limit alone would not do: it knows nothing of the worker's growth, and counts pages that are never touched.
    """

    def __init__(self, pid: int, reserve_bytes: int, most_bytes: float = math.inf) -> None:
        self.has_killed = False
        self._pid, self._reserve, self._most = pid, reserve_bytes, most_bytes
        self._cgroups = cgroup.limited_cgroups()
        if self._cgroups or most_bytes < math.inf:
            threading.Thread(target=self._guard, name="memory-guard", daemon=True).start()

    def _guard(self) -> None:
        with suppress(psutil.NoSuchProcess):
            process, family = psutil.Process(self._pid), []
            for look in count():
                if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                    return
                if self._most < math.inf and look % _LOOKS_PER_LISTING == 0:
                    family = [process, *process.children(recursive=True)]
                if sum(map(_resident_bytes, family)) > self._most or not self._keep_reserve(process):
                    break
                time.sleep(_PAUSE_SECONDS)
            self.has_killed = True
            for member in family or [process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()

    def _keep_reserve(self, process: psutil.Process) -> bool:
        """Returns whether the container still has it."""
        if not self._cgroups:
            return True
        if (spare := min(map(cgroup.free_memory, self._cgroups)) - self._reserve) < 0:
            return False
        _, ceiling = process.rlimit(psutil.RLIMIT_DATA)
        allowed = min(process.memory_info().data + spare + _OVERSHOOT_BYTES, _finite(ceiling))
        process.rlimit(psutil.RLIMIT_DATA, (int(allowed), ceiling))
        return True


def offer_to_oom_killer() -> None:
    """Under memory pressure the kernel should take this process, and not the worker."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def _finite(limit: int) -> int:
    return 2**62 if limit == psutil.RLIM_INFINITY else limit
