"""Writing and auditing what transitions have decided. Nothing else writes a wake-up's progress."""

import logging
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from wakeful.accounts import audit
from wakeful.accounts.models import AuditEntry
from wakeful.conversations.models import Conversation
from wakeful.db.faults import if_possible, summary_of
from wakeful.masking import map_strings
from wakeful.notifications.outbox import announce
from wakeful.wakeups import queries, signals, transitions
from wakeful.wakeups.models import ACTIVE, BrokenRule, Change, Changed, LeaderEnding, Wakeup
from wakeful.wakeups.signals import gatekeepers, pollers
from wakeful.wakeups.transitions import Step

HIDDEN = "(not shown)"
URL_CREDENTIALS = re.compile(r"://[^\s/@]{1,300}@")
URL_QUERY = re.compile(r"(://[^\s?]{1,300})\?\S+")

logger = logging.getLogger(__name__)


def record(steps: Sequence[Step], now: datetime) -> None:
    """Write the steps in bulk. The caller must hold the wake-ups' locks.

    Posting takes the same number of queries for a batch of any size.
    """
    firings = [firing for step in steps for firing in step.firings]
    queries.save([(step.wakeup.id, step.progress) for step in steps], firings)
    if changes := [change for step in steps for change in step.changes]:
        audit_changes(Change.objects.bulk_create(changes))
    announce([post for step in steps for post in step.posts])
    stop_runs([step for step in steps if step.stops_runs], now)
    if resumed := [step.wakeup for step in steps if step.wakeup.pause and not step.progress.pause]:
        signals.revised.send(Wakeup, wakeups=resumed, were_resumed=True)
    ended = [step.wakeup.id for step in steps if step.progress.status not in ACTIVE]
    note_for_followers([(id, None) for id in ended])
    if any(step.progress.gated for step in steps):
        gatekeepers.notify()


def commit(steps: Sequence[Step], now: datetime) -> None:
    """Record the steps that change anything, and update their wake-ups in memory."""
    steps = [step for step in steps if not step.is_idle]
    if steps:
        record(steps, now)
        pollers.notify()
    for step in steps:
        step.wakeup.adopt(step.progress)


def set_aside(wakeup: Wakeup, error: Exception, now: datetime) -> None:
    """Record an error in firing a locked wake-up, so that it is retried later or given up."""
    logger.error("Set aside", exc_info=error, extra={"ids": {"wakeup": wakeup.id}})
    if isinstance(error, BrokenRule):
        step = transitions.break_down(wakeup, str(error).partition("\n")[0][:300], now)
    else:
        step = transitions.fail_to_post(wakeup, summary_of(error), now)
    # The database may refuse the notice or the firing for the same reason, so try without them.
    for less in (step, step._replace(firings=()), step._replace(posts=())):
        if if_possible(partial(record, [less], now)):
            return
    record([step._replace(posts=(), firings=())], now)


def stop_runs(steps: Sequence[Step], now: datetime) -> None:
    if stopped := {wakeup.id: after for wakeup, after, *_ in steps if wakeup.last_message_id}:
        signals.stopped.send(Wakeup, stopped=stopped, now=now)


def note_for_followers(ended: Sequence[tuple[str, str | None]]) -> None:
    """Store endings that have followers, for the poller to pass on.

    Each ending is a wake-up's id, with the id of a message if it is a run that has ended.
    """
    if not ended:
        return
    leaders = {id for (id,) in queries.followed([id for id, _ in ended])}
    if leaders:
        LeaderEnding.objects.bulk_create(
            LeaderEnding(wakeup_id=id, message_id=message) for id, message in ended if id in leaders
        )
        pollers.notify()


def unused(wakeup: Wakeup, cause: str, at: datetime) -> datetime:
    """Return the first instant from `at` that has no firing with this cause.

    A due time identifies its firing. It may already be used after a skip, or a clock set back.
    """
    while wakeup.firings.filter(cause=cause, due_at=at).exists():
        at += timedelta.resolution
    return at


def audit_changes(changes: Sequence[Change]) -> None:
    """Write audit entries for the changes.

    In the conversation of a product's user, only a person's change is audited, without its values.
    """
    here = Conversation.objects.filter(pk__in={each.wakeup.conversation_id for each in changes})
    keyed, entries = set(here.exclude(key=None).values_list("id", flat=True)), []
    for change in changes:
        is_a_users = change.wakeup.conversation_id in keyed
        if not is_a_users or (change.actor and not change.actor.is_agent):
            entry = entry_of(change.wakeup, change.action, change.fields, is_a_users)
            entry.actor, entry.via = change.actor, entry.via if change.actor else "wakeful"
            entries.append(entry)
    AuditEntry.objects.bulk_create(entries)


def audit_endings(ended: Sequence[Wakeup]) -> None:
    """Audit the wake-ups that ended with a member or a conversation, under the current actor."""
    here = Conversation.objects.filter(pk__in={each.conversation_id for each in ended}, key=None)
    shared = set(here.values_list("id", flat=True))
    AuditEntry.objects.bulk_create(
        entry_of(each, "cancelled", {"reason": {"from": None, "to": each.reason}})
        for each in ended
        if each.conversation_id in shared
    )


def entry_of(wakeup: Wakeup, action: str, fields: Changed, hides_all: bool = False) -> AuditEntry:
    """Build an audit entry. The value of `data` is always hidden, since it may hold a token."""
    shown = {
        name: {side: value and HIDDEN for side, value in sides.items()}
        if hides_all or name == "data"
        else {side: map_strings(value, _without_secrets) for side, value in sides.items()}
        for name, sides in fields.items()
    }
    entry = audit.entry("wakeup", wakeup.id, action, shown)
    entry.conversation_id = wakeup.conversation_id
    return entry


def _without_secrets(text: str) -> str:
    """Strip credentials and queries from URLs.

    Operators outside the conversation read the audit.
    """
    return URL_CREDENTIALS.sub("://", URL_QUERY.sub(r"\1?…", text))
