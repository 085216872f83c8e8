import json
import re

import pytest
from markdown_it import MarkdownIt

from donewatch.hooks.log import LogHook
from tests.support.home import tree, until
from tests.support.jobs import HOSTILE, job
from tests.support.records import marker


def test_json_line_in_a_new_private_folder(tmp_path):
    path = tmp_path / "a/b/done.jsonl"
    LogHook(path=str(path)).run(job(tmp_path, note=HOSTILE))
    (line,) = path.read_text().splitlines()
    assert json.loads(line)["note"] == HOSTILE
    assert path.stat().st_mode & 0o077 == 0


def test_template_is_filled_once_with_inert_text(tmp_path):
    path = tmp_path / "done.md"
    path.write_text("# saved without a last newline")
    hook = LogHook(path=str(path), format="{{{tags}}} [{title}] {note}")
    hook.run(job(tmp_path, note="{cwd}\n\x1b[2J", tags=("a", "b")))
    assert path.read_text().splitlines()[1:] == ["{a b} [] {cwd}\\n\\x1b[2J"]


def test_full_disk_leaves_no_half_line(home, namespace):
    namespace("mkdir ~/logs; mount -t tmpfs -o size=8k tmpfs ~/logs; head -c 4096 /dev/zero > ~/logs/filler")
    home.configure(hooks='[hooks.work]\ntype = "log"\npath = "logs/work"\nformat = "{note}"')
    home.start()
    home.write(marker("short"), marker("x" * 6000))
    assert "No space" in until(lambda: home.logged("hook.retry"))[0]["error"]
    namespace("rm ~/logs/filler")
    home.cli("retry")
    until(lambda: namespace("cat ~/logs/work") == f"short\n{'x' * 6000}\n")


@pytest.mark.parametrize(
    ("path", "note", "written"),
    [
        ("{date}/{time}.md", "", "2026-12-26/02:05.md"),
        ("{old} {{date}}/{note}.md", "a", "{old} {2026-12-26}/a.md"),
        ("{note}/x.md", "..", "_../x.md"),
        ("{note}/x.md", "", "_/x.md"),
        (".{note}/x.md", ".", "_../x.md"),
        ("{note}", ".profile", "_.profile"),
        ("a {note}.md", "/../../b\n", "a -..-..-b-n.md"),
        ("{note}.md", "é" * 999, "é" * 50 + ".md"),
    ],
)
def test_field_in_a_path_never_leaves_its_file_name(home, path, note, written):
    home.env["TZ"] = "JST-9"
    home.configure(hooks=f'[hooks.day]\ntype = "log"\npath = "out/{path}"\nformat = "{{date}} {{time}}"')
    home.once()
    home.write(marker(note, timestamp="2026-12-25T17:05:59.000Z"))
    home.once()
    assert tree(home.path / "out") == {written: b"2026-12-26 02:05\n"}


@pytest.mark.parametrize("template", ["- {note}", "{note}", "- `{note}` {note}"])
@pytest.mark.parametrize(
    "note", ["<img src=x> ![a](http://x/y)", "a`<img src=x>`b", "<% run() %> `$= 1` %% hide", "= 1", "```js"]
)
def test_what_a_template_writes_into_markdown_is_inert(home, template, note):
    hooks = (
        f"[hooks.{kind}]\ntype = 'log'\npath = 'log.{kind}'\nformat = '{template}'\n"
        for kind in ("md", "txt")
    )
    home.configure(hooks="".join(hooks))
    home.cli("replay", home.write(marker(note)).stem, home.write(marker("R&D [1] is 100% done")).stem)
    shown = MarkdownIt().render(home.text("log.md"))
    assert not re.search(r"<img|&lt;%|<code>\$?=|<pre>", shown)
    assert not re.search(r"<%|%%", home.text("log.md"))
    assert ("R&D [1] is 100% done" in home.text("log.md"), note in home.text("log.txt")) == (True, True)
