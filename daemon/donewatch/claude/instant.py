"""The Claude Code plugin that `install --instant` writes, with which `/done` costs no model turn.

The client loads a plugin from any folder in `skills/`, so the user's settings need no edit. The
plugin runs `instant.sh` for each prompt. It also holds the original of each command file, from which
the script learns which commands to stop and whether the user has edited one since.
"""

import json
from pathlib import Path

from donewatch.disk import checksums

PLUGIN = "donewatch-instant@skills-dir"
"""What the client's settings and its `plugin` command call it."""
AFTER_REMOVAL = (
    "restart any open Claude Code session: until then it warns at each prompt that the plugin is gone."
)

# The script may be gone while the hook is still loaded. The shell would then exit with code 2, which
# makes the client refuse every prompt.
_COMMAND = '[ ! -r "$CLAUDE_PLUGIN_ROOT/instant.sh" ] || . "$CLAUDE_PLUGIN_ROOT/instant.sh"'


def folder(claude_folder: Path) -> Path:
    return claude_folder / "skills" / "donewatch-instant"


def files(claude_folder: Path, commands: dict[str, str]) -> dict[Path, str]:
    """The text of each file of the plugin. `commands` has the text of each command file, by name."""
    plugin = folder(claude_folder)
    description = f"Ends the turn at /done, with no request to the model. {checksums.CHECKSUM_LABEL}"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": _COMMAND, "timeout": 5}]}]}
    return {
        **{plugin / "originals" / f"{name}.md": text for name, text in commands.items()},
        plugin / "instant.sh": Path(__file__).with_name("instant.sh").read_text(encoding="utf-8"),
        plugin / "hooks/hooks.json": _json(description=description, hooks=hooks),
        plugin / ".claude-plugin/plugin.json": _json(name=plugin.name, description=description),
    }


def installed_files(claude_folder: Path) -> list[Path]:
    """The plugin's files that exist now, whether or not the user has edited them."""
    originals = sorted(folder(claude_folder).glob("originals/*.md"))
    return [path for path in (*originals, *files(claude_folder, {})) if path.is_file()]


def is_installed(claude_folder: Path) -> bool:
    """An edited file that `--no-instant` left behind does not count."""
    return all(path.is_file() for path in files(claude_folder, {}))


def remove_empty_folders(claude_folder: Path) -> None:
    plugin = folder(claude_folder)
    for path in (*plugin.glob("*"), plugin):
        if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
            path.rmdir()


def _json(**fields: object) -> str:
    return json.dumps(fields, indent=2) + "\n"
