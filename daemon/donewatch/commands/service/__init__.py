"""The user service, and the files that `install` writes."""

import os
import sys
from pathlib import Path

from donewatch.claude import folders
from donewatch.commands.service.launchd import Launchd
from donewatch.commands.service.manager import Launch, Manager
from donewatch.commands.service.systemd import Systemd
from donewatch.common import places


def local_manager() -> Manager:
    """The service manager of this operating system. It may not be running."""
    return Launchd() if sys.platform == "darwin" else Systemd()


def launch_for(config_file: Path, state: Path) -> Launch:
    """How to start the daemon. A service does not inherit the shell's variables, so they are recorded."""
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "donewatch" else [sys.executable, "-P", "-m", "donewatch"]
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "DONEWATCH_CONFIG": str(config_file),
        "DONEWATCH_STATE_DIR": str(state),
    }
    # These are passed on only if they are set. A hook that runs Claude Code inherits them, and the
    # client looks for its login elsewhere once its variable has a value, even the default one.
    for name in (folders.CONFIG_VARIABLE, "XDG_DATA_HOME"):
        if value := os.environ.get(name):
            environment[name] = str(places.absolute(value))
    return Launch([*program, "run", "--wait-for-config"], environment)
