"""A message was posted here, but a bridge has given up carrying it to its readers."""

from datetime import datetime

from wakeful.conversations.models import Message
from wakeful.wakeups.endings import told
from wakeful.wakeups.models import Firing, Status, Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.steps import Step, as_it_stands, ended, record
from wakeful.wakeups.streaks import with_failure


def count_as_undelivered(message: Message, reason: str, failures: int, now: datetime) -> None:
    """Inside a transaction."""
    wakeup = Wakeup.objects.all().locked().filter(pk=message.wakeup_id).first()
    posted = Firing.objects.filter(
        wakeup=message.wakeup_id, message_id=message.id, outcome=Firing.Outcome.POSTED
    )
    if not (wakeup and posted.update(outcome=Firing.Outcome.FAILED, reason=reason)):
        return
    if wakeup.status in (Status.CANCELLED, Status.FAILED):
        return
    if policy_of(wakeup).gives_up_as == Status.CANCELLED:
        # As after its own failed deliveries, so it can be resumed.
        left_at = {"failures": failures, "rule_at": message.scheduled_for}
        post = told(wakeup, Status.CANCELLED, reason, now, is_trouble=True)
        record([Step(ended(wakeup, Status.CANCELLED, reason, **left_at), posts=[post])])
    else:
        record([with_failure(wakeup, Step(as_it_stands(wakeup)), reason, now)])
