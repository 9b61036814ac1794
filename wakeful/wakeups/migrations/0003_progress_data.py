"""0.1.0 stored sentences for codes, five meanings in `look_at`, and a snapshot for a proposal."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import migrations
from django.db.models.functions import Length, Substr
from django.utils import timezone

from wakeful.errors import Invalid
from wakeful.timing import load_rule, rfc3339

HOLDS = {
    "their agent's autonomy is disabled": "autonomy",
    "it is their quiet hours": "quiet_hours",
    "the daily budget is spent": "budget",
    "the Matrix bridge is down": "bridge_down",
    "membership of the Matrix room can't be verified": "unverified",
    "earlier ones in the Matrix room go first": "in_line",
}
ENDINGS = {
    "cancelled": ("Cancelled by ", "."),
    "done": ("Marked done by ", "."),
    "denied": ("It was denied by ", ""),
    "undecided": ("Nobody approved it in time.", ""),
    "dissolved": ("Its conversation has ended.", ""),
    "replied": ("", " replied first."),
}
"""What stands before and after the detail in each sentence."""
PAUSED_BY = "Paused by "

PLAIN = (
    *("text", "mentions", "max_runs", "catch_up_seconds", "overlap", "quiet_hours", "quiet_mode"),
    *("nag_seconds", "max_nags", "notify_only", "daily_budget_usd", "new_thread", "silent"),
    *("history_limit", "model"),
)
RULE = ("rule_type", "rule_spec", "timezone", "rule_at", "due_at", "runs_per_day")


def migrate(apps: Any, schema_editor: Any) -> None:
    wakeups, now = apps.get_model("wakeups", "Wakeup").objects, timezone.now()
    code_endings(wakeups.filter(status__in=["fired", "cancelled", "failed"]))
    active = wakeups.filter(status__in=["pending", "paused", "awaiting_approval"])
    for wakeup in in_batches(active):
        before = dict(vars(wakeup))
        if wakeup.status == "awaiting_approval":
            await_approval(wakeup, apps, now)
        else:
            split_look_at(wakeup)
        if wakeup.status == "paused":
            code_pause(wakeup, wakeup.detail)
        wakeup.starts_at = start_of(wakeup, now)
        if vars(wakeup) != before:
            wakeup.save()


def in_batches(rows: Any) -> Iterator[Any]:
    last = ""
    while batch := list(rows.filter(pk__gt=last).order_by("id")[:1000]):
        yield from batch
        last = batch[-1].id


def code_endings(ended: Any) -> None:
    gave_up = ended.exclude(status="fired").filter(failures__gt=0)
    gave_up.update(ending="undeliverable", failures=0)
    left = ended.filter(ending="")
    left.exclude(rule_at=None).update(rule_at=None)
    ran = left.filter(kind="reminder").exclude(last_message_id=None)
    ran.filter(status="failed").update(ending="run_failed")
    for code, (head, tail) in ENDINGS.items():
        detail = Substr("detail", len(head) + 1, Length("detail") - len(head) - len(tail))
        left.filter(detail__startswith=head, detail__endswith=tail).update(
            ending=code, detail=detail
        )
    ran.filter(status="fired").exclude(detail="").update(ending="run_cancelled")
    left.exclude(status="fired", detail="").update(ending="other")


def code_pause(wakeup: Any, sentence: str) -> None:
    wakeup.pause = "by_hand" if sentence.startswith(PAUSED_BY) else "failing"
    wakeup.detail = sentence.removeprefix(PAUSED_BY)


def split_look_at(wakeup: Any) -> None:
    """A `look_at` after the due time was the end of a hold, of a retry's wait, or of a lease."""
    wakeup.hold, look_at = HOLDS.get(wakeup.hold, ""), wakeup.look_at
    due = wakeup.run_at or min(filter(None, [wakeup.rule_at, wakeup.extra_at]), default=None)
    if not (look_at and due and (look_at > due or wakeup.gated)):
        return
    if wakeup.hold and not (wakeup.gated or wakeup.run_at):
        wakeup.hold_until = look_at
        if wakeup.hold != "autonomy" or wakeup.rule_type == "once":
            wakeup.excused_until = look_at
    elif wakeup.failures and not wakeup.gated:
        wakeup.retry_at = look_at
    else:
        wakeup.gate_until = look_at


