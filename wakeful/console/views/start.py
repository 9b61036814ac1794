"""The getting-started page, which leads from an empty home to a woken agent."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from wakeful.accounts.aliases import add_alias
from wakeful.accounts.models import Agent
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console.pages import go_to, page, show
from wakeful.console.submitting import posted, submit
from wakeful.console.views.agents import AgentForm, show_new_key
from wakeful.conversations.models import Execution
from wakeful.members.agents import add_agent
from wakeful.runners.base import NoRunner
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Wakeup


class ModelForm(forms.Form):
    name = forms.CharField(label="Its name")
    endpoint = forms.CharField(help_text="Such as http://localhost:11434/v1, for Ollama.")
    model = forms.CharField(label="Model's name there")
    key_variable = forms.CharField(
        required=False, help_text="The name of the server's variable that holds its key, if any."
    )


@page
def home(request: HttpRequest, caller: Caller) -> HttpResponse:
    is_new = caller.may(rights.MANAGE) and not Execution.objects.exists()
    return go_to(request, "start" if is_new else "overview")


@page
def start(request: HttpRequest, caller: Caller) -> HttpResponse:
    caller.require(rights.MANAGE)
    model_form = ModelForm(posted(request, "endpoint"), auto_id="model-%s")
    form = AgentForm(None if model_form.is_bound else posted(request))
    if submit(model_form, _add_model_agent):
        return go_to(request, "start")
    if added := submit(form, AgentForm.add):
        return show_new_key(request, added, back="start")
    agent = _newest_agent(caller)
    runs = visible_to(caller, Execution).filter(agent=agent).exclude(wakeup_id=None)
    context = {
        "form": form,
        "model_form": model_form,
        "agent": agent,
        "waiting": agent
        and visible_to(caller, Wakeup).active().filter(conversation=agent.home).first(),
        "run": agent and runs.select_related("agent").first(),
    }
    return show(request, "console/start.html", context)


@transaction.atomic
def _add_model_agent(data: dict[str, Any]) -> Agent:
    alias = add_alias(data)
    return add_agent({"name": alias.name, "model": alias.name, "autonomy": True})


def _newest_agent(caller: Caller) -> Agent | None:
    """Return the newest agent, since a person who adds another has given up on the previous one."""
    agents = Agent.objects.active().exclude(runner=NoRunner.name)
    return agents.filter(home__members=caller.principal).order_by("pk").last()
