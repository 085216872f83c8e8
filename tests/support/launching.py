"""Runs donewatch without the cost of starting Python and importing it, which is most of a test's time.

A command that only reads and writes files runs in this process. The daemon, and a command that runs hooks, is
forked from a server that has imported everything: a real process, with its own pid, signals and environment.
A donewatch that is patched, wrapped in another program or given another locale gets a fresh Python.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import select
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import chdir
from functools import cache
from unittest import mock

from click.testing import CliRunner

import donewatch
from donewatch.__main__ import main
from donewatch.cli.main import cli

IN_THIS_PROCESS = (
    "list",
    "search",
    "report",
    "show",
    "status",
    "history",
    "doctor",
    "mark",
    "reopen",
    "restore",
    "forget",
)


class Launcher:
    """Has `Popen` and `run` as `subprocess` does, and leaves to that whatever needs a fresh Python."""

    def __init__(self, executable):
        self._executable = str(executable)

    def Popen(self, command, *, env, cwd=None, **streams):
        if self._needs_a_fresh_python(command, env):
            return subprocess.Popen(command, env=env, cwd=cwd, **streams)
        return _Forked({"argv": command, "env": env, "cwd": str(cwd or os.getcwd())}, streams)

    def run(self, command, *, env, cwd, timeout, **options):
        if self._needs_a_fresh_python(command, env):
            return subprocess.run(command, env=env, cwd=cwd, timeout=timeout, **options)
        if command[1] in IN_THIS_PROCESS:
            return _run_in_this_process(command, env, cwd)
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            process = self.Popen(
                command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            try:
                process.wait(timeout)
            finally:
                process.kill()
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(command, process.returncode, stdout.read(), stderr.read())

    def _needs_a_fresh_python(self, command, env):
        is_plain = command[0] == self._executable and len(command) > 1 and env.get("LANG") == "C.UTF-8"
        sets_python_up = any(
            name.startswith(("PYTHON", "LC_")) and value != os.environ.get(name)
            for name, value in env.items()
        )
        # On macOS, a process that has loaded FSEvents must not fork.
        return not is_plain or sets_python_up or sys.platform == "darwin"


def _run_in_this_process(command, env, cwd):
    try:
        with mock.patch.dict(os.environ, env, clear=True), chdir(cwd):
            time.tzset()
            result = CliRunner().invoke(cli, command[1:], prog_name="donewatch", catch_exceptions=False)
    finally:
        time.tzset()
        gc.enable()  # `list` and `search` turn it off.
    return subprocess.CompletedProcess(command, result.exit_code, result.stdout, result.stderr)


class _Forked:
    """A child of the server, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, request, streams):
        self.returncode = None
        self._line, theirs = socket.socketpair()
        with theirs, open(os.devnull, "r+b") as nothing:
            files = [streams[name] for name in ("stdin", "stdout", "stderr")]
            descriptors = [(nothing if file == subprocess.DEVNULL else file).fileno() for file in files]
            socket.send_fds(_server(), [b"."], [theirs.fileno(), *descriptors])
        self._line.sendall(json.dumps(request).encode() + b"\n")
        self.pid = self._receive_number()

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._line], [], [], timeout)[0]:
            self.returncode = self._receive_number()
            self._line.close()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired("donewatch", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(9)

    def _receive_number(self):
        return int(self._line.recv(12, socket.MSG_WAITALL))


@cache
def _server():
    """It ends when this process does, as its input is then closed."""
    ours, theirs = socket.socketpair()
    environment = {"LANG": "C.UTF-8", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    with theirs:
        server = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env=environment)
    atexit.register(lambda: (ours.close(), server.wait()))
    return ours


def _serve():
    for module in pkgutil.walk_packages(donewatch.__path__, "donewatch."):
        if not module.name.startswith(("donewatch.browse", "donewatch.terminal.reading_view")):
            importlib.import_module(module.name)
    gc.freeze()
    requests = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if (middle := os.fork()) == 0:
            requests.close()
            if os.fork() == 0:  # So the server need not wait for the command.
                _fork_and_report(socket.socket(fileno=descriptors[0]), descriptors[1:])
            os._exit(0)
        os.waitpid(middle, 0)
        for descriptor in descriptors:
            os.close(descriptor)


def _fork_and_report(line, streams):
    with line.makefile("rb") as file:
        request = json.loads(file.readline())
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if (pid := os.fork()) == 0:
        line.close()
        os._exit(_run_as_main(**request))
    line.sendall(b"%12d" % pid)
    line.sendall(b"%12d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _run_as_main(argv, env, cwd):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    sys.argv = argv
    try:
        main()
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
    return 0


if __name__ == "__main__":
    _serve()
