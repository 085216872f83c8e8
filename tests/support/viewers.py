"""Real Markdown and YAML parsers, which stand for the programs that people read notes with."""

import html
import re

import cmarkgfm
import yaml
from cmarkgfm.cmark import Options
from markdown_it import MarkdownIt

from donewatch.notes.vault import _HIGHLIGHTED

_RAW_HTML = Options.CMARK_OPT_UNSAFE
VIEWERS = {
    "markdown-it": MarkdownIt().render,
    "markdown-it with tables": MarkdownIt().enable("table").render,
    "cmark": lambda text: cmarkgfm.markdown_to_html(text, _RAW_HTML),
    "GitHub": lambda text: cmarkgfm.markdown_to_html_with_extensions(
        text, _RAW_HTML | Options.CMARK_OPT_FOOTNOTES, ["table", "autolink", "strikethrough"]
    ),
}

# The pieces from which generated texts are made. They are where parsers are most likely to disagree.
LINE_STARTS = [" ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "-\t", "* ", "1. ", "2. ", "10) ", "-     "]
TOKENS = [
    *("```", "````", "~~~", "`", "``", "<b>", "`<b>`", "`a|<b>`", "<!--", "![a](b)", "!", "&", "\\"),
    *("a", " ", "\t", "\r", "\x0c", "\xa0", "# ", "---", "===", "***", "-", "1.", "|", "a|b", "-|-", ":-:"),
    *("[", "]", "(", ")", '"', "'", "[a](", "[a]:", "[^1]: ", "http://a.b/", "www.a.b", "<http://a>"),
    *("<1", "@a.b>"),
]
OF_PLUGINS = ["<%", "<", "%", "=", "$=", "`=", "```dataview", "\ufeff", "## ", "--", "\0"]

_MARKDOWNS_OWN_TAG = re.compile(
    r"</?(?:p|h[1-6]|ul|ol|li|blockquote|pre|code|em|strong|del|a|hr|br|table|thead|tbody|tr|th|td)"
    r'(?: (?:href|title|start|class|align|style)="[^"<]*")*(?: /)?>'
)


def assert_inert(markdown):
    """No viewer finds HTML or an image in it, and each still sees a heading that follows it."""
    for name, viewer in VIEWERS.items():
        page = viewer(markdown + "\n## The next message\n")
        assert "<" not in _MARKDOWNS_OWN_TAG.sub("", page), (name, markdown, page)
        assert page.endswith("<h2>The next message</h2>\n"), (name, markdown, page)
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e]", markdown), markdown


def assert_nothing_runs(markdown):
    """Templater reads the file and the displayed text. Dataview reads all code, and its language."""
    assert "<%" not in markdown
    for name, viewer in VIEWERS.items():
        page = viewer(markdown)
        assert "<%" not in html.unescape(page), (name, markdown)
        for language, code in re.findall(r'(?s)<code(?: class="language-([^"]*)")?>(.*?)</code>', page):
            assert not re.match(r"[\s\ufeff]*\$?=", html.unescape(code)), (name, markdown)
            assert language.lower() in {"", *_HIGHLIGHTED}, (name, markdown)


def front_matter(document):
    assert document.startswith("---\n"), document
    return yaml.safe_load(document[4:].partition("\n---\n")[0])
