"""The `notify` hook: what a desktop notification says."""

from collections import Counter

from donewatch.event import Event, Kind
from donewatch.hooks import keys, template
from donewatch.hooks.base import Hook, Job, Result
from donewatch.text import count, inert, one_line, shorten

_HEADLINES: dict[Kind, str] = {
    "done": "Done",
    "settled": "Settled",
    "closed": "Closed",
    "reopened": "Reopened",
}
_DEFAULT_BODIES: dict[Kind, str] = {
    "done": "Session marked done.",
    "settled": "The last reply is written.",
    "closed": "The finished session has closed.",
    "reopened": "The session is in use again.",
}
_DIGEST_LINES = 5
_BODY_LENGTH = 1000


class NotifyHook(Hook, frozen=True, kw_only=True):
    type = "notify"
    digest_above = 5

    title: keys.OptionalTemplate = None
    body: keys.OptionalTemplate = None

    def run(self, job: Job) -> Result:
        from donewatch.hooks import desktop

        title, body = self.title_and_body(job)
        try:
            desktop.notify(shorten(one_line(title), _BODY_LENGTH), shorten(inert(body), _BODY_LENGTH))
        except desktop.NoDesktopError as error:
            return Result("skipped", str(error))
        except desktop.NoServerError as error:
            # Just after login, the service can be running before the notification server is.
            return Result("failed", str(error), then="retry, else skip")
        return Result("ok")

    def title_and_body(self, job: Job) -> tuple[str, str]:
        if job.notice is not None:
            if job.digest:
                return f"donewatch: {len(job.digest)} hook runs failed", "`donewatch status` has the details."
            title, _, body = job.notice.partition("\n")
            return title, body
        if job.digest:
            return _digest(job.digest)
        event = job.event
        return (
            _headline(event) if self.title is None else template.render(self.title, event),
            _summary(event) if self.body is None else template.render(self.body, event),
        )


def _headline(event: Event) -> str:
    is_other_command = event.event == "done" and event.command != "done"
    word = f"/{event.command}" if is_other_command else _HEADLINES[event.event]
    return f"{word}: {event.project}" if event.project else word


def _summary(event: Event) -> str:
    note = "" if event.event == "reopened" else event.note
    return "\n".join(filter(None, (event.title, note))) or _DEFAULT_BODIES[event.event]


def _digest(events: tuple[Event, ...]) -> tuple[str, str]:
    kinds = Counter(event.event for event in events)
    title = ", ".join(f"{count(number, 'session')} {kind}" for kind, number in kinds.items())
    lines = [
        shorten(one_line(": ".join(filter(None, (event.project, event.title or event.note)))), 80)
        for event in events[:_DIGEST_LINES]
    ]
    return title, "\n".join([*filter(None, lines), f"and {len(events) - _DIGEST_LINES} more"])
