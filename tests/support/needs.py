"""Skips a test that needs what is missing. With REQUIRE_TOOLS set, as in CI, it fails instead."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
ANY_BYTES_IN_NAMES = sys.platform != "darwin"
"""APFS refuses a file name that is not UTF-8."""
ODD_NAME = os.fsdecode(b"caf\xe9") if ANY_BYTES_IN_NAMES else "caf\u00e9"
"""A file name that is not UTF-8, or where there can be none, one that is not ASCII."""


def lacking(reason):
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(reason)


def programs(*names, package):
    if missing := [name for name in names if not shutil.which(name)]:
        lacking(f"needs {', '.join(missing)}: install {package}")


def user_namespaces():
    programs("unshare", "nsenter", package="util-linux")
    if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
        lacking("needs unprivileged user namespaces")


def claude():
    path = PROJECT / os.environ.get("TEST_CLAUDE", ".tools/claude/node_modules/.bin/claude")
    if not path.exists():
        lacking("needs Claude Code: run `make tools`, which needs npm")
    return path
