"""A private session bus, with dunst on a virtual screen."""

import os
import re
import signal
import subprocess

from tests.support.home import until

# No service folders, so the bus starts no notification server by itself.
_BUS = """<busconfig><type>session</type><listen>unix:path={socket}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
_SESSION = 'echo "$DISPLAY $XAUTHORITY" > screen; exec sleep 600'
_SHOWN = re.compile(r"\tsummary: '(.*)'\n\tbody: '((?s:.*?))'\n\ticon:")


class Desktop:
    def __init__(self, folder):
        self.folder = folder
        self.address = f"unix:path={folder}/bus"
        self.dunst = None
        (folder / "bus.conf").write_text(_BUS.format(socket=folder / "bus"))
        (folder / "dunstrc").write_text("[global]\nmarkup = full\nstack_duplicates = false\nwidth = 420\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8"}
        first_display = str(100 + os.getpid() % 5000 * 3)  # parallel tests must not race for one
        command = ["xvfb-run", "-n", first_display, "-a", "dbus-run-session", "--config-file=bus.conf"]
        self._session = subprocess.Popen(
            [*command, "sh", "-c", _SESSION], env=self.env, cwd=folder, start_new_session=True
        )
        display, authority = until(lambda: self._text("screen").split())
        self.env |= {"DISPLAY": display, "XAUTHORITY": authority, "DBUS_SESSION_BUS_ADDRESS": self.address}

    def start_dunst(self):
        with (self.folder / "shown").open("wb") as shown:
            command = ["dunst", "-print", "-config", self.folder / "dunstrc"]
            self.dunst = subprocess.Popen(command, env=self.env, stdout=shown, stderr=subprocess.DEVNULL)
        ping = ["dbus-send", "--print-reply", "--dest=org.freedesktop.Notifications", "/"]
        ping += ["org.freedesktop.DBus.Peer.Ping"]
        until(lambda: subprocess.run(ping, env=self.env, capture_output=True).returncode == 0)

    def shown(self):
        """The title and body of each notification, as the server received them."""
        return _SHOWN.findall(self._text("shown"))

    def close(self):
        if self.dunst:
            self.dunst.kill()
            self.dunst.wait()
        os.killpg(self._session.pid, signal.SIGTERM)
        self._session.wait()

    def _text(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""
