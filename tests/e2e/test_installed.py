"""Real installs outside the checkout, which fetch the dependencies with pip."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.needs import PROJECT
from tests.support.records import marker

pytestmark = pytest.mark.slow

USERS_ENVIRONMENT = dict(os.environ)  # pip's own settings, before a test hides the home
SOURCES = ("pyproject.toml", "README.md", "daemon", "systemd", "launchd")
UNITS = ("systemd/donewatch.service", "launchd/local.donewatch.plist")


def run(*command, env=None, **keys):
    env = USERS_ENVIRONMENT | (env or {})
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600, **keys)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, source, *options, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", folder / "venv")
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    run(*pip, "install", "--constraint", PROJECT / "requirements-dev.txt", *options, source)
    return folder / "venv/bin/donewatch"


def built(folder, kind="wheel"):
    run(sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder / "dist", cwd=PROJECT)
    return next((folder / "dist").iterdir())


def git_repository(folder):
    needs.programs("git", package="git")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", f"--git-dir={folder}/repo.git"]
    run(*git, "init", "--bare")
    run(*git, "--work-tree=.", "add", ".gitignore", *SOURCES, cwd=PROJECT)
    run(*git, "--work-tree=.", "commit", "--no-gpg-sign", "-m", "test", cwd=PROJECT)
    return folder / "repo.git"


def blocks(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (PROJECT / page).read_text())


def test_install_from_a_git_url_and_upgrade_from_a_clone_as_the_manual_says(home):
    repository = git_repository(home.path)
    run("git", "clone", repository, home.path / "clone")
    pipx = {
        "PIPX_HOME": f"{home.path}/pipx",
        "PIPX_BIN_DIR": f"{home.path}/bin",
        "PIPX_MAN_DIR": f"{home.path}/man",
    }
    pipx |= {"PIP_CONSTRAINT": str(PROJECT / "requirements-dev.txt"), "PIP_COMPILE": "no"}

    def follow(block):
        for line in block.replace("git+URL", f"git+file://{repository}").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "pipx":
                run(sys.executable, "-m", "pipx", *arguments, cwd=home.path / "clone", env=pipx)
            else:
                home.cli(*arguments, "--no-service")

    home.command = [home.path / "bin/donewatch"]
    follow(blocks("docs/guide.md")[0])
    follow(blocks("README.md")[0])
    home.once()
    home.write(marker("installed"))
    follow(blocks("docs/upgrading.md")[0])
    home.once()
    assert home.notes() == ["installed"]


def test_the_readmes_make_targets_exist():
    needs.programs("make", package="make")
    said = run("sh", "-ec", blocks("README.md")[1].replace("make ", "make --dry-run "), cwd=PROJECT)
    assert re.findall(r"donewatch \w+|pytest", said) == ["donewatch demo", "donewatch run", "pytest"]


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_a_built_package_fires_and_ships_the_units(home, kind):
    home.command = [install(home.path, built(home.path, kind), "--no-compile")]
    (package,) = home.path.glob("venv/lib/*/site-packages/donewatch")
    for unit in UNITS:
        assert (package / "install" / Path(unit).name).read_bytes() == (PROJECT / unit).read_bytes()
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
        executable = install(folder, built(folder), python="/usr/bin/python3")
        for part in ("tests/support", "tests/install", "systemd", "docs"):
            shutil.copytree(PROJECT / part, folder / part)
        run("chmod", "-R", "a+rX", folder)
        script = [
            "env",
            f"PYTHONPATH={folder}",
            "python3",
            "-u",
            "-m",
            "tests.install.under_systemd",
        ]
        said = run("bash", PROJECT / "tests/support/with-user-systemd", *script, executable, folder)
    assert said.endswith("all held\n")
