from django import template

from schedules.views import WordsComposer
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller

register = template.Library()


@register.simple_tag
def words_form(person: Principal) -> WordsComposer:
    return WordsComposer(Caller(person))
