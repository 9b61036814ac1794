from django import template

from timers.views import TimerComposer
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller

register = template.Library()


@register.simple_tag
def timer_form(
    person: Principal, conversation: str = "", thread: str | None = None
) -> TimerComposer:
    return TimerComposer(
        Caller(person), conversation=conversation, thread=thread, here=bool(conversation)
    )
