"""Older macOS leaves a placeholder, `.<name>.icloud`, in place of a file that iCloud has evicted.

Removing the placeholder removes the file from iCloud. What the file holds cannot be read from it,
and a new file of that name might replace it.
"""

import os
from contextlib import suppress
from pathlib import Path


class EvictedError(OSError):
    def __init__(self, placeholder: Path) -> None:
        name = real_name(placeholder.name)
        super().__init__(f"iCloud has evicted {name} in {placeholder.parent}. Download that folder.")


def placeholder_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.icloud")


def is_evicted(path: Path) -> bool:
    return os.path.lexists(placeholder_of(path))


def placeholders(folder: Path, pattern: str) -> list[Path]:
    """Those of the files that the glob would find. A folder that cannot be read has none."""
    with suppress(OSError):
        return sorted(folder.glob(str(placeholder_of(Path(pattern)))))
    return []


def is_placeholder(name: str) -> bool:
    return name.startswith(".") and name.endswith(".icloud")


def real_name(name: str) -> str:
    """The name of the file that a placeholder stands for. Any other name stays as it is."""
    return name[1:].removesuffix(".icloud") if is_placeholder(name) else name
