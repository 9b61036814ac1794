from datetime import date, timedelta
from typing import Any

from django import template
from django.db.models import Exists
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from wakeful.auth.authentication import signed_in
from wakeful.bridges.setup import complaints
from wakeful.console import times
from wakeful.console.inbox import Inbox
from wakeful.console.states import Badge, badge_of
from wakeful.conversations.markdown import as_html
from wakeful.conversations.models import Execution, Member, Message
from wakeful.db import clock
from wakeful.runs.pausing import pauses_seen_by
from wakeful.wakeups.models import Heartbeat, Status, Wakeup
from wakeful.wakeups.waits import wait_in_words
from wakeful.words import dollars, duration_in_words

MOST_PAUSES = 5

register = template.Library()
register.filter(dollars)
register.filter("wait", wait_in_words)
register.filter("when", times.shown)
register.simple_tag(complaints, name="bridge_complaints")


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(as_html(text))


@register.filter
def diff(text: str) -> SafeString:
    """Colour the lines that are added and removed."""
    tones = {"+": "good", "-": "bad", "@": "plain"}
    lines = ((tones.get(line[:1], ""), line) for line in text.split("\n"))
    return format_html_join("\n", '<span class="{}">{}</span>', lines)


@register.filter
def badges(shown: list[Badge]) -> SafeString:
    return format_html_join(" ", '<span class="badge {1}">{0}</span>', shown)


@register.filter
def may_run_again(run: Execution) -> bool:
    """True unless a retry would be refused, since the run's agent or its wake-up has gone."""
    cancelled = Wakeup.objects.filter(pk=run.wakeup_id, status=Status.CANCELLED)
    members = Member.objects.filter(conversation=run.conversation_id, principal=run.agent_id)
    return members.filter(~Exists(cancelled), conversation__dissolved_at=None).exists()


@register.filter
def state(run: Execution) -> SafeString:
    return badges([badge_of(run)])


@register.simple_tag(takes_context=True)
def button(
    context: template.Context, label: str, url: str, question: str = "", is_wanted: bool = False
) -> SafeString:
    """Render a button that submits the shared form `press`, so polled HTML needs no CSRF token."""
    if not context["may"]["change"]:
        return SafeString()
    asks = format_html(' data-confirm="{}"', question) if question else ""
    return format_html(
        '<button form="press" formaction="{}"{}{}>{}</button>',
        url,
        asks,
        mark_safe(' class="wanted"' * bool(is_wanted)),
        label,
    )


@register.simple_tag
def live(seconds: int) -> SafeString:
    """Render the attributes that make an element poll for its page's `live` block."""
    return format_html(
        'data-live hx-get="" hx-trigger="every {}s, changed from:body"'
        ' hx-sync="this:queue last" hx-disinherit="*"',
        seconds,
    )


@register.filter
def without_label(message: Message) -> str:
    """The text without its leading wake-up label, since pages show the wake-up separately."""
    return message.text[message.task_start :]


@register.filter
def gist(message: Message) -> str:
    """The first paragraph of a message's task."""
    return message.task.partition("\n\n")[0]


@register.filter
def day_name(day: date) -> str:
    today = timezone.localdate()
    near = {today - timedelta(1): "Yesterday", today: "Today", today + timedelta(1): "Tomorrow"}
    year = "" if day.year == today.year else f" {day.year}"
    return f"{near.get(day, f'{day:%A}')}, {day.day} {day:%B}{year}"


@register.filter
def duration(execution: Execution) -> str:
    if not (execution.started_at and execution.finished_at):
        return ""
    seconds = (execution.finished_at - execution.started_at).total_seconds()
    return f"{seconds:.1f} s" if seconds < 60 else duration_in_words(seconds)


@register.simple_tag
def working_loops() -> dict[str, int]:
    return Heartbeat.objects.working(clock.now())


@register.simple_tag(takes_context=True)
def inbox_count(context: template.Context, out_of_band: bool = False) -> SafeString:
    """Render the inbox's count for the navigation. The status line's poll keeps it up to date."""
    request = context["request"]
    if not request.user.is_authenticated:
        return SafeString()
    count = (context.get("inbox") or Inbox(signed_in(request), clock.now())).count
    return format_html(
        ' <span id="inbox-count" class="badge accent"{}{}>{}</span>',
        mark_safe(' hx-swap-oob="true"' * out_of_band),
        "" if count else " hidden",
        count,
    )


@register.inclusion_tag("console/parts/pauses.html", takes_context=True)
def general_pauses(context: template.Context) -> dict[str, Any]:
    """Show a banner for each pause of everything that concerns the reader."""
    request = context["request"]
    if not request.user.is_authenticated:
        return {}
    pauses = pauses_seen_by(signed_in(request))[:MOST_PAUSES]
    return {
        "pauses": [(each, each.in_words(request.user.zone)) for each in pauses],
        "may": context["may"],
    }
