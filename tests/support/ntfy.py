"""The real ntfy server, on loopback."""

import json
import socket
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection

from tests.support.home import until


class Ntfy:
    def __init__(self, home):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        # Waiting for a message asks more often than the server's default limit allows.
        values = {"listen-http": self.address, "log-level": "error", "visitor-request-limit-burst": 100_000}
        (settings := home.path / "ntfy.yml").write_text(json.dumps(values))
        self._server = subprocess.Popen(["ntfy", "serve", "--config", settings], env=home.env)
        until(self._is_up)

    def in_place_of_the_public_server(self, recipe):
        local = recipe.replace("https://ntfy.sh/your-topic", f"http://{self.address}/your-topic")
        local = local.replace("ntfys://ntfy.sh/your-topic", f"ntfy://{self.address}/your-topic?mode=private")
        assert "ntfy.sh" not in local
        return local

    def messages(self):
        """The title and text of each message, as a subscribed phone would get them."""
        rows = map(json.loads, self._get("/your-topic/json?poll=1").splitlines())
        return [(row["title"], row["message"]) for row in rows]

    def close(self):
        self._server.kill()
        self._server.wait()

    def _is_up(self):
        with suppress(ConnectionError):
            return json.loads(self._get("/v1/health"))["healthy"]
        return False

    def _get(self, path):
        with closing(HTTPConnection(self.address, timeout=10)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read()
