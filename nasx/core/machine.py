"""How much memory this process may use."""

import os
import sys
from pathlib import Path


def memory_limit() -> int:
    """Bytes: the least of the machine's memory, a container's or a job's share, and `ulimit`.

    It is the limit and not what is free, so that the same command makes the same plans tomorrow.
    """
    if sys.platform == "win32":
        return 2**33
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_control_group_limits()]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def _control_group_limits() -> list[int]:
    own, root, files = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"), []
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controllers, name = line.split(":", 2)
        for group in (Path(name.lstrip("/")), *Path(name.lstrip("/")).parents):
            if controllers in ("", "memory"):
                files.append(root / controllers / group / ("memory.limit_in_bytes" if controllers else "memory.max"))
    return [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
