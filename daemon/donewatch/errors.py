"""Failures that are the user's to mend. Each message names the cause and the fix."""

import errno
import os
import re
import sys
from collections.abc import Callable

Complain = Callable[[str], None]
"""Tells the user of a problem that does not stop the command."""


def ignore(_problem: str) -> None:
    """A `Complain` for problems that do not matter to the command."""


class UserError(Exception):
    exit_code = 1


class NewerStateError(UserError):
    exit_code = 65  # EX_DATAERR


class AlreadyRunningError(UserError):
    exit_code = 75  # EX_TEMPFAIL


class OtherVersionError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "another version of donewatch is running on this state, so nothing was changed. Restart it "
            "first: run `donewatch install`, or stop and start `donewatch run` if you run that yourself."
        )


class ConfigError(UserError):
    exit_code = 78  # EX_CONFIG


def explain(error: BaseException) -> str:
    """An exception as a person would say it, without `[Errno 13]`."""
    if isinstance(error, OSError) and error.strerror:
        # A temporary file's name means nothing to the user, who will never find that file.
        path = re.sub(r"/[^/]*\.partial\Z", "", str(error.filename or ""))
        return (f"{path}: " if path else "") + error.strerror + _privacy_hint(error)
    return str(error) or type(error).__name__


def _privacy_hint(error: OSError) -> str:
    """macOS refuses a protected folder with EPERM, and a launch agent lacks the terminal's grants."""
    if sys.platform == "darwin" and error.errno == errno.EPERM:
        return (
            " (macOS keeps a service out of Documents, Desktop, Downloads, iCloud Drive and external disks."
            f" Use another folder, or give {os.path.realpath(sys.executable)} Full Disk Access"
            " in System Settings > Privacy & Security)"
        )
    return ""
