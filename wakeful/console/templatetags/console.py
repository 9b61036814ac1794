from datetime import date, timedelta

from django import template
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from wakeful.bridges.health import complaints
from wakeful.conversations.chat.markdown import as_html
from wakeful.conversations.models import Execution, Message
from wakeful.wakeups.models import Heartbeat
from wakeful.words import dollars, duration_in_words

register = template.Library()
register.filter(dollars)
register.simple_tag(complaints, name="bridge_complaints")


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(as_html(text))


@register.filter
def without_label(message: Message) -> str:
    """A page says in its own way which wake-up posted it."""
    return message.text.partition(f"{message.wakeup_id}] ")[2] or message.text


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
def cluster_is_alive() -> bool:
    return Heartbeat.objects.alive(timezone.now()).exists()
