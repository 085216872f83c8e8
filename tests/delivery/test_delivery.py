import signal

from donewatch.delivery.outcomes import pause_after
from tests.support.home import is_alive, shell_hook, until
from tests.support.records import append, marker, prompt

WAITS = "until test -e ~/go; do sleep 0.02; done"
SHORT_GRACE = "from donewatch.daemon import runner; runner.GRACE_SECONDS = 0.1"


def test_pauses_grow_fourfold_up_to_15_minutes():
    assert [pause_after(n) for n in (1, 2, 3, 4, 5, 6, 10**9)] == [2, 8, 32, 128, 512, 900, 900]


def test_slow_hook_takes_one_event_at_a_time_and_holds_up_no_other(home):
    home.configure(hooks=shell_hook("slow", f'echo "$DONEWATCH_NOTE" >> ~/began; {WAITS}'))
    home.start()
    home.write(marker("1"), marker("2"), marker("3"))
    until(lambda: len(home.notes()) == 3 and home.text("began"))
    assert home.text("began") == "1\n"
    (home.path / "go").touch()
    until(lambda: home.text("began") == "1\n2\n3\n")


def test_retry_holds_up_only_its_session_and_survives_a_restart(home):
    run = 'echo "$DONEWATCH_NOTE$DONEWATCH_ATTEMPT" >> ~/tries; test "$DONEWATCH_NOTE" != a -o -e ~/go'
    home.configure(hooks=shell_hook("flaky", run, retries=9))
    home.start()
    home.write(marker("a"), marker("b"))
    until(lambda: home.logged("hook.retry"))
    home.write(marker("other"))
    until(lambda: "other1" in home.text("tries"))
    home.stop()
    assert "b1" not in home.text("tries")
    (home.path / "go").touch()
    home.start()
    until(lambda: "b1" in home.text("tries"))
    assert home.text("tries").split()[-2] in ("a2", "a3")


def test_hook_cut_off_by_a_kill_runs_again_with_the_same_id(home):
    home.configure(hooks=shell_hook("slow", f'echo "$DONEWATCH_ID" >> ~/ids; {WAITS}'))
    home.start()
    home.write(marker("x"))
    until(lambda: home.text("ids") and home.logged("hook.ok"))
    home.kill()
    (home.path / "go").touch()
    home.once()
    first, second = home.text("ids").split()
    assert first == second
    assert home.notes() == ["x"]
    attempts = home.json("history")[0]["deliveries"][1]["attempts"]
    assert [attempt["result"] for attempt in attempts] == ["interrupted", "ok"]


def test_stop_lets_a_running_hook_finish_and_starts_no_other(home):
    home.configure(hooks=shell_hook("slow", f'echo "$DONEWATCH_NOTE" >> ~/began; {WAITS}'))
    home.start()
    home.write(marker("1"), marker("2"))
    until(lambda: home.text("began"))
    home.daemon.send_signal(signal.SIGTERM)
    until(lambda: home.logged("daemon.stopping"))
    (home.path / "go").touch()
    assert home.daemon.wait(30) == 0
    assert home.text("began") == "1\n"
    home.once()
    assert home.text("began") == "1\n2\n"


def test_stop_ends_a_hook_that_outlasts_the_grace_and_it_runs_again(home):
    home.patch(SHORT_GRACE)
    home.configure(hooks=shell_hook("slow", f"echo $$ >> ~/pids; {WAITS}"))
    home.start()
    home.write(marker())
    pid = int(until(lambda: home.text("pids")))
    assert home.stop() == 0
    assert not is_alive(pid)
    (home.path / "go").touch()
    home.once()
    assert len(home.text("pids").split()) == 2


def test_hook_is_told_where_a_moved_transcript_is_now(home):
    home.configure(hooks=shell_hook("slow", f'{WAITS}; echo "$DONEWATCH_TRANSCRIPT" >> ~/paths'))
    home.start()
    path = home.write(marker("1"), marker("2"))
    until(lambda: len(home.notes()) == 2)
    moved = path.parent.rename(home.root / "-moved") / path.name
    (home.path / "go").touch()
    until(lambda: home.text("paths").split() == [str(path), str(moved)])


def test_filters_route_and_exclude_errs_on_the_safe_side(home):
    def log(name, keys):
        return f'[hooks.{name}]\ntype = "log"\npath = "{name}"\nformat = "{{note}}"\n{keys}\n'

    hooks = log("bill", 'directories = ["/clients/*"]\ntags = ["#Billing"]') + log(
        "parked", 'commands = ["/park"]'
    )
    home.configure('commands = ["done", "park"]\nexclude = ["/clients/secret"]', hooks)
    home.once()
    home.write(marker("a #billing", cwd="/clients/api/src"))
    home.write(marker("b #billing", cwd="/clients-old/api"))
    home.write(marker("c", name="park", cwd="/clients/api"))
    home.write(marker("hush #billing", cwd="/clients/secret/x"))
    home.write(prompt(cwd="/clients/secret"), marker("hush: began there", cwd="/tmp"))
    home.write(marker("hush: no cwd", cwd=None))
    log_lines = home.once().stderr
    assert sorted(home.notes()) == ["a #billing", "b #billing", "c"]
    assert (home.text("bill"), home.text("parked")) == ("a #billing\n", "c\n")
    assert log_lines.count("reason=excluded") == 3
    assert "hush" not in log_lines + home.cli("history", "--json").stdout


def test_once_exits_1_if_a_hook_failed(home):
    home.configure(hooks=shell_hook("bad", "exit 3"))
    home.once()
    append(home.session(), marker("x"))
    assert "exit 3" in home.once(code=1).stderr
    home.once()
    assert home.notes() == ["x"]
