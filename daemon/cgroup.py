"""The memory that a container has left, as cgroup v2 counts it."""

from contextlib import suppress
from pathlib import Path

# The kernel gives these back before it kills anything.
_RECLAIMABLE = ("active_file", "inactive_file", "slab_reclaimable")


def limited_cgroups(mount: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> list[Path]:
    """This process's cgroup and its ancestors, where they limit memory. Under cgroup v1 there are none."""
    with suppress(FileNotFoundError):
        for line in membership.read_text().splitlines():
            if line.startswith("0::/"):
                own = Path(line.removeprefix("0::/"))
                limits = [mount / group / "memory.max" for group in (own, *own.parents)]
                return [limit.parent for limit in limits if limit.exists() and limit.read_text().strip() != "max"]
    return []


def free_memory(cgroup: Path) -> float:
    """Bytes that can still be allocated there. The limit is read each time, since a pod can be resized as it runs."""
    limit = (cgroup / "memory.max").read_text().replace("max", "inf")
    counts = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    reclaimable = sum(int(counts.get(name, 0)) for name in _RECLAIMABLE)
    return float(limit) - int((cgroup / "memory.current").read_text()) + reclaimable
