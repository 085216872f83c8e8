"""The layout of the source. `make lint` checks its imports."""

import ast
import re
from collections import Counter

from tests.bench.mutants import MUTANTS
from tests.support.needs import PROJECT

SOURCE = PROJECT / "daemon/donewatch"
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}
OF_THE_CLIENT = re.compile(
    r"\.jsonl|\.claude\b|CLAUDE_[A-Z]|SKILL\.md|settings\.json|command-name|tool_result|^/?projects/?$"
    r"|sessionId|gitBranch|parentUuid|forkedFrom|entrypoint|isSidechain|isMeta|cleanupPeriodDays"
)


def strings(tree):
    """The strings in the code. Docstrings may speak of anything."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    return [str(node.value) for node in constants if isinstance(node.value, str | bytes)]


def test_only_the_clients_package_spells_its_keys_and_paths():
    found = {
        (str(path), text)
        for path, tree in TREES.items()
        for text in filter(OF_THE_CLIENT.search, strings(tree))
    }
    outside = {(path, text) for path, text in found if not path.startswith("claude/")}
    assert found
    assert outside == set()


def test_no_two_classes_have_one_name():
    classes = (node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(classes).items() if count > 1 and name[0] != "_"] == []


def test_every_mutant_still_fits_the_source():
    assert [
        name for name, (file, old, *_) in MUTANTS.items() if (SOURCE / file).read_text().count(old) != 1
    ] == []
