"""The first steps, from an empty home to a woken agent."""

from django.http import HttpRequest, HttpResponse

from wakeful.accounts.models import Agent
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console.pages import go_to, page, show
from wakeful.console.submitting import posted, submit
from wakeful.console.views.agents import AgentForm, show_new_key
from wakeful.conversations.models import Execution
from wakeful.runners.base import NoRunner
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Wakeup


@page
def home(request: HttpRequest, caller: Caller) -> HttpResponse:
    is_new = caller.may(rights.MANAGE) and not Execution.objects.exists()
    return go_to(request, "start" if is_new else "overview")


@page
def start(request: HttpRequest, caller: Caller) -> HttpResponse:
    caller.require(rights.MANAGE)
    form = AgentForm(posted(request))
    if added := submit(form, AgentForm.add):
        return show_new_key(request, added, back="start")
    agent = first_agent(caller)
    runs = visible_to(caller, Execution).filter(agent=agent).exclude(wakeup_id=None)
    context = {
        "form": form,
        "agent": agent,
        "waiting": agent
        and visible_to(caller, Wakeup).active().filter(conversation=agent.home).first(),
        "run": agent and runs.select_related("agent").first(),
    }
    return show(request, "console/start.html", context)


def first_agent(caller: Caller) -> Agent | None:
    """The first agent that has a runner, and whose home conversation the caller is in."""
    agents = Agent.objects.active().exclude(runner=NoRunner.name)
    return agents.filter(home__members=caller.principal).order_by("pk").first()
