"""The `markdown` hook: one note for each session, which never takes the place of the user's own work."""

import os
import shutil
import threading

import pytest

from donewatch import worker
from donewatch.hooks.markdown import MarkdownHook
from donewatch.notes import folder as notes
from tests.support import jobs, viewers
from tests.support.home import shell_hook, until
from tests.support.records import append, lines, marker, prompt, reply, title

TOKEN = "ghp_" + "a1B2" * 9
ID = "3821dc0d-0000-4000-8000-000000000001"
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "~/vault"\n'
QUICK = "settle_seconds = 0.1"
NAME = "2026-03-01 Slow login 3821dc0d"


class Vault:
    """A folder of notes, and one session whose hook is called directly."""

    def __init__(self, home):
        self.home, self.folder = home, home / "vault"
        self.hook = MarkdownHook(path=str(self.folder))
        self.transcript = self.session(ID)

    def session(self, session_id):
        done = marker("fixed #db", timestamp="2026-03-01T12:00:00.000Z")
        path = self.home / "projects/-shop" / f"{session_id}.jsonl"
        return append(path, title("Slow login"), prompt(f"in {session_id}"), done)

    def job(self, transcript=None, **fields):
        transcript = transcript or self.transcript
        return jobs.job(
            self.home, "settled", session_id=transcript.stem, transcript=str(transcript), **fields
        )

    def run(self, transcript=None, **fields):
        result = jobs.copy(self.hook, self.job(transcript, **fields))
        assert result.verdict == "ok", result
        return result

    def is_current(self):
        return jobs.is_whole(self.hook, self.home, self.transcript)

    def texts(self):
        return {path.name: path.read_text() for path in self.folder.iterdir()}

    def kept(self):
        kept = self.hook.kept_files({ID}, self.home / "state")
        return [[path.name for path in paths] for paths in (kept.removable, kept.edited)]


