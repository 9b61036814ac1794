from datetime import date, timedelta
from functools import lru_cache

import nh3
from django import template
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from wakeful.conversations.models import Execution, Message
from wakeful.timing.words import dollars, duration_in_words
from wakeful.wakeups.models import Heartbeat

register = template.Library()
register.filter(dollars)

# HTML in it stays text. An image would be an outside request, which tells its host who read it.
MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable("image")
)


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(_as_html(text))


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


@lru_cache(maxsize=512)
def _as_html(text: str) -> str:
    return nh3.clean(MARKDOWN.render(text), url_schemes={"http", "https", "mailto"})
