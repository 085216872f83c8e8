"""`doctor` notices when the user's words stand in a shape that is not read."""

import pytest

from donewatch.claude import drift
from tests.support import shapes
from tests.support.records import append, prompt
from tests.support.shapes import HUMAN, call, question, queue, result

DRIFTS = {
    "another wording of a refusal": [
        call("Bash"),
        result("The user declined, and the user said:\nno", is_error=True),
    ],
    "a reason in another field": [
        call("Bash"),
        result("Declined.", is_error=True, feedbackTyped=True, why="no"),
    ],
    "answers in another field": [
        question(),
        result('"Which one?"="Redis"', "q1", toolUseResult={"picks": []}),
    ],
    "another change to the queue": [queue("absorb", "more")],
    "other content in the queue": [queue("enqueue", {"text": "more"})],
    "another origin": [prompt(origin={"kind": "person"})],
    "other content in a prompt": [prompt([{"type": "input_text", "text": "more"}], **HUMAN)],
}
KNOWN = {name: make for name, make in shapes.EVERY_SHAPE.items() if "unknown" not in name}


@pytest.mark.parametrize("name", [*DRIFTS, *KNOWN])
def test_only_unknown_shapes_are_reported(tmp_path, name):
    path = str(append(tmp_path / "s.jsonl", *(DRIFTS.get(name) or KNOWN[name]("zebra"))))
    assert bool(drift.missed_words(path, modified_at=0, since=0)) == (name in DRIFTS)
    assert drift.missed_words(path, modified_at=0, since=float("inf")) is None


def test_doctor_names_the_file(home):
    path = home.write(*DRIFTS["another origin"])
    said = " ".join(home.cli("doctor", code=1).stdout.split())
    assert f"{path.name} has an unknown shape" in said
