"""Which file systems send no file events when another machine, or Windows, writes to them."""

import os
import re
from pathlib import Path

_SILENT = re.compile(
    r"nfs4?|cifs|smb3?|smbfs|afpfs|webdav|9p|drvfs|virtiofs|vboxsf|ceph|afs|fuse\.(sshfs|rclone|grpcfuse|s3fs)"
)


def silent_file_system(folder: str) -> str | None:
    """The type of the folder's file system, if it is one of those."""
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
    return innermost.fstype if innermost and _SILENT.fullmatch(innermost.fstype) else None
