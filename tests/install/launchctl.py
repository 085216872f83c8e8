"""A stand-in for launchctl that records its calls, and starts the agent as its plist says."""

import json
import os
import plistlib
import signal
import subprocess
import sys
from pathlib import Path

home, (verb, *arguments) = Path.home(), sys.argv[1:]
loaded, leaving = home / "launchd.pid", home / "launchd.leaving"
with (home / "launchd.calls").open("a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)

if verb == "print" and arguments[0].count("/") == 2:
    if not loaded.exists():
        sys.exit(113)
    process = subprocess.run(["ps", "-o", "stat=", "-p", loaded.read_text()], capture_output=True, text=True)
    is_running = process.stdout.strip()[:1] not in ("", "Z")
    state = f"running\n\tpid = {loaded.read_text()}" if is_running else "not running"
    print(f"{arguments[0]} = {{\n\tstate = {state}\n}}")
elif verb == "bootout":
    if not loaded.exists():
        sys.exit(3)
    os.kill(int(loaded.read_text()), signal.SIGTERM)
    loaded.rename(leaving)
elif verb == "bootstrap":
    if leaving.exists():  # `bootout` is asynchronous
        leaving.unlink()
        print("Bootstrap failed: 5: Input/output error", file=sys.stderr)
        sys.exit(5)
    agent = plistlib.loads(Path(arguments[1]).read_bytes())
    streams = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
    environment = {"HOME": str(home)} | agent["EnvironmentVariables"]
    with open(agent.get("StandardErrorPath", os.devnull), "ab") as stderr:
        job = subprocess.Popen(agent["ProgramArguments"], env=environment, cwd="/", stderr=stderr, **streams)
    loaded.write_text(str(job.pid))
