"""Real installs outside the checkout, which fetch the dependencies with pip."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.needs import PROJECT
from tests.support.records import marker

USERS_ENVIRONMENT = dict(os.environ)  # pip's own settings, before a test hides the home
SOURCES = ("pyproject.toml", "README.md", "daemon", "systemd", "launchd")
UNITS = ("systemd/donewatch.service", "launchd/local.donewatch.plist")


def run(*command, **keys):
    done = subprocess.run(command, env=USERS_ENVIRONMENT, capture_output=True, text=True, timeout=600, **keys)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, source, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", folder / "venv")
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    run(*pip, "install", "--constraint", PROJECT / "requirements-dev.txt", source)
    return folder / "venv/bin/donewatch"


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=PROJECT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    needs.programs("git", package="git")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", f"--git-dir={folder}/repo.git"]
    run(*git, "init", "--bare")
    run(*git, "--work-tree=.", "add", ".gitignore", *SOURCES, cwd=PROJECT)
    run(*git, "--work-tree=.", "commit", "--no-gpg-sign", "-m", "test", cwd=PROJECT)
    return f"git+file://{folder}/repo.git"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_fires_and_ships_the_units(home, source):
    home.command = [install(home.path, source(home.path))]
    (package,) = home.path.glob("venv/lib/*/site-packages/donewatch")
    for unit in UNITS:
        assert (package / "commands/service" / Path(unit).name).read_bytes() == (PROJECT / unit).read_bytes()
    home.cli("install", "--no-service")
    home.start()
    home.write(marker("installed"))
    home.expect("installed")


def test_life_of_the_service_under_a_real_systemd():
    if sys.platform != "linux" or os.geteuid() != 0:
        needs.lacking("needs root on Linux, to start `systemd --user` for a throwaway user")
    needs.programs(
        "/lib/systemd/systemd", "systemd-analyze", "/usr/bin/python3", package="systemd and python3"
    )
    with tempfile.TemporaryDirectory() as name:  # where that user can read
        folder = Path(name)
        executable = install(folder, wheel(folder), python="/usr/bin/python3")
        for part in ("tests/support", "tests/commands/service", "systemd"):
            shutil.copytree(PROJECT / part, folder / part)
        run("chmod", "-R", "a+rX", folder)
        script = [
            "env",
            f"PYTHONPATH={folder}",
            "python3",
            "-u",
            "-m",
            "tests.commands.service.under_systemd",
        ]
        said = run(
            "bash", PROJECT / "tests/support/with-user-systemd", *script, executable, folder / UNITS[0]
        )
    assert said.endswith("all held\n")