@pytest.fixture
def vault(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    return Vault(tmp_path)


def test_a_note_is_private_and_describes_the_session_as_it_is_now(vault):
    append(vault.transcript, prompt("one more thing", timestamp="2026-03-02T08:00:00.000Z"))
    result = vault.run(title="the event's old title", state="done")
    assert (result.detail, vault.is_current()) == (f"wrote {NAME}.md", True)
    (note,) = vault.folder.iterdir()
    assert (note.stat().st_mode & 0o777, vault.folder.stat().st_mode & 0o777) == (0o600, 0o700)
    fields = viewers.front_matter(note.read_text())
    assert (fields["title"], fields["state"], fields["tags"]) == ("Slow login", "reopened", ["db"])
    assert (fields["last_active_at"], fields["messages"]) == ("2026-03-02T08:00:00.000Z", 3)


def test_the_date_is_local_and_an_untitled_fork_is_named_for_its_first_prompt(vault, monkeypatch):
    monkeypatch.setenv("TZ", "EAST-13")
    monkeypatch.setattr(worker, "POOL", worker.WorkerPool())  # An idle process has the old time zone.
    vault.transcript.write_bytes(lines(marker(), prompt(timestamp="2026-03-01T12:00:00.000Z")))
    vault.run(marker_id=None, command=None)
    assert (
        viewers.front_matter(vault.texts()["2026-03-02 fix the login redirect 3821dc0d.md"])["state"]
        == "unmarked"
    )


def test_the_name_survives_a_new_title_a_later_marker_and_the_loss_of_the_state(vault):
    vault.run()
    append(vault.transcript, title("New title"), marker("again"))
    shutil.rmtree(vault.home / "state")
    assert vault.run().detail == f"updated {NAME}.md"
    assert "# New title" in vault.texts().pop(f"{NAME}.md")
    before = (vault.folder / f"{NAME}.md").stat()
    assert vault.run().detail == f"{NAME}.md is up to date"
    assert [path.stat().st_ino for path in vault.folder.iterdir()] == [before.st_ino]


def test_two_sessions_whose_ids_begin_alike_keep_a_note_each(vault):
    twin = vault.session(ID[:-1] + "2")
    for transcript in (vault.transcript, twin, vault.transcript, twin):
        append(transcript, reply())
        vault.run(transcript)
    found = {name: viewers.front_matter(text)["session_id"] for name, text in vault.texts().items()}
    assert found == {f"{NAME}.md": ID, f"2026-03-01 Slow login {twin.stem}.md": twin.stem}
    assert vault.kept() == [[f"{NAME}.md"], []]


EDITS = {
    "a line added": lambda text: text + "mine\n",
    "a tag added": lambda text: text.replace('["db"]', '["db", "mine"]'),
    "the front matter rewritten": lambda text: text.replace('"', "").replace("\n", "\r\n"),
    "everything replaced": lambda _: "mine",
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_note_is_kept_and_one_sibling_takes_the_updates(vault, edit):
    vault.run()
    note = vault.folder / f"{NAME}.md"
    note.write_bytes(edited := edit(note.read_text()).encode())
    for words in ("first update", "second update"):
        append(vault.transcript, title(words), reply(words))
        vault.run()
        assert words in vault.texts()[f"{NAME} (2).md"]
    assert note.read_bytes() == edited
    assert len(vault.texts()) == 2
    assert vault.kept() == [[f"{NAME} (2).md"], [f"{NAME}.md"]]


def test_an_edited_sibling_is_kept_too(vault):
    for name in (f"{NAME}.md", f"{NAME} (2).md", f"{NAME} (3).md"):
        vault.run()
        append(vault.folder / name, b"mine")
    assert [text.endswith("mine") for text in vault.texts().values()] == [True] * 3


def test_a_transcript_that_was_cut_to_a_stub_does_not_replace_the_note(vault):
    vault.run()
    whole = vault.texts()[f"{NAME}.md"]
    vault.transcript.write_bytes(lines(title("Slow login")))
    assert "has more than the transcript has now" in vault.run().detail
    assert vault.texts()[f"{NAME}.md"] == whole
    assert vault.kept() == [[f"{NAME}.md", f"{NAME} (2).md"], []]


def test_finding_a_note_opens_no_other(vault, monkeypatch):
    vault.run()
    for number in range(50):
        (vault.folder / f"2026-03-01 Another {number:08}.md").write_text("---\n")
    opened, real_open = [], type(vault.folder).open
    monkeypatch.setattr(
        type(vault.folder), "open", lambda path, *a: opened.append(path) or real_open(path, *a)
    )
    assert [note.path for note in notes.notes_of(vault.folder, ID)] == opened == [vault.folder / f"{NAME}.md"]


@pytest.mark.parametrize(
    ("redact", "expected"),
    [(True, "[redacted] ACME-1"), ((), "[redacted] ACME-1"), (("ACME-.", "z*"), "[redacted] [redacted]")],
)
def test_secrets_stay_out_of_the_note_and_its_name(vault, redact, expected):
    vault.hook = MarkdownHook(path=str(vault.folder), redact=redact)
    append(vault.transcript, title(f"Key {TOKEN}"), prompt(f"{TOKEN} ACME-1"), marker(f"#{TOKEN}"))
    vault.run()
    ((name, text),) = vault.texts().items()
    assert name.endswith(" Key redacted 3821dc0d.md")
    assert (expected in text, TOKEN in text) == (True, False)


def test_redaction_can_be_turned_off(vault):
    vault.hook = MarkdownHook(path=str(vault.folder), redact=False)
    append(vault.transcript, prompt(TOKEN))
    vault.run()
    assert TOKEN in vault.texts()[f"{NAME}.md"]


def test_a_folder_that_was_used_is_not_made_anew(vault):
    assert vault.kept() == [[], []]
    vault.run()
    vault.folder.rename(vault.home / "unplugged")
    for action in (vault.run, vault.kept):
        with pytest.raises(OSError, match="vault is gone: plug its disk in"):
            action()
    assert not vault.folder.exists()
    (vault.home / "unplugged").rename(vault.folder)
    vault.run()


@pytest.mark.parametrize("was_there", [False, True])
def test_a_gone_transcript_is_given_up_or_skipped_if_it_has_a_note(vault, was_there):
    unwritten = vault.transcript.with_name("other.jsonl")
    assert jobs.copy(vault.hook, vault.job(unwritten)._replace(was_there=was_there)).then == "give up"
    vault.run()
    vault.transcript.unlink()
    assert jobs.copy(vault.hook, vault.job()._replace(was_there=was_there)).verdict == "skipped"


def test_a_transcript_that_is_there_and_cannot_be_used_is_tried_again(vault):
    odd = vault.transcript.with_name("other.jsonl")
    odd.mkdir()
    assert jobs.copy(vault.hook, vault.job(odd)._replace(was_there=True)).then == "retry at once"


def test_a_stop_ends_even_an_endless_pattern_and_leaves_the_old_note(vault):
    vault.run()
    before = vault.texts()
    append(vault.transcript, prompt("a" * 100 + "!"))
    hook, job, results = MarkdownHook(path=str(vault.folder), redact=("(a+)+$",)), vault.job(), []
    thread = threading.Thread(target=lambda: results.append(jobs.copy(hook, job)))
    thread.start()
    try:
        until(notes.temporary_path(vault.folder, ID).exists)
    finally:
        job.heartbeat.stop.set()
        thread.join()
    assert (results[0].verdict, vault.texts()) == ("interrupted", before)


def test_what_a_crash_left_is_offered_to_forget_and_removed_by_the_next_attempt(vault):
    vault.run()
    left = append(notes.temporary_path(vault.folder, ID), b"half")
    assert left.name in vault.kept()[0]
    vault.run()
    assert list(vault.texts()) == [f"{NAME}.md"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "hooks.notes.path is missing. It must be a folder"),
        ("path = 'v'\nredact = ['(']", "hooks.notes.redact holds '(', which is not a regular expression"),
        ("path = 'v'\nredact = 'yes'", "must be true, false, or a list of regular expressions"),
        ("path = '~/.claude/projects/notes'", "inside"),
    ],
)
def test_a_wrong_config_names_the_key(home, keys, message):
    home.configure(hooks=f"[hooks.notes]\ntype = 'markdown'\n{keys}")
    assert message in home.once(code=78).stderr


