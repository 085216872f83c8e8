"""Shows a notification: over D-Bus on Linux, through `osascript` on macOS."""

import html
import os
import subprocess
import sys
from typing import Any

from donewatch.errors import explain

TIMEOUT_SECONDS = 5.0

# The text is passed as arguments, so AppleScript never parses it.
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_NO_SERVER_ERRORS = ("ServiceUnknown", "NameHasNoOwner", "Spawn.")


class NoDesktopError(OSError):
    """There is no session bus, as on a server."""


class NoServerError(OSError):
    """There is a bus, but nothing on it shows notifications."""


def is_macos() -> bool:
    return sys.platform == "darwin"


def notify(title: str, body: str) -> None:
    if is_macos():
        _osascript(title, body)
    else:  # Notification servers read markup in the body, but not in the title.
        _call("Notify", "susssasa{sv}i", ("donewatch", 0, "", title, html.escape(body, False), [], {}, -1))


def server_name() -> str:
    return "osascript" if is_macos() else str(_call("GetServerInformation", None, ())[0])


def _osascript(title: str, body: str) -> None:
    command = ["osascript", "-e", _APPLESCRIPT, "--", title, body]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise OSError("osascript did not answer") from None
    if done.returncode:
        raise OSError(f"osascript failed: {done.stderr.decode(errors='replace').strip()}")


def _bus_address() -> str:
    if address := os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        return address
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    if runtime and os.path.exists(f"{runtime}/bus"):
        return f"unix:path={runtime}/bus"
    raise NoDesktopError("no desktop: there is no D-Bus session bus")


def _call(method: str, signature: str | None, arguments: tuple[object, ...]) -> tuple[Any, ...]:
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    name = "org.freedesktop.Notifications"
    call = new_method_call(
        DBusAddress("/" + name.replace(".", "/"), name, name), method, signature, arguments
    )
    address = _bus_address()
    try:
        with open_dbus_connection(address, auth_timeout=TIMEOUT_SECONDS) as bus:
            return tuple(unwrap_msg(bus.send_and_get_reply(call, timeout=TIMEOUT_SECONDS)))
    except TimeoutError:
        raise OSError(f"the notification server did not answer in {TIMEOUT_SECONDS:g} s") from None
    except DBusErrorResponse as error:
        if any(reason in error.name for reason in _NO_SERVER_ERRORS):
            raise NoServerError("no notification server is running") from None
        raise OSError(f"the notification server refused: {error.name}") from None
    except (FileNotFoundError, ConnectionRefusedError) as error:
        raise NoServerError(f"the session bus does not answer: {explain(error)}") from None
    except (RuntimeError, ValueError):
        raise NoDesktopError(f"no desktop: cannot use the bus at {address!r}") from None
