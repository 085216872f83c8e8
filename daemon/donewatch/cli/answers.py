"""Shows how the deliveries of `test`, `retry` and `replay` went."""

import click

from donewatch.actions.run_hooks import Answer
from donewatch.terminal import output


def show(answers: list[Answer], *, nothing: str, total: str = "") -> None:
    """Exits 1 if a delivery has failed or still waits. The `total` comes last, on stderr."""
    if not answers:
        click.echo(nothing)
    for delivery, attempt in answers:
        event = delivery.event
        what = f"{delivery.hook} on {event.occasion}"
        if event.trigger != "test":
            what += f" of {event.session_id[:8]}"
        detail = delivery.reason or (attempt.detail if attempt and delivery.state == "ok" else "")
        if delivery.state == "waiting" and not detail:
            detail = "it has not started; the running daemon may have no such hook"
        output.say(delivery.state, f"{what}: {detail}" if detail else what)
        if attempt and (event.trigger == "test" or attempt.result == "failed"):
            output.quote(attempt.output, 10)
    if total:
        output.warn(total)
    click.get_current_context().exit(0 if all(answer.is_good for answer in answers) else 1)
