"""Rules of the source's layout that neither ruff nor import-linter can state. `make lint` runs this."""

import ast
import re
import sys
from collections import Counter

from tests.support.needs import PROJECT

SOURCE = PROJECT / "daemon/donewatch"
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}
OF_THE_CLIENT = re.compile(
    r"\.jsonl|\.claude\b|CLAUDE_[A-Z]|SKILL\.md|settings\.json|command-name|tool_result|^/?projects/?$"
    r"|sessionId|gitBranch|parentUuid|forkedFrom|entrypoint|isSidechain|isMeta|cleanupPeriodDays"
)
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def strings(tree):
    """The strings in the code. Docstrings may speak of anything."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    return [str(node.value) for node in constants if isinstance(node.value, str | bytes)]


def problems():
    spelled = {
        (path, text) for path, tree in TREES.items() for text in filter(OF_THE_CLIENT.search, strings(tree))
    }
    if not spelled:
        yield "No key of the client's was found anywhere, so this check is broken."
    for path, text in sorted(spelled):
        if path.parts[0] != "claude":
            yield f"{path} spells a key or a path of the client's, which only claude/ may do: {text!r}"
    classes = (node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    for name, count in Counter(classes).items():
        if count > 1 and not name.startswith("_"):
            yield f"{count} classes are named {name}."
    for path in SOURCE.glob("redact/[a-z]*.py"):
        if POSSESSIVE_GROUP.search(path.read_text()):
            yield f"{path} repeats a group possessively, which Python before 3.11.5 gets wrong."


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
