"""What is mounted where: file systems that other machines share, and disks that are not plugged in."""

import os
import re
from contextlib import suppress
from pathlib import Path

_LOCAL = re.compile(
    r"ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|jfs|reiserfs|nilfs2|apfs|hfs|hfsplus|ufs|vfat|msdos|exfat|ntfs3?"
    r"|fuseblk|tmpfs|ramfs|rootfs|overlay|aufs|ecryptfs|lxfs|wslfs|fuse\.(fuse-overlayfs|gocryptfs|encfs)"
)
"""The file systems that only this machine writes to. Any other may be shared, as clusters have many kinds."""
_FSTAB = Path("/etc/fstab")
_OCTAL_ESCAPE = re.compile(r"\\([0-7]{3})")
_PLACES_FOR_DISKS = tuple(map(Path, ("/mnt", "/media", "/run/media", "/Volumes")))


def empty_mount_point_above(folder: Path) -> Path | None:
    """A place at or above the folder where a disk belongs, and none is mounted."""
    import psutil

    real, mounted = Path(os.path.realpath(folder)), set[Path]()
    with suppress(OSError):  # Only this list shows a bind mount from the same file system.
        mounted = {Path(mount.mountpoint) for mount in psutil.disk_partitions(all=True)}
    above = [real, *real.parents]
    mounted = {path for path in above if path in mounted or os.path.ismount(path)}
    for point in _points_in_fstab():
        if point in above and point not in mounted:
            return point
    for place in filter(real.parents.__contains__, _PLACES_FOR_DISKS):
        # A desktop mounts a disk one level further down, in /media/USER.
        if not any(path.is_relative_to(place) for path in mounted):
            first, *rest = real.relative_to(place).parts
            return place.joinpath(first, *rest[: 1 if first == Path.home().name else 0])
    return None


def _points_in_fstab() -> list[Path]:
    try:
        rows = [line.split() for line in os.fsdecode(_FSTAB.read_bytes()).splitlines()]
    except OSError:
        return []
    points = (
        row[1] for row in rows if len(row) > 1 and not row[0].startswith("#") and row[1].startswith("/")
    )
    return [Path(os.path.realpath(_OCTAL_ESCAPE.sub(lambda m: chr(int(m[1], 8)), point))) for point in points]


def network_file_system(folder: str) -> str | None:
    """The type of the folder's file system, unless that is known to be a local one."""
    import psutil

    real = Path(os.path.realpath(folder))
    try:
        mounts = [
            mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)
        ]
    except OSError:
        return None  # There is no list of mounts, as in some containers.
    # Of two mounts on one folder, the later one hides the earlier.
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost.fstype if innermost and not _LOCAL.fullmatch(innermost.fstype) else None