def start_of(wakeup: Any, now: datetime) -> datetime | None:
    """A start was not stored. It shows in a next time that is later than the rule alone gives."""
    first: datetime | None = wakeup.rule_at
    if wakeup.rule_type == "once" or not first or first <= now or wakeup.runs:
        return None
    with suppress(Invalid, ValueError):  # The poller reports a rule that can't be read.
        rule: Any = load_rule(wakeup.rule_type, wakeup.rule_spec, wakeup.timezone)
        if wakeup.rule_type == "interval":
            return first if first - now > rule.every else None
        if rule.next_after(now) == first:
            start = wakeup.rule_type == "rrule" and rule.patterns[0].start.replace(tzinfo=rule.zone)
            return start if start and start > now else None
        midnight = first.astimezone(rule.zone).replace(hour=0, minute=0, second=0)
        return midnight if rule.next_after(midnight) == first else first
    return None


def await_approval(wakeup: Any, apps: Any, now: datetime) -> None:
    """Put back what an agent's edit had changed, and keep that edit as a proposal."""
    wakeup.approve_by, wakeup.hold, wakeup.gated, wakeup.run_at = wakeup.look_at, "", False, None
    if not wakeup.replaced:
        return
    columns = {field.attname: field for field in wakeup._meta.concrete_fields}
    old = {n: columns[n].to_python(v) for n, v in wakeup.replaced.items() if n in columns}
    edits = list(wakeup.changes.filter(action="edited").select_related("actor").order_by("-id"))
    checks = dict(apps.get_model("wakeups", "Precheck").objects.values_list("id", "name"))
    old["precheck_id"] = old["precheck_id"] if old["precheck_id"] in checks else None

    def was_proposed(column: str, called: str) -> bool:
        """A field that a person edited last, while the agent's edit waited, stays as it is."""
        last = next((each for each in edits if re.search(rf"\b{called}\b", each.note)), None)
        return getattr(wakeup, column) != old[column] and (not last or last.actor.is_agent)

    as_sent: dict[str, tuple[str, Any]] = {name: (name, lambda value: value) for name in PLAIN}
    as_sent["until"] = "until", lambda time: time and rfc3339(time)
    as_sent["unless_reply"] = "unless_reply", lambda names: names or names is not None
    as_sent["precheck_id"] = "check", checks.get
    fields, restored = {}, []
    for column, (name, sent) in as_sent.items():
        if was_proposed(column, name):
            fields[name] = {"from": sent(old[column]), "to": sent(getattr(wakeup, column))}
            restored.append(column)
    values = {name: each["to"] for name, each in fields.items()}
    if was_proposed("rule_spec", "the time") or was_proposed("timezone", "timezone"):
        values["timetable"] = timetable_of(wakeup, now)
        was, is_now = rule_fields(old), rule_fields(vars(wakeup))
        fields |= {n: {"from": was[n], "to": is_now[n]} for n in was if was[n] != is_now[n]}
        restored += RULE
    asked = next((each for each in edits if each.actor.is_agent), None)
    edit = {
        "values": values,
        "asked_at": rfc3339(asked.at if asked else now),
        "editor": asked.actor_id if asked else wakeup.author_id,
        "author": wakeup.author_id,
        "requester": wakeup.requester_id,
        "depth": wakeup.depth,
        "tools": None,
    }
    wakeup.proposal = {"edits": [edit], "fields": fields}
    if "text" in fields or ("mentions" in fields and wakeup.text == old["text"]):
        restored += ["author_id", "requester_id"]
        if not wakeup.conversation.members.filter(pk=old["requester_id"]).exists():
            old["requester_id"] = None
    if "check" in fields:
        restored.append("check_digest")
    for column in restored:
        setattr(wakeup, column, old[column])
    if old["status"] == "paused":
        code_pause(wakeup, wakeup.replaced["reason"])


def timetable_of(wakeup: Any, now: datetime) -> dict[str, Any]:
    start = start_of(wakeup, now)
    rule = {"type": wakeup.rule_type, "spec": wakeup.rule_spec, "zone": wakeup.timezone}
    return rule | {"starts_at": start and rfc3339(start), "parts": None}


def rule_fields(columns: dict[str, Any]) -> dict[str, Any]:
    type, spec = columns["rule_type"], columns["rule_spec"]
    return {
        "fire_at": spec if type == "once" else None,
        "cron": spec if type == "cron" else None,
        "rrule": spec if type == "rrule" else None,
        "every_seconds": int(spec.rpartition("/")[2]) if type == "interval" else None,
        "timezone": columns["timezone"],
    }


class Migration(migrations.Migration):
    dependencies = [("wakeups", "0002_progress_columns")]

    operations = [migrations.RunPython(migrate)]
