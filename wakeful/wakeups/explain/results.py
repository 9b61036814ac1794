"""How the latest run of a wake-up went. It is looked up, so that no run has to write it."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Subquery

from wakeful.conversations.models import Execution
from wakeful.wakeups.models import Firing, Wakeup

RESULTS = Execution.Status.SUCCEEDED.value, Execution.Status.FAILED.value


def last_results_of(wakeups: Iterable[Wakeup]) -> dict[str, str | None]:
    """By id. Of a firing that woke several agents, any failure counts."""
    if not (ids := [wakeup.id for wakeup in wakeups if wakeup.last_message_id]):
        return {}
    runs = Execution.objects.filter(message=OuterRef("message_id"), status__in=RESULTS)
    answered = Firing.objects.filter(Exists(runs), wakeup=OuterRef("pk")).order_by("-due_at")
    results = answered.annotate(result=Subquery(runs.order_by("status").values("status")[:1]))
    found = Wakeup.objects.filter(pk__in=ids).annotate(last=Subquery(results.values("result")[:1]))
    return dict(found.order_by().values_list("id", "last"))
