import errno

from donewatch.archive.comparing import SessionSources
from donewatch.catalog import outlines
from donewatch.catalog.contents import SessionContents
from donewatch.claude import session_files
from donewatch.config import loading
from tests.support.records import append, prompt, reply


def test_a_shorter_copy_still_excludes_the_session_if_reading_the_longer_file_fails(home, monkeypatch):
    home.configure('exclude = ["/secret"]')
    live = home.write(prompt(cwd="/secret"))
    held = append(home.path / "held/projects/-shop" / live.name, live.read_bytes())
    append(live, reply())
    read = outlines.read_session

    def read_all_but_the_live_file(path, commands):
        if path == str(live):
            raise OSError(errno.EIO, "Input/output error")
        return read(path, commands)

    monkeypatch.setattr(outlines, "read_session", read_all_but_the_live_file)
    sources = SessionSources([session_files.find(live)], [session_files.find(held)], {})
    assert SessionContents(loading.load(home.config), sources).is_excluded()
