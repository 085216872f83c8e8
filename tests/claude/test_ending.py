import pytest

from donewatch.claude.ending import read_ending
from donewatch.common.text import iso_time
from tests.support.records import ago, append, line, prompt, queued_prompt, reply, title, tool_result

THEN = ago(60)


@pytest.mark.parametrize(
    "last",
    [prompt(), reply(), queued_prompt(), reply("x" * 100_000)],
    ids=["prompt", "reply", "queued", "long"],
)
@pytest.mark.parametrize("before", [[], [prompt()]], ids=["alone", "after another"])
def test_last_prompt_or_reply_is_found_behind_any_bookkeeping(tmp_path, before, last):
    noise = [tool_result("x" * 70_000), reply(isSidechain=True), *[title("t")] * 2000, line(prompt())[:50]]
    path = append(tmp_path / "s.jsonl", *before, last | {"timestamp": THEN}, *noise)
    assert iso_time(read_ending(path).last_active_at + 1e-4) == THEN


def test_empty_or_missing_file_has_no_ending(tmp_path):
    assert read_ending(tmp_path / "s.jsonl") == read_ending(append(tmp_path / "s.jsonl")) == (None,) * 4
