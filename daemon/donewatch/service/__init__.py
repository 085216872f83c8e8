"""The user service, and the files that `install` writes."""

import os
import sys
from pathlib import Path

from donewatch import places
from donewatch.service.launchd import Launchd
from donewatch.service.manager import Launch, Manager
from donewatch.service.systemd import Systemd


def this_machines_manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def launch_for(config_file: Path, state: Path) -> Launch:
    """A service has neither the shell's PATH nor its variables, so it is given them resolved."""
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "donewatch" else [sys.executable, "-P", "-m", "donewatch"]
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "DONEWATCH_CONFIG": str(config_file),
        "DONEWATCH_STATE_DIR": str(state),
    }
    # Only those that are set: hooks inherit them, and Claude Code looks for its login elsewhere
    # once CLAUDE_CONFIG_DIR has a value, even the default one.
    for name in ("CLAUDE_CONFIG_DIR", "XDG_DATA_HOME"):
        if value := os.environ.get(name):
            environment[name] = str(places.absolute(value))
    return Launch([*program, "run"], environment)
