"""Show and pick times in the reader's time zone."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import Case, Value, When
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from wakeful.console.pages import View
from wakeful.db.ids import first_id_at
from wakeful.timing.zones import instant_of

STYLES = {
    "clock": "%H:%M",
    "second": "%H:%M:%S",
    "day": "{day} %b %Y",
    "short": "{day} %b, %H:%M",
    "long": "%a {day} %b %Y, %H:%M",
}


def in_their_zone(respond: View) -> View:
    """Activate the user's time zone. This is middleware so that it covers the admin too."""

    def serve(request: HttpRequest) -> HttpResponse:
        is_a_page = not request.path.startswith(("/api/", "/hooks/"))
        with timezone.override(getattr(request.user, "zone", None) if is_a_page else None):
            return respond(request)

    return serve


def shown(instant: datetime, style: str = "short") -> SafeString:
    """Render a <time> element. With the style "ago", times.js fills it in and updates it."""
    wall, zone = timezone.localtime(instant), timezone.get_current_timezone_name()
    whole = f"{wall.strftime(STYLES['long'].format(day=wall.day))} ({zone})"
    if style == "ago":
        return format_html(
            '<time class="muted" data-countdown datetime="{}" title="{}"></time>',
            wall.isoformat(),
            whole,
        )
    words = wall.strftime(STYLES[style].format(day=wall.day))
    return format_html('<time datetime="{}" title="{}">{}</time>', wall.isoformat(), whole, words)


def picker(label: str, zone: str) -> forms.CharField:
    widget = forms.TextInput({"type": "datetime-local"})
    return forms.CharField(label=label, required=False, help_text=f"In {zone}.", widget=widget)


def start_of(day: date) -> datetime:
    return instant_of(datetime.combine(day, time()), timezone.get_current_timezone())


def number_of_day(prefix: str, days: list[date]) -> Any:
    """Return SQL for the position in `days` of a row's creation day, judged by its indexed id."""
    ends = (first_id_at(prefix, start_of(day + timedelta(1))) for day in days)
    return Case(*(When(id__lt=end, then=Value(n)) for n, end in enumerate(ends)))