def test_the_test_command_leaves_no_sample(home):
    home.configure(hooks=NOTES)
    assert "removed it again" in home.cli("test", "notes").stdout
    assert os.listdir(home.path / "vault") == []


def test_a_closed_script_waits_for_the_note(home):
    (home.path / "vault").write_text("a file in the way")
    script = shell_hook("tidy", 'cat ~/vault/*.md > ~/read && rm "$DONEWATCH_TRANSCRIPT"', on="closed")
    home.configure(QUICK, script + NOTES, on="closed")
    home.start()
    path = home.write(prompt("why?"), marker(), reply())
    until(lambda: "cannot create the folder for notes" in home.text("log"))
    assert not home.events()
    (home.path / "vault").unlink()
    until(lambda: not path.exists())
    assert "why?" in home.text("read")


def test_a_disk_that_is_full_or_unplugged_gets_no_note_under_its_mount_point(home, namespace):
    (home.path / "vault").mkdir()
    home.configure(hooks=NOTES)
    namespace("mount -t tmpfs -o size=64k none ~/vault; cat /dev/zero > ~/vault/filler 2> /dev/null || true")
    assert "vault: No space left on device" in home.cli("test", "notes", code=1).stdout
    assert namespace("ls -A ~/vault; umount ~/vault") == "filler\n"
    assert "plug its disk in" in home.cli("test", "notes", code=1).stdout
    assert os.listdir(home.path / "vault") == []


def test_a_session_of_the_real_client_becomes_a_note(home, claude):
    home.configure("settle_seconds = 0.2\nsettle_timeout_seconds = 5", NOTES, on="closed")
    home.cli("install", "--no-service")
    home.start()
    claude(f"why does {TOKEN} fail?")
    claude("--continue", "/compact")
    claude("--continue", "/done shipped #db")
    until(home.events)
    (note,) = (home.path / "vault").iterdir()
    assert note.read_text().partition("\n# why does [redacted] fail?\n\n")[2].split("\n\n") == [
        *(
            "**Done**: shipped #db",
            "Last answer: Understood.",
            f"Resume: `donewatch resume {home.events()[0]['session_id']}`",
        ),
        *("## You", "why does [redacted] fail?", "## Claude", "Understood."),
        *("*The conversation was compacted here.*", "## You", "/compact", "/done shipped #db"),
        *("## Claude", "Understood.\n"),
    ]


def test_a_note_with_very_long_front_matter_is_still_found(vault):
    vault.run()
    note = vault.folder / f"{NAME}.md"
    note.write_text(note.read_text().replace("---\n", f"---\nmine: {'x' * 20_000}\n", 1))
    assert vault.is_current()
