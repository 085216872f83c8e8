from tests.support.records import prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\nstates = ["done", "unmarked"]'


def test_the_fix_for_sessions_without_a_copy_clears_the_note(home):
    home.configure('exclude = ["/secret"]', KEEP)
    _, forgotten, _ = (home.write(prompt(cwd=cwd), reply()) for cwd in ("/shop", "/shop", "/secret"))
    home.cli("forget", forgotten.stem, "--yes")
    assert "no archive has a copy of 1 session," in home.cli("doctor", code=None).stdout
    home.cli("replay", "--all", "--hook", "keep")
    assert "a hook keeps copies" in home.cli("doctor", code=None).stdout
