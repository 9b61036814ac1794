"""Rows that 0.2.0 and 0.1.0 stored, brought into the form that the code now expects."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef, Q, Subquery, Value
from django.db.models.functions import Length, StrIndex, Substr

from wakeful.masking import passwords_in, without_passwords


def mark_tasks(apps: Any, schema_editor: Any) -> None:
    """A wake-up's message was a tag, the task, and perhaps notes, with nothing to tell them apart."""
    messages = apps.get_model("conversations", "Message").objects.exclude(wakeup_id=None)
    messages.filter(text__contains="] ").update(task_start=StrIndex("text", Value("] ")) + 1)
    task = Substr(OuterRef("text"), OuterRef("task_start") + 1, Length("text"))
    unedited = apps.get_model("wakeups", "Wakeup").objects.filter(
        pk=OuterRef("wakeup_id"), text=task
    )
    length = Subquery(unedited.order_by().values(length=Length("text")))
    messages.filter(Exists(unedited)).update(task_end=F("task_start") + length)


def name_fields_of_proposals(apps: Any, schema_editor: Any) -> None:
    """A proposal of 0.1.0 has a rule ready made, and did not say which field had given it."""
    for wakeup in apps.get_model("wakeups", "Wakeup").objects.filter(proposal__isnull=False):
        for edit in wakeup.proposal["edits"]:
            if "timetable" in edit["values"]:
                edit["values"].setdefault("timetable_field", "request")
        wakeup.save(update_fields=["proposal"])


def free_times_of_loops(apps: Any, schema_editor: Any) -> None:
    """A loop's agent could move it to before a skipped time, at which it then could not fire."""
    apps.get_model("wakeups", "Firing").objects.filter(
        Q(wakeup__until_done=True) | Q(wakeup__back_to_back=True),
        wakeup__status__in=["pending", "paused", "awaiting_approval"],
        cause="rule",
        outcome="skipped",
        due_at__gte=F("wakeup__rule_at"),
    ).update(due_at=F("due_at") - timedelta.resolution)


def move_alerts_of_absences(apps: Any, schema_editor: Any) -> None:
    """Who had been told of a missing worker was kept in keys such as "absent 7 con_x 3"."""
    alerts = apps.get_model("notifications", "StandingAlert").objects
    told = defaultdict(list)
    for alert in (absences := alerts.filter(subject__startswith="absent ")):
        _, agent, conversation, person = alert.subject.split()
        told[int(agent)].append([conversation, int(person)])
    for agent, audience in told.items():
        apps.get_model("accounts", "Agent").objects.filter(pk=agent).update(alerted=audience)
    absences.delete()


def set_passwords_apart(apps: Any, schema_editor: Any) -> None:
    """The passwords in a task's or a message's addresses move to a column of their own."""
    for model in (apps.get_model("wakeups", "Wakeup"), apps.get_model("conversations", "Message")):
        with_addresses = model.objects.filter(text__contains="://").filter(text__contains="@")
        for id in list(with_addresses.values_list("id", flat=True)):
            row = model.objects.get(pk=id)
            if passwords := passwords_in(row.text):
                if getattr(row, "task_end", None):
                    row.task_end = len(without_passwords(row.text[: row.task_end]))
                row.text, row.passwords = without_passwords(row.text), passwords
                row.save()


def keep_tools_of_manual_runs(apps: Any, schema_editor: Any) -> None:
    """A manual run that waited for its gates shared its allowed tools with a snooze."""
    waiting = apps.get_model("wakeups", "Wakeup").objects.filter(run_at__isnull=False)
    waiting.update(run_tools=F("extra_tools"))


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0003_third_release"),
        ("notifications", "0003_second_release"),
        ("wakeups", "0006_third_release"),
    ]

    operations = [
        migrations.RunPython(mark_tasks),
        migrations.RunPython(set_passwords_apart),
        migrations.RunPython(keep_tools_of_manual_runs),
        migrations.RunPython(name_fields_of_proposals),
        migrations.RunPython(free_times_of_loops),
        migrations.RunPython(move_alerts_of_absences),
    ]
