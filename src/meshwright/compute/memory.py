"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""The limit, the use, and the part of it that is idle file cache, in cgroups of version 2 and 1."""


def free_memory(root: Path = Path("/")) -> int:
    """Bytes: what the machine has free without swapping, or less under a container's limit."""
    import psutil

    return min([psutil.virtual_memory().available, *_room_in_cgroups(root)])


def _room_in_cgroups(root: Path) -> Iterator[int]:
    """Under each limit on our group and on those above it. Only Linux has any."""
    try:
        lines = (root / "proc/self/cgroup").read_bytes().decode(errors="replace").splitlines()
    except OSError:
        return
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller in _CGROUP_FILES:
            group = PurePosixPath(path.lstrip("/"))
            for name in (group, *group.parents):
                # A container sees only some of the folders, and "max" stands for no limit.
                with suppress(OSError, ValueError):
                    yield _room(root / "sys/fs/cgroup" / controller / name, controller)


def _room(folder: Path, controller: str) -> int:
    limit, use, idle = _CGROUP_FILES[controller]
    room = int((folder / limit).read_bytes()) - int((folder / use).read_bytes())
    with suppress(OSError):
        rows = dict(line.split() for line in (folder / "memory.stat").read_bytes().splitlines())
        room += int(rows.get(idle.encode(), 0))
    return room
