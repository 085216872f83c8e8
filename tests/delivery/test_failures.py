"""How the user hears of a failure: the `failed` event, the desktop alert and `status`."""

from donewatch.state.store import Store
from tests.support.home import shell_hook, until
from tests.support.records import append, marker

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\non = "done"\n'


def test_last_failure_is_an_event_and_its_own_failure_is_not(home):
    env = shell_hook("env", 'echo "$DONEWATCH_HOOK: $DONEWATCH_ERROR" >> ~/env; exit 9', on="failed")
    home.configure(hooks=shell_hook("upload", "exit 7") + env, on="failed")
    home.once()
    home.write(done := marker("x"))
    home.once(code=1)
    (event,) = home.events()
    assert [event[name] for name in ("event", "hook", "error", "note")] == ["failed", "upload", "exit 7", "x"]
    assert (event["marker_id"], home.text("env")) == (done["uuid"], "upload: exit 7\n")
    home.cli("retry", "--hook", "upload", code=1)
    home.once(code=1)
    assert len({event["id"] for event in home.events()}) == 2


def test_failed_event_is_stored_only_if_a_hook_takes_it(home):
    home.configure(hooks=shell_hook("upload", "exit 7"))
    home.once()
    home.write(marker())
    home.once(code=1)
    assert [entry["event"] for entry in home.json("history")] == ["done"]


def test_archive_that_keeps_failing_alerts_once_for_each_outage(home, desktop):
    home.configure(hooks=KEEP, on="failed")
    home.patch(
        "from donewatch.delivery import outcomes\noutcomes.pause_after = lambda n: 0.01 if n < 4 else 999"
    )
    home.start()
    kept = home.path / "kept"
    for outage in (1, 2):
        kept.rename(home.path / "disk") if kept.exists() else None
        kept.touch()
        home.write(marker())
        home.write(marker())
        until(lambda outage=outage: len(home.events()) == 2 * outage and len(desktop.shown()) >= outage)
        assert [delivery["attempts"] for delivery in home.status()["waiting"]] == [4, 4]
        assert "hook keep keeps failing" in home.cli("status", code=1).stdout
        home.cli("retry", code=1)
        kept.unlink()
        (kept / "projects").mkdir(parents=True)
        home.cli("retry")
        home.cli("status", code=0)
    assert [title for title, _ in desktop.shown()] == ["donewatch: hook keep keeps failing"] * 2
    assert len(home.events()) == 4


def test_delivery_that_was_discarded_just_now_does_not_begin(home):
    home.configure(hooks=shell_hook("upload", "false", retries=9))
    home.once()
    home.write(marker())
    home.once(code=1)
    store = Store.open(home.state)
    (delivery,) = store.deliveries.unfinished()
    home.cli("retry", "--discard", "--hook", "upload")
    with store.transaction():
        assert not store.deliveries.begin(delivery.id, 0)
        store.deliveries.postpone(delivery.id, "", 0, 0)
    assert store.deliveries.state_of(delivery.id) == "cancelled"
    store.close()


def test_session_that_crashes_the_code_stops_no_other(home):
    home.patch(
        "from donewatch.sessions import describe; real = describe.cut_note\n"
        "describe.cut_note = lambda note: 1 / 0 if note == 'unreadable' else real(note)\n"
        "from donewatch.sessions import describe; tags = describe.tags\n"
        "describe.tags = lambda note: 1 / 0 if note == 'unrecordable' else tags(note)"
    )
    home.start()
    for note in ("unreadable", "unrecordable", "fine"):
        append(home.session(), marker(note))
    home.expect("fine")
    assert len(home.logged("file.unreadable")) == len(home.logged("session.crashed")) == 1
    until(lambda: "could not handle a session" in home.cli("status", code=None).stdout)
    home.stop()
    (home.path / "log").unlink()  # The traceback in it is expected here.
