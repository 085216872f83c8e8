"""Shows a notification: over D-Bus on Linux, through `osascript` on macOS, and as a toast on WSL."""

import os
import shutil
import subprocess
import sys
from typing import Any

from donewatch.errors import explain

TIMEOUT_SECONDS = 5.0
_POWERSHELL_TIMEOUT_SECONDS = 30.0  # Its first start after a boot is slow.

# osascript reports success whether or not the notification is shown.
MACOS_DOUBT = (
    "macOS shows notifications only once Script Editor may send them, and donewatch cannot check that"
)
MACOS_FIX = (
    'If you see none, open Script Editor, run `display notification "hello"` there, and allow it when macOS '
    "asks. The switch is then under System Settings, Notifications."
)

# The text is passed as arguments, so AppleScript never parses it.
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
# The text is passed in variables, so PowerShell never parses it. Windows shows a toast only in the
# name of an application that it knows, so this uses the id of PowerShell itself.
_POWERSHELL_SCRIPT = "; ".join(
    (
        "$ErrorActionPreference = 'Stop'",
        "$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
        "ContentType = WindowsRuntime]",
        "$xml = $manager::GetTemplateContent('ToastText02')",
        "$lines = $xml.GetElementsByTagName('text')",
        "$lines.Item(0).InnerText = [string]$env:DONEWATCH_TOAST_TITLE",
        "$lines.Item(1).InnerText = [string]$env:DONEWATCH_TOAST_BODY",
        r"$id = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'",
        "$manager::CreateToastNotifier($id).Show([Windows.UI.Notifications.ToastNotification]::new($xml))",
    )
)
_POWERSHELL_FOLDER = "/mnt/c/Windows/System32/WindowsPowerShell/v1.0"
_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_NO_SERVER_ERRORS = ("ServiceUnknown", "NameHasNoOwner", "Spawn.")


class NoDesktopError(OSError):
    """There is no session bus, as on a server."""


class NoServerError(OSError):
    """There is a bus, but nothing on it shows notifications."""


def is_macos() -> bool:
    return sys.platform == "darwin"


def notify(title: str, body: str) -> None:
    if is_macos():
        _run(["osascript", "-e", _APPLESCRIPT, "--", title, body], TIMEOUT_SECONDS)
        return
    try:
        # Notification servers read markup in the body, but not in the title.
        _call("Notify", "susssasa{sv}i", ("donewatch", 0, "", title, body.translate(_MARKUP), [], {}, -1))
    except (NoDesktopError, NoServerError):
        if not (powershell := _find_powershell()):
            raise
        _show_toast(powershell, title, body)


def server_name() -> str:
    """What shows notifications on Linux and WSL."""
    try:
        return str(_call("GetServerInformation", None, ())[0])
    except (NoDesktopError, NoServerError):
        if not _find_powershell():
            raise
        return "Windows, through powershell.exe"


def _find_powershell() -> str | None:
    """The path of PowerShell, which only WSL has. WSL can be set to leave Windows' folders out of PATH."""
    return shutil.which("powershell.exe") or shutil.which("powershell.exe", path=_POWERSHELL_FOLDER)


def _show_toast(powershell: str, title: str, body: str) -> None:
    text = {"DONEWATCH_TOAST_TITLE": title, "DONEWATCH_TOAST_BODY": body}
    # A variable reaches a Windows program only if WSLENV names it.
    shared = ":".join(filter(None, (os.environ.get("WSLENV"), *text)))
    command = [powershell, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_SCRIPT]
    _run(command, _POWERSHELL_TIMEOUT_SECONDS, **text, WSLENV=shared)


def _run(command: list[str], seconds: float, **variables: str) -> None:
    program = os.path.basename(command[0])
    environment = os.environb | {name.encode(): value.encode() for name, value in variables.items()}
    try:
        result = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"{program} did not answer in {seconds:g} s") from None
    if result.returncode:
        raise OSError(f"{program} failed: {result.stderr.decode(errors='replace').strip()}")


def _bus_address() -> str:
    """A service may lack the variable that names the bus."""
    if address := os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        return address
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    if runtime and os.path.exists(f"{runtime}/bus"):
        return f"unix:path={runtime}/bus"
    raise NoDesktopError("no desktop: there is no D-Bus session bus")


def _call(method: str, signature: str | None, arguments: tuple[object, ...]) -> tuple[Any, ...]:
    """It speaks D-Bus itself, with a timeout, since `notify-send` hangs on a frozen server."""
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
