"""How much more of the host's memory this process can take."""

from contextlib import suppress
from pathlib import Path

import psutil

_OWN_GROUP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def available_bytes() -> int:
    """psutil sees the whole machine, but a container or a Slurm job has a limit of its own."""
    free: list[int] = [psutil.virtual_memory().available]
    with suppress(OSError):
        group = Path(_OWN_GROUP.read_text().strip().rpartition("::/")[2])
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # without a limit, it says "max"
                limit = int((_GROUPS / level / "memory.max").read_text())
                free.append(limit - psutil.Process().memory_info().rss)
    return min(free)
