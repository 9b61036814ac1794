"""Recording a run's steps as they happen, with secrets masked, and limited in number and size."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max

from wakeful.api.inputs import Data, Input, Text
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution, ExecutionStep
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden
from wakeful.masking import without_passwords, without_secrets
from wakeful.runners.questions import escaped

Kind = ExecutionStep.Kind

MOST_STEPS = 1000
LONGEST_TITLE, LONGEST_DETAIL, LONGEST_DIFF = 200, 8000, 200_000
OWN_KINDS = Kind.QUESTION, Kind.ANSWER, Kind.DIFF, Kind.STOPPED
"""The kinds that Wakeful itself adds. They are few, so they are stored even past MOST_STEPS."""


class NewStep(NamedTuple):
    at: datetime
    kind: str
    title: str
    detail: str


class StepInput(Input):
    title = Text(
        help_text=f"What the agent is doing. Cut to one line of {LONGEST_TITLE} characters."
    )
    detail = Text(
        required=False,
        trim_whitespace=False,
        help_text=f"More about the step. Cut to {LONGEST_DETAIL:,} characters.",
    )


def new_step(
    kind: str, title: str, detail: str = "", secrets: Mapping[str, str] | None = None
) -> NewStep:
    """Build a step. A long title is cut to one line, and copied in full into the detail."""
    longest = LONGEST_DIFF if kind == Kind.DIFF else LONGEST_DETAIL
    title, detail = (_fitted(each, secrets or {}, longest) for each in (title.strip(), detail))
    line = title.partition("\n")[0]
    if line != title or line[LONGEST_TITLE:]:
        detail = _fitted(f"{title}\n\n{detail}", {}, longest)
        title = f"{line[: LONGEST_TITLE - 1]}…"
    return NewStep(clock.now(), kind, title, detail.strip("\n"))


@transaction.atomic
def add(attempt: Execution, steps: Sequence[NewStep]) -> list[ExecutionStep]:
    """Store steps of a run's latest attempt. Locking the run numbers them in commit order."""
    if not Execution.objects.filter(pk=attempt.pk, attempt=attempt.attempt).locked().values("pk"):
        return []
    stored = ExecutionStep.objects.filter(execution=attempt.pk)
    number, rows = stored.aggregate(last=Max("number"))["last"] or 0, []
    is_cut = number >= MOST_STEPS and stored.filter(kind=Kind.CUT).exists()
    for step in steps:
        fields = step._asdict()
        if step.kind == Kind.DIFF:  # A new diff includes the earlier one.
            stored.filter(kind=Kind.DIFF).delete()
        elif step.kind not in OWN_KINDS and number >= MOST_STEPS:
            if is_cut:
                continue
            title, is_cut = f"Its steps after the first {MOST_STEPS:,} are left out.", True
            fields |= {"kind": Kind.CUT, "title": title, "detail": ""}
        number += 1
        rows.append(ExecutionStep(execution_id=attempt.pk, number=number, **fields))
    return ExecutionStep.objects.bulk_create(rows)


def report(caller: Caller, run: Execution, data: Data) -> ExecutionStep:
    """Store a step from a webhook or a worker. Its secrets were masked when the body was parsed."""
    if not (caller.execution and caller.execution.pk == run.pk):
        raise Forbidden("Only the token of a run reports its steps.")
    values = StepInput.read(data)
    if run.status != Execution.Status.RUNNING:
        raise Conflict(f"This run is {run.status}, and takes no more steps.")
    added = add(caller.execution, [new_step(Kind.NOTE, values["title"], values.get("detail", ""))])
    if not (step := next(iter(added), None) or run.steps.filter(kind=Kind.CUT).first()):
        raise Conflict("This attempt is not running.")
    return step


def _fitted(text: str, secrets: Mapping[str, str], longest: int) -> str:
    """Mask a text's secrets, and cut out its middle if it is too long.

    Masking comes first, since the cut could split a secret. A huge text is roughly trimmed even
    before that, to save masking what would be dropped.
    """
    half, left_out = longest // 2 - 40, len(text) - longest
    if left_out > 2 * longest:
        text = f"{text[:longest]}\n{text[-longest:]}"
    text = escaped(without_passwords(without_secrets(text.replace("\r\n", "\n"), secrets)))
    if len(text) <= longest and left_out <= 2 * longest:
        return text
    left_out = max(left_out, len(text) - longest) + 80
    return f"{text[:half]}\n[About {left_out:,} characters are left out.]\n{text[-half:]}"
