"""Which session comes first, what `--fuzzy` takes, and which passage is shown."""

import os
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from donewatch.config import loading
from donewatch.search import query
from tests.support.home import Home
from tests.support.library import opened_library, until_steady
from tests.support.records import ago, append, marker, prompt, reply, title, tool_result
from tests.support.shapes import call
from tests.support.terminal import on_terminal, plain

FILLER = "The cart is kept in a cookie, and the form is checked twice. " * 8


def ranked(home, *arguments):
    return home.cli("search", "--ids", *arguments).stdout.split()


def older(home, seconds, *rows):
    return home.write(*(row | {"timestamp": ago(seconds)} for row in rows)).stem


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Gives a function that ranks a fuzzy query, as the names of some sessions that stay as they are."""
    home = Home(tmp_path_factory.mktemp("shop"))
    sessions = {
        "invoices": [
            prompt("Migrate the invoices to Postgres"),
            reply("The migration is in `roundInvoiceTotals`. The migration rounds each total."),
        ],
        "backup": [
            prompt("Back up the blog"),
            reply(f"{FILLER} A migration can wait. See retry_with_backoff."),
        ],
        "font": [prompt("Where did we get this font?"), reply("From the post office's website.")],
        "cookie": [
            prompt("Where did we set the session cookie?"),
            reply("The rate limit is set there too, and OAuth2 is ready, as in plan C."),
        ],
        "limit": [prompt("What is the limit of the tax rate?"), reply("We keep running the numbers.")],
        "chinese": [prompt("修复登录页面的重定向问题"), reply("好的 🎉")],
        "russian": [prompt("Исправь перенаправление")],
    }
    names = {home.write(*rows).stem: name for name, rows in sessions.items()}
    with mock.patch.dict(os.environ, home.env):
        config = loading.load(home.config)
        with opened_library(config, home.state) as library:

            def rank(text, **options):
                scores = library.ranker().rank(query.fuzzy(text, **options)).scores
                return [names[session] for session in sorted(scores, key=scores.get, reverse=True)]

            yield rank


def test_what_it_is_about_counts_most_then_what_was_typed_then_the_rest(home):
    start = prompt("Fix the cart"), reply(FILLER)
    abouts = {
        older(home, 90, title("The zebra"), *start),
        older(home, 80, *start, marker("fed the zebra")),
        older(home, 70, prompt("Fix the zebra"), reply(FILLER)),
    }
    typed = older(home, 60, *start, prompt("and the zebra"))
    rest = older(home, 50, *start, reply("and the zebra"))
    inside = older(home, 40, *start, reply("and the antizebra"))
    for flags in ([], ["--fuzzy"]):
        found = ranked(home, "zebra", *flags)
        assert (set(found[:3]), found[3:]) == (abouts, [typed, rest, inside])
    assert ranked(home, "zebra", "--newest")[:3] == [inside, rest, typed]
    assert set(ranked(home, "zebra", "--limit", "3")) == abouts


def test_rare_words_and_words_that_stand_together_count_more_and_ties_go_newest_first(home):
    together = older(home, 90, prompt("go"), reply("the rate limit is one two three four"))
    apart = [
        older(home, age, prompt("go"), reply("the rate is one two three four limit")) for age in (10, 20)
    ]
    rare = older(home, 99, prompt("go"), reply("the okapi is one two three four five"))
    assert ranked(home, "rate", "limit") == [together, *apart]
    assert ranked(home, "--fuzzy", "rate", "okapi")[0] == rare


def test_copies_and_private_sessions_do_not_change_the_order(home):
    home.configure('exclude = ["/secret"]', '[hooks.keep]\ntype = "archive"\npath = "kept"')
    about = older(home, 90, title("Zebra"), prompt("go", cwd="/secret"))
    passing = home.write(prompt("go"), reply(f"{FILLER} zebra"))
    for name in ("", ".1", ".2"):
        append(home.path / f"kept/projects/-p/{passing.stem}{name}.jsonl", passing.read_bytes())
    until_steady(home)
    assert ranked(home, "zebra") == [about, passing.stem]


def test_a_word_may_be_the_start_of_the_id_the_workspace_or_the_branch(home):
    wanted = home.write(prompt("zebra", cwd="/work/aquarium", gitBranch="fix/leaky-tank")).stem
    mention = home.write(prompt(f"zebra, as in {wanted[:8]}")).stem
    assert [ranked(home, "zebra", word) for word in ("aquarium", "leaky")] == [[wanted]] * 2
    assert ranked(home, wanted[:8].upper()) == ranked(home, "--fuzzy", wanted[:8]) == [wanted, mention]
    assert ranked(home, wanted[9:]) == []


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("migrating invoice", "invoices"),
        ("runs", "limit"),
        *((slip, "invoices") for slip in ("postgers", "posgres", "postgrres", "pastgres")),
        ("перенаправлние", "russian"),
        ("round_invoice_totals", "invoices"),
        ("totalled", "invoices"),
        ("oauht2", "cookie"),
        ("cokie", "cookie"),
        ("retryWithBackoff", "backup"),
        ("where did we move the invoices to another database?", "invoices"),
        ("登录", "chinese"),
        ("为什么登录页面坏了", "chinese"),
        ("🎉", "chinese"),
        ("ostgre", "invoices"),
        ("rate limit", "limit"),
    ],
)
def test_fuzzy_finds_what_was_meant(shop, typed, first):
    assert shop(typed)[0] == first


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ('"rate limit"', ["cookie"]),
        ('"rate limit" postgres', ["cookie"]),
        ('"rate limits"', []),
        ("xylophone quokka", []),
        ("where is the xylophone", []),
        ("font", ["font"]),
        ("redis", []),
        ("theme", []),
        ("C++", []),
        ("form", ["backup"]),  # It is there, so it is no slip for "from".
    ],
)
def test_fuzzy_finds_nothing_else(shop, typed, found):
    assert shop(typed) == found


def test_the_order_holds_while_a_word_is_typed(shop):
    for length in range(3, len("migration") + 1):
        assert shop("migration"[:length], is_being_typed=True) == ["invoices", "backup"]
    for length in range(len("rounding") + 1):
        assert shop(f"migration {'rounding'[:length]}", is_being_typed=True)[:2] == ["invoices", "backup"]


OPERATORS = [
    '"',
    "*",
    "AND",
    "OR",
    "NOT",
    "NEAR(",
    ")",
    "typed:",
    "{typed}:",
    "^",
    "-",
    "+",
    "'",
    "\\",
    "\u0301",
]


@pytest.mark.slow
@given(st.lists(st.sampled_from([*OPERATORS, " ", "\udcff"]), max_size=6).map("".join))
def test_no_query_is_an_error_or_an_operator(shop, noise):
    shop(noise)
    if noise.count('"') < 2:
        assert "invoices" in shop(f"{noise} postgres") and "invoices" in shop(f"postgres {noise}")  # noqa: PT018


def test_an_argument_with_spaces_is_a_phrase_only_without_fuzzy(home):
    path = home.write(prompt("the limit of the rate"))
    assert (ranked(home, "rate limit"), ranked(home, "--fuzzy", "rate limit")) == ([], [path.stem])
    for noise in OPERATORS:
        assert home.cli("search", "--", noise, "xylophone").stdout == ""


def test_a_slip_that_a_transcript_has_too_is_still_corrected(home):
    meant = {home.write(prompt("the pipeline")).stem for _ in range(10)}
    slipped = home.write(prompt("the pipline")).stem
    first, *rest = ranked(home, "--fuzzy", "pipline")
    assert (first, set(rest)) == (slipped, meant)


def test_on_a_terminal_a_search_that_finds_nothing_gives_the_near_matches(home):
    path = home.write(prompt("Migrate to Postgres"))
    said, heading, context = plain(on_terminal(home, "search", "postgers")).splitlines()
    assert said == "No session holds this word. These come nearest:"
    assert (heading[:8], context.strip()) == (path.stem[:8], "Migrate to Postgres")
    assert home.cli("search", "postgers").stdout == ""


def test_the_context_is_the_passage_that_matches_best(home):
    home.write(
        title("Rate limiter"),
        prompt("Look at the tax rate"),
        reply(f"A limiter. {FILLER} So the rate limiter allows ten calls. {FILLER} The rate again."),
    )
    for arguments in (["rate", "limiter"], ["--fuzzy", "rates", "limitre"]):
        (row,) = home.json("search", *arguments)
        assert "So the rate limiter allows ten calls." in row["context"]


def test_an_edit_outranks_any_number_of_reads_and_a_refused_one_is_none(home):
    read = call("Read", file_path="/shop/cart.py")
    edited = older(home, 90, prompt("go"), reply(FILLER * 9), read, call("Write", file_path="/shop/cart.py"))
    older(home, 50, prompt("go"), *(call("Read", file_path="/shop/cart.py") for _ in range(9)))
    attempt, refusal = (
        call("Edit", file_path="/shop/cart.py"),
        tool_result("The user doesn't want to proceed"),
    )
    call_id = attempt["message"]["content"][0]["id"] = "refused"
    refusal["message"]["content"][0] |= {"is_error": True, "tool_use_id": call_id}
    older(home, 10, prompt("go"), attempt, refusal)
    first, *_ = home.json("search", "cart.py", "--tools")
    assert (first["session_id"], first["context"]) == (edited, "Write: /shop/cart.py")
