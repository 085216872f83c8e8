"""A scratch home with a real donewatch in it, driven from outside. Needs only the standard library."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.records import append, marker, new_id

EXECUTABLE = Path(sys.executable).with_name("donewatch")
EVERY_EVENT = ["done", "settled", "closed", "reopened"]
# A patch. While `~/hang` is there, each call on a path in `kept` blocks, as on a share whose server is gone.
HANGING = """
import os, time
def hanging(call):
    def wrapped(path, *more, **keys):
        while "/kept" in str(path) and os.access(os.environ["HOME"] + "/hang", os.F_OK):
            time.sleep(0.05)
        return call(path, *more, **keys)
    return wrapped
for name in ("stat", "lstat", "open", "scandir", "listdir"):
    setattr(os, name, hanging(getattr(os, name)))
"""


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.01)
    return result


def shell_hook(name, run, **keys):
    pairs = "".join(f"{key} = {json.dumps(value)}\n" for key, value in {"run": run, **keys}.items())
    return f'[hooks.{name}]\ntype = "shell"\n{pairs}'


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def tree(folder):
    """A running daemon may rename or remove a file meanwhile, which is then left out.

    So are an archive's records of when its sessions were made, which `tests/archive/test_created.py` covers.
    """
    found = {}
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):
            if path.is_file() and path.parent.name != "created":
                found[str(path.relative_to(folder))] = path.read_bytes()
    return found


class Home:
    launcher = subprocess
    """What starts donewatch. The tests put a quicker one here, and the benchmarks keep this one."""

    def __init__(self, path):
        self.path = Path(path).resolve()
        self.claude = self.path / ".claude"
        self.root = self.claude / "projects"
        self.root.mkdir(parents=True)
        (self.claude / "sessions").mkdir()
        self.config = self.path / "config.toml"
        self.state = self.path / "state"
        data = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
        self.default_archive = self.path / data / "donewatch/archive"
        self.env = {
            "HOME": str(self.path),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "DONEWATCH_CONFIG": str(self.config),
            "DONEWATCH_STATE_DIR": str(self.state),
        }
        if "PYTHONPATH" in os.environ:  # `make mutants` puts a broken copy of the package there
            self.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        self.command = [str(EXECUTABLE)]
        self.daemon = None
        self.configure()

    def configure(self, settings="", hooks="", on="done", **keys):
        """Writes a config whose first hook, `seen`, appends each event to a file. It gets the `keys`."""
        seen = shell_hook("seen", 'cat >> "$HOME/seen"', on=on, **keys)
        self.config.write_text(f"{settings}\n{seen}\n{hooks}\n")

    def patch(self, code):
        """Runs `code` in every donewatch process before it starts."""
        self.command = [sys.executable, "-c", f"{code}\nfrom donewatch.__main__ import main; main()"]

    def session(self, project="-home-me-shop"):
        return self.root / project / f"{new_id()}.jsonl"

    def write(self, *rows):
        return append(self.session(), *rows)

    def text(self, name):
        path = self.path / name
        return path.read_text(errors="replace") if path.exists() else ""

    def events(self):
        return [json.loads(row) for row in self.text("seen").split("\n")[:-1]]

    def notes(self):
        return [event["note"] for event in self.events() if event["note"] != "fence"]

    def kinds(self):
        return [event["event"] for event in self.events() if event["note"] != "fence"]

    def logged(self, name):
        entries = (json.loads(row) for row in self.text("log").split("\n")[:-1] if row.startswith("{"))
        return [entry for entry in entries if entry["event"] == name]

    def fence(self):
        """Returns once all that was written before has been read, logged, and delivered to `seen`.

        A marker with no timestamp might be a copy of anything, so it waits for a sweep and the backlog.
        """
        path = append(self.session("-fence"), marker("fence", timestamp=None))
        until(lambda: path.stem in self.text("seen") and path.stem in self.text("log"))

    def expect(self, *notes):
        until(lambda: len(self.notes()) >= len(notes))
        self.fence()
        assert sorted(self.notes()) == sorted(notes), self.notes()

    def start(self, *arguments):
        with (self.path / "log").open("wb") as log:
            command = [*self.command, "run", "--log-format", "json", *map(str, arguments)]
            self.daemon = self.launcher.Popen(
                command, env=self.env, cwd=self.path, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        until(lambda: "daemon.ready" in self.text("log") or self.daemon.poll() is not None, 120)
        assert self.daemon.poll() is None, self.text("log")

    def stop(self, how=signal.SIGTERM):
        self.daemon.send_signal(how)
        return self.daemon.wait(30)

    def kill(self):
        self.stop(signal.SIGKILL)

    @contextmanager
    def frozen(self):
        """The daemon sees all that happens inside at once."""
        self.daemon.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.daemon.send_signal(signal.SIGCONT)

    @contextmanager
    def client_holding(self, transcript):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as client:
            entry = self.claude / "sessions" / f"{client.pid}.json"
            entry.write_text(json.dumps({"pid": client.pid, "sessionId": transcript.stem}))
            yield client
        entry.unlink(missing_ok=True)

    def cli(self, *arguments, code=0):
        """With `code` None, any exit code will do."""
        done = self.launcher.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self.path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}: {done.stdout}{done.stderr}"
        return done

    @contextmanager
    def in_background(self, *arguments):
        """A command that must end by itself once the block has."""
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self.launcher.Popen([*self.command, *map(str, arguments)], env=self.env, **quiet)
        try:
            yield process
            process.wait(60)
        finally:
            process.kill()
            process.wait()

    def json(self, *arguments):
        return [json.loads(row) for row in self.cli(*arguments, "--json", code=None).stdout.splitlines()]

    def status(self):
        return self.json("status")[0]

    def once(self, code=0):
        return self.cli("run", "--once", code=code)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon and self.daemon.poll() is None:
            self.kill()
