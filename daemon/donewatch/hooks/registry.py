"""The list of hook types. A new one is a subclass of `Hook` in a file of its own, and a line here."""

from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import Hook
from donewatch.hooks.log import LogHook
from donewatch.hooks.markdown import MarkdownHook
from donewatch.hooks.notify import NotifyHook
from donewatch.hooks.shell import ShellHook

TYPES: dict[str, type[Hook]] = {
    hook.type: hook
    for hook in (
        ShellHook,
        NotifyHook,
        LogHook,
        ArchiveHook,
        MarkdownHook,
    )
}
SCRIPT_TYPES = {name for name, hook in TYPES.items() if hook.may_remove_transcript}
