"""One thread for each hook, so that a slow one holds up no other. They never touch the store."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from donewatch.errors import explain
from donewatch.hooks.base import Hook, Job, Result
from donewatch.logs import log
from donewatch.state.deliveries import Delivery
from donewatch.text import clean


class Task(NamedTuple):
    name: str
    hook: Hook
    job: Job
    run: Callable[[Job], Result]
    deliveries: list[Delivery]
    """A digest has more than one."""


class Outcome(NamedTuple):
    task: Task
    result: Result
    started_at: float
    seconds: float


class Workers:
    """The threads outlive a reload and a failed commit. Each outcome is kept until it is stored."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.abort = threading.Event()
        self.tasks: dict[str, Task] = {}
        """Each hook's task, from its start until its outcome is stored."""
        self._outcomes: dict[str, Outcome] = {}
        self._inboxes: dict[str, SimpleQueue[Task]] = {}
        self.wake = wake

    @property
    def are_running(self) -> bool:
        return len(self.tasks) > len(self._outcomes)

    @property
    def has_outcomes(self) -> bool:
        return bool(self._outcomes)

    def unfinished(self) -> list[Task]:
        return [task for name, task in self.tasks.items() if name not in self._outcomes]

    def outcomes(self) -> list[Outcome]:
        return list(self._outcomes.values())

    def start(self, task: Task) -> None:
        if task.name not in self._inboxes:
            inbox = self._inboxes[task.name] = SimpleQueue[Task]()
            threading.Thread(target=self._work, args=(inbox,), name=f"hook {task.name}", daemon=True).start()
        self.tasks[task.name] = task
        self._inboxes[task.name].put(task)

    def release(self, name: str) -> None:
        del self.tasks[name], self._outcomes[name]

    def disown(self) -> None:
        """The store was replaced, so the deliveries under way have no rows to report to."""
        for task in self.tasks.values():
            task.deliveries.clear()

    def _work(self, inbox: SimpleQueue[Task]) -> None:
        while True:
            task = inbox.get()
            started_at, began = time.time(), time.monotonic()
            try:
                result = task.run(task.job)
            except (OSError, UnicodeEncodeError) as error:  # The locale may be unable to spell a path.
                result = Result("failed", explain(error))
            except Exception as error:
                log.exception("hook.crashed", hook=task.name)
                result = Result("failed", f"donewatch crashed: {type(error).__name__}")
            result = result._replace(detail=clean(result.detail))  # It may quote a path that is not UTF-8.
            self._outcomes[task.name] = Outcome(task, result, started_at, time.monotonic() - began)
            self.wake()
