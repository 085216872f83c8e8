"""What `install --instant` adds to each prompt."""

import json
import statistics
import subprocess
from functools import partial

from tests.bench.measure import target, timed

PROMPTS = {"a short prompt": "fix it", "a prompt of 1 MB": "word " * 200_000, "/done": "/done shipped"}


def instant(home):
    """the client's hook, from the start of its shell to its exit, median of 100"""
    home.cli("install", "--no-service", "--instant")
    plugin = home.claude / "skills/donewatch-instant"
    (group,) = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]["UserPromptSubmit"]
    for name, prompt in PROMPTS.items():
        run = partial(
            subprocess.run,
            ["/bin/sh", "-c", group["hooks"][0]["command"]],
            input=json.dumps({"prompt": prompt}, separators=(",", ":")).encode(),
            env=home.env | {"CLAUDE_PLUGIN_ROOT": str(plugin)},
            capture_output=True,
            check=True,
        )
        assert bool(run().stdout) == (name == "/done")
        target(f"{name}, ms", statistics.median(timed(run) for _ in range(100)) * 1000, 10)
