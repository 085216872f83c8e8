"""Checks the `after` keys and works out who waits for whom, so that no order of hooks can deadlock."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from donewatch.config.validation import InvalidError, suggestion
from donewatch.hooks.base import Hook
from donewatch.sessions.event import Kind

_LIFE: tuple[Kind, ...] = ("done", "settled", "closed", "reopened")


def check(hooks: Mapping[str, Hook]) -> None:
    for name, hook in hooks.items():
        for other in hook.after or ():
            if other not in hooks:
                raise InvalidError(
                    f"hooks.{name}.after names {other!r}, but there is no such hook."
                    f"{suggestion(other, hooks)} The hooks are: {', '.join(hooks)}."
                )
    _refuse_cycle(_after(hooks), "")
    for name, hook in hooks.items():
        for other in hook.after or ():
            for kind in hook.events:
                if not _can_come_first(hooks[other], hook, kind):
                    raise InvalidError(
                        f"hooks.{name}.after can never be met: {name} runs on `{kind}`, and {other} never "
                        f"runs before that for the same sessions. Change `on` or `states` of one of them."
                    )
    on_closed = {name: hook for name, hook in hooks.items() if "closed" in hook.events}
    copies = {name for name, hook in on_closed.items() if hook.keeps_copy}
    waits = {
        name: set(hook.after or ()) | (copies if hook.is_closed_script else set())
        for name, hook in on_closed.items()
    }
    _refuse_cycle(waits, " A shell hook on `closed` always waits for the hooks that keep a copy.")


def scripts_ahead(hooks: Mapping[str, Hook]) -> dict[str, set[str]]:
    """For each closed script with no `after`: those above it in the file, except any that wait for it."""
    waits_for = _with_copies(hooks)
    scripts = [name for name, hook in hooks.items() if hook.is_closed_script]
    ahead = {}
    for position, name in enumerate(scripts):
        if hooks[name].after is None:
            ahead[name] = {other for other in scripts[:position] if name not in _reached(other, waits_for)}
            waits_for[name] |= ahead[name]
    return ahead


def copies_behind(hooks: Mapping[str, Hook]) -> dict[str, set[str]]:
    """For each closed script: the hooks that keep a copy and wait for it, so that it cannot wait for them."""
    waits_for, copies = _with_copies(hooks), {name for name, hook in hooks.items() if hook.keeps_copy}
    return {name: copies - waits_for[name] for name, hook in hooks.items() if hook.is_closed_script}


def waits_for_a_closed_script(name: str, hooks: Mapping[str, Hook]) -> bool:
    return name in hooks and any(hooks[other].is_closed_script for other in _reached(name, _after(hooks)))


def gets_only_live_files(name: str, hooks: Mapping[str, Hook]) -> bool:
    """What a hook waits for may be there to scrub the transcript. A held or archived copy would bypass it."""
    has_script_ahead = any(hooks[other].may_remove_transcript for other in _reached(name, _after(hooks)))
    return has_script_ahead or (hooks[name].is_archive and bool(hooks[name].after))


def _after(hooks: Mapping[str, Hook]) -> dict[str, set[str]]:
    return {name: set(hook.after or ()) for name, hook in hooks.items()}


def _with_copies(hooks: Mapping[str, Hook]) -> dict[str, set[str]]:
    """Whom each hook waits for. A closed script also waits for each copy that does not wait for it."""
    waits_for, copies = _after(hooks), [name for name, hook in hooks.items() if hook.keeps_copy]
    for name in (name for name, hook in hooks.items() if hook.is_closed_script):
        waits_for[name] |= {copy for copy in copies if name not in _reached(copy, waits_for)}
    return waits_for


def _reached(start: str, waits_for: Mapping[str, set[str]]) -> set[str]:
    """All the hooks that one waits for, directly or through others."""
    reached, todo = set[str](), [start]
    while todo:
        new = waits_for[todo.pop()] - reached
        reached |= new
        todo += new
    return reached


def _refuse_cycle(waits_for: Mapping[str, set[str]], hint: str) -> None:
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise InvalidError(
            f"hooks.{cycle[0]}.after makes a cycle: {' waits for '.join(cycle)}.{hint} "
            "Remove one of these from `after`."
        ) from None


def _can_come_first(other: Hook, hook: Hook, kind: Kind) -> bool:
    """Whether `other` can have had an event of a session by the time that `hook` gets `kind`."""
    if kind == "failed":
        return True
    if kind != "closed":
        return not set(other.events).isdisjoint(_LIFE[: _LIFE.index(kind) + 1])
    if "closed" in other.events:
        return not set(other.closed_states).isdisjoint(hook.closed_states)
    earlier: set[Kind] = set()
    if "done" in hook.closed_states:
        earlier |= {"done", "settled"}
    if "reopened" in hook.closed_states:
        earlier |= {"done", "settled", "reopened"}
    return not earlier.isdisjoint(other.events)
