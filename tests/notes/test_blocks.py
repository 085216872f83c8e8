"""A message's Markdown is made safe, as judged by real parsers, and ordinary Markdown is left alone."""

import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donewatch.notes import blocks, inline
from tests.support.viewers import LINE_STARTS, TOKENS, VIEWERS, assert_inert


def escape(text):
    return "".join(blocks.escape(text))


ORDINARY = [
    "Plain **bold**, *slanted* and `code`, with a < b, a <= b, AT&T and [a link](https://example.com/a_(b)).",
    'Use `Vec<T>`, ``a ` <b>`` and `![x](y)`. See <https://example.com> or [`<b>`](https://a.b "title")',
    "```html\n<script>alert(1)</script>\n\t![x](y)\n```",
    "````md\n```\n<b>\n```\n````",
    "~~~\n<b>\n~~~",
    "1. First:\n\n   ```go\n   if a<b {\n   \treturn\n\n   }\n   ```\n2. Then\n   - nested `<b>`",
    "> quoted\n>\n> ```\n> <b>\n> ```",
    "Code:\n\n    <div>\n    </div>",
    "def f():\n    return 1\n\tdone",
    "| type | use |\n|---|:-:|\n| `Vec<T>` | `a \\| b` |\n\nRun `ls | wc`.",
    "# Title\n\n---\n\n* * *\n- [ ] a task\n- [x] done\n\n[[a page]]",
    "a span `over\ntwo lines`, and a lone `",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_markdown_comes_out_as_it_went_in(text):
    assert escape(text) == text + "\n"
    assert_inert(escape(text))


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "a <!-- comment",
        "![tracker](https://example.com/t.png)",
        "![[embedded note]]",
        "[label]: https://example.com",
        "&nbsp; and &#27;",
        "a lone ` and <b>",
        "Obsidian hides %% this",
    ],
)
@pytest.mark.parametrize("viewer", ["markdown-it", "cmark"])
def test_what_would_be_live_or_hidden_is_shown_as_typed(text, viewer):
    assert VIEWERS[viewer](escape(text)) == f"<p>{html.escape(text, quote=False)}</p>\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```py\n<b>", "```py\n<b>\n```\n"),
        ("~~~~\n~~~", "~~~~\n~~~\n~~~~\n"),
        ("- ```\n  <b>", "- ```\n  <b>\n  ```\n"),
        ("> 1. ```\n>    <b>", "> 1. ```\n>    <b>\n>    ```\n"),
        ("- ```\n<b>", "- ```\n  ```\n&lt;b>\n"),
        ("a\r\nb\rc\x1b[2J\0\ud83d\u202e", "a\nb\nc\\x1b[2J\ufffd\\u202e\n"),
    ],
)
def test_a_fence_ends_with_its_message_and_controls_are_spelled_out(text, expected):
    assert escape(text) == expected


DISPUTED = {
    "a backtick in a link's address": "[a](`) <b> `",
    "a backtick in a link's title": '[a](b"  "c)`") <b> `',
    "a backtick in a bare URL": "http://a.b/`c <b>`",
    "a backtick in an email address": "<1`@a.b> <b>`",
    "a backtick in a link's label": "[a`]: b\n\n[c][a`] <b>`",
    "a backslash in a bare URL": "http://a.b/\\<b>",
    "a span cut by a table": "a|b\n-|-\n`c|<b>`",
    "a span cut by a table of one column": "a\n:-:\nb\n`c|<b>`",
    "a span that began a line earlier": "`a\n`<b>`",
    "a fence that heads a table": "``` a|b\n-|-\n<b>",
    "a list item that heads a table": "- a|b\n  -|-\n\n  - c\n\n    ```\n    <b>",
    "a list after a table": "a|b\n-|-\n2. c\n\n    <b>",
    "a quote marker in indented code": "> ```\n    > <b>",
    "an empty list item": "-\n\n    <b>",
    "a very long fence": "`" * 300 + "\n" + "`" * 256 + "\n<b>",
    "a very long fence in a message with no HTML": "`" * 100,
    "a very long span": "`" * 1100 + " <b> " + "`" * 1100,
    "a footnote": "a[^1]\n\n[^1]: b\n\n    <b>",
    "deep nesting": "- > " * 200 + "<b>",
    "a very long line": "\\" + "`<b>` ![a](b) " * 6000,
}


@pytest.mark.parametrize("text", DISPUTED.values(), ids=DISPUTED)
def test_nothing_is_live_where_viewers_disagree(text):
    assert_inert(escape(text))


LINES = st.tuples(
    st.lists(st.sampled_from(LINE_STARTS), max_size=3), st.lists(st.sampled_from(TOKENS), max_size=5)
).map(lambda line: "".join(line[0] + line[1]))


@settings(max_examples=400)
@given(st.lists(LINES | st.text(max_size=5), max_size=10).map("\n".join))
def test_no_text_is_live_and_no_letter_is_lost(text):
    escaped = escape(text)
    assert_inert(escaped)
    remaining = iter(escaped)
    assert all(letter in remaining for letter in text if letter.isalpha())


@given(st.text("`a <", min_size=1).map(str.strip).filter(bool))
def test_a_code_span_holds_any_backticks(text):
    rendered = VIEWERS["cmark"](escape(f"- {inline.code_span(text)}"))
    assert f"<code>{html.escape(text)}</code>" in rendered


def test_a_huge_message_comes_in_small_pieces():
    pieces = list(blocks.escape("x" * 1_000_000 + "\n" + "y\n" * 100_000))
    assert max(map(len, pieces)) < 200_000
    assert "".join(pieces) == "x" * 1_000_000 + "\n" + "y\n" * 100_000
