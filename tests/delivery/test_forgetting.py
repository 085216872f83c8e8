"""`forget` leaves its time in each archive, so that no lost database or second machine undoes it."""

import shutil
from datetime import datetime

import pytest

from tests.support.home import Home, tree
from tests.support.library import cached_bytes
from tests.support.records import ago, append, evict, marker, prompt, reply, title

KEEP = '[hooks.keep]\ntype = "archive"\npath = "{}"\n'
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\n'


def configure(machine, archive):
    machine.configure("settle_seconds = 0", KEEP.format(archive) + NOTES)


def copies(home):
    return tree(home.path / "kept/projects") | tree(home.path / "new/projects") | tree(home.path / "vault")


@pytest.fixture
def forgotten(home):
    configure(home, "kept")
    home.once()
    path = home.write(prompt("walrus"), marker(), reply())
    home.once()
    home.cli("forget", path.stem, "--yes")
    return path


def lose_the_database(home):
    for file in home.state.glob("state.db*"):
        file.unlink()


@pytest.mark.parametrize("archive", ["kept", "new"])
def test_it_outlasts_the_database_for_copies_notes_and_the_index(home, forgotten, archive):
    assert datetime.fromisoformat(home.text(f"kept/forgotten/{forgotten.stem}").strip()).tzinfo
    lose_the_database(home)
    configure(home, archive)
    home.cli("replay", "--all")
    assert home.cli("search", "walrus", "--ids").stdout.split() == [forgotten.stem]
    home.once()
    home.cli("mark", forgotten.stem, "--quiet")
    home.once()
    assert (copies(home), b"walrus" in cached_bytes(home)) == ({}, False)
    assert (home.path / archive / "forgotten" / forgotten.stem).exists()


@pytest.mark.parametrize("by", ["a prompt", "a replay"])
@pytest.mark.parametrize("has_database", [True, False])
def test_a_later_prompt_or_a_named_replay_lifts_it_for_good(home, forgotten, by, has_database):
    if not has_database:
        lose_the_database(home)
    append(forgotten, prompt()) if by == "a prompt" else home.cli("replay", forgotten.stem)
    home.once()
    home.once()
    assert tree(home.path / "kept") == tree(home.claude)


@pytest.mark.parametrize("by", ["a prompt", "a replay"])
def test_it_holds_while_icloud_has_evicted_its_file_and_can_still_be_lifted(home, forgotten, by):
    placeholder = evict(home.path / "kept/forgotten" / forgotten.stem)
    lose_the_database(home)
    home.once()
    assert (copies(home), list(placeholder.parent.iterdir())) == ({}, [placeholder])
    append(forgotten, prompt()) if by == "a prompt" else home.cli("replay", forgotten.stem)
    home.once()
    home.once()
    assert tree(home.path / "kept") == tree(home.claude)


def test_what_only_the_state_knows_gets_its_file(home, forgotten):
    shutil.rmtree(home.path / "kept/forgotten")
    home.once()
    assert list(tree(home.path / "kept")) == [f"forgotten/{forgotten.stem}"]


def test_second_machine_obeys_even_for_an_event_that_it_still_owes(home, tmp_path_factory):
    with Home(tmp_path_factory.mktemp("other")) as other:
        for machine in (home, other):
            configure(machine, home.path / "kept")
            machine.once()
        path = other.write(marker(), reply())
        with other.client_holding(path):
            other.once()
            shutil.rmtree(other.path / "vault")
            (other.path / "vault").mkdir()
            home.cli("forget", path.stem, "--yes")
        other.once()
        assert (copies(home), copies(other), other.status()["waiting"]) == ({}, {}, [])
        other.cli("replay", path.stem)
        home.once()
        assert tree(home.path / "kept") == tree(other.claude)


def test_a_copy_that_turns_up_is_neither_copied_on_nor_restored_with_the_rest(home, forgotten):
    append(home.path / "kept" / forgotten.relative_to(home.claude), forgotten.read_bytes())
    forgotten.unlink()
    lose_the_database(home)
    configure(home, "new")
    home.once()
    home.cli("replay", "--all")
    home.cli("restore", "--all")
    assert (list(tree(home.path / "new")), tree(home.root)) == ([f"forgotten/{forgotten.stem}"], {})


def test_a_copy_with_a_later_prompt_is_forgotten_no_more(home, forgotten):
    copy = append(home.path / "kept" / forgotten.relative_to(home.claude), forgotten.read_bytes())
    append(copy, prompt(timestamp=ago(-1)))
    forgotten.unlink()
    configure(home, "new")
    home.once()
    assert list(tree(home.path / "new/projects").values()) == [copy.read_bytes()]


@pytest.mark.parametrize("is_live", [True, False])
def test_a_new_database_that_learns_of_it_erases_what_it_has_read(home, is_live):
    path = home.write(title("The walrus"), prompt(), marker("walrus"), reply())
    home.once()
    assert b"walrus" in b"".join(tree(home.state).values())
    append(home.path / "kept/forgotten" / path.stem, ago(-1).encode())
    if not is_live:
        path.unlink()
    configure(home, "kept")
    home.once()
    home.once()
    assert (b"walrus" in b"".join(tree(home.state).values()), copies(home), home.events()) == (False, {}, [])
