"""Checks the hooks' `after` keys, and puts the hooks in an order in which none can wait for a later one."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from donewatch.config.validation import InvalidError, suggestion
from donewatch.event import Kind
from donewatch.hooks.base import Hook

_LIFE: tuple[Kind, ...] = ("done", "settled", "closed", "reopened")


def check(hooks: Mapping[str, Hook]) -> None:
    for name, hook in hooks.items():
        for other in hook.after or ():
            if other not in hooks:
                raise InvalidError(
                    f"hooks.{name}.after names {other!r}, but there is no such hook."
                    f"{suggestion(other, hooks)} The hooks are: {', '.join(hooks)}."
                )
    _refuse_cycle({name: set(hook.after or ()) for name, hook in hooks.items()}, "")
    for name, hook in hooks.items():
        for other in hook.after or ():
            for kind in hook.events:
                if not _can_come_first(hooks[other], hook, kind):
                    raise InvalidError(
                        f"hooks.{name}.after can never be met: {name} runs on `{kind}`, and {other} takes "
                        f"no event of those sessions by then. Change `on` or `states` of one of them."
                    )
    on_closed = {name: hook for name, hook in hooks.items() if "closed" in hook.events}
    copies = {name for name, hook in on_closed.items() if hook.keeps_copy}
    waits = {
        name: set(hook.after or ()) | (copies if hook.is_closed_script else set())
        for name, hook in on_closed.items()
    }
    _refuse_cycle(waits, " A shell hook on `closed` always waits for the hooks that keep a copy.")


def order(hooks: Mapping[str, Hook]) -> list[str]:
    """The file's order, except that each hook comes after those that it names."""
    ordered: dict[str, None] = {}

    def place(name: str) -> None:
        if name not in ordered:
            for other in hooks[name].after or ():
                place(other)
            ordered[name] = None

    for name in hooks:
        place(name)
    return list(ordered)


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
