from django import template

from timers.forms import TimerComposer
from wakeful.accounts.models import Principal
from wakeful.conversations.auth.callers import Caller

register = template.Library()


@register.simple_tag
def timer_form(person: Principal, conversation_id: str | None = None) -> TimerComposer:
    return TimerComposer(Caller(person), conversation=conversation_id, here=bool(conversation_id))
