"""The `notify` hook: what a desktop notification says."""

from collections import Counter

from donewatch.hooks import keys, template
from donewatch.hooks.base import Hook, Job, Result
from donewatch.sessions.event import Event, Kind
from donewatch.text import at_most, count, inert, one_line, shorten

_CLOSED_HEADLINES = {"reopened": "Closed after reopening", "unmarked": "Closed, not marked"}
_DEFAULT_BODIES: dict[Kind, str] = {
    "done": "Session marked done.",
    "settled": "The last reply is written.",
    "closed": "The session has closed.",
    "reopened": "The session is in use again.",
    "failed": "`donewatch status` has the details.",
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
        if job.alert is not None:
            if job.digest:
                return f"donewatch: {len(job.digest)} hook runs failed", "`donewatch status` has the details."
            title, _, body = job.alert.partition("\n")
            return title, body
        if job.digest:
            return _digest_of_events(job.digest)
        event = job.event
        return (
            _headline(event) if self.title is None else template.render(self.title, event),
            _summary(event) if self.body is None else template.render(self.body, event),
        )


def _headline(event: Event) -> str:
    if event.event == "failed":
        words = f"Hook {event.hook} failed"
    elif event.event == "done" and event.command != "done":
        words = f"/{event.command}"
    elif event.event == "closed" and event.state in _CLOSED_HEADLINES:
        words = _CLOSED_HEADLINES[event.state]
    else:
        words = event.event.capitalize()
    return f"{words}: {event.workspace}" if event.workspace else words


def _note(event: Event) -> str:
    """The note of a reopened session belongs to a /done that no longer holds."""
    return "" if "reopened" in (event.event, event.state) else event.note


def _summary(event: Event) -> str:
    detail = event.error if event.event == "failed" else _note(event)
    return "\n".join(filter(None, (event.title, detail))) or _DEFAULT_BODIES[event.event]


def _digest_of_events(events: tuple[Event, ...]) -> tuple[str, str]:
    kinds = Counter(event.event for event in events)
    title = ", ".join(
        count(number, "hook failure") if kind == "failed" else f"{count(number, 'session')} {kind}"
        for kind, number in kinds.items()
    )
    return title, "\n".join(at_most(_DIGEST_LINES, events, _digest_line))


def _digest_line(event: Event) -> str:
    detail = f"hook {event.hook} failed" if event.event == "failed" else event.title or _note(event)
    return shorten(one_line(": ".join(filter(None, (event.workspace, detail))) or event.session_id[:8]), 80)
