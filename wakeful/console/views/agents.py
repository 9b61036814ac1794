import json

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from wakeful.accounts.addresses import public_url
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Agent, ModelAlias, ToolGroup
from wakeful.console.filters import TRIGGERS
from wakeful.console.pages import go_to, page, posted, submit
from wakeful.console.rows import rows_of
from wakeful.console.timeline import timeline
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.errors import NotFound
from wakeful.runners.mcp_config import mcp_config
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.interfaces.filters import waking
from wakeful.wakeups.models import Wakeup
from wakeful.workspace.agents import add_agent, update_agent

PENDING_SHOWN = 25


class AgentForm(forms.Form):
    name = forms.CharField()
    webhook_url = forms.CharField(label="Webhook URL", required=False)
    model = forms.ModelChoiceField(
        ModelAlias.objects.all(), label="Or a model", required=False, empty_label="None"
    )
    instructions = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))
    builtin_tools = forms.MultipleChoiceField(
        label="May also set",
        required=False,
        choices=[(ToolGroup.TASK_COLLABORATION, "Timers"), (ToolGroup.SCHEDULER, "Schedules")],
        widget=forms.CheckboxSelectMultiple,
    )
    autonomy = forms.BooleanField(required=False, help_text="Lets its wake-ups fire.")


@page
@never_cache
def agents(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = AgentForm(posted(request))
    if form.is_bound:
        caller.as_manager()
    if added := submit(form, lambda data: add_agent(data | {"model": str(data["model"] or "")})):
        return _show_new_key(request, added, is_new=True)
    return render(request, "console/agents.html", {"form": form, "agents": caller.known_agents()})


@page
@never_cache
def agent(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    if not (found := caller.known_agents().filter(name=name).first()):
        raise NotFound("There is no such agent in your conversations.")
    if request.method == "POST":
        caller.as_manager()
        if "key" in request.POST:
            return _show_new_key(request, found)
        update_agent(found, {"autonomy": request.POST.get("autonomy")})
        messages.success(request, f"Autonomy is {'on' if found.autonomy else 'off'} for {found}.")
        return go_to(request, "agent", name)
    runs, zone = visible_to(caller, Execution).filter(agent=found), caller.principal.zone
    context = {
        "agent": found,
        "is_limited": found.is_limited(timezone.now()),
        "worker_warning": found.worker_warning(timezone.now()),
        "rows": rows_of(
            caller, visible_to(caller, Wakeup).active().filter(waking(found)), PENDING_SHOWN
        ),
        "bars": timeline(runs, timezone.localdate(), zone),
        "triggers": TRIGGERS,
    }
    return render(request, "console/agent.html", context)


def _show_new_key(request: HttpRequest, agent: Agent, is_new: bool = False) -> HttpResponse:
    key = create_key(agent)
    context = {
        "agent": agent,
        "key": key,
        "secret": agent.webhook_secret if is_new and agent.webhook_url else None,
        "config": json.dumps(mcp_config(public_url(), key), indent=2),
    }
    return render(request, "console/key.html", context)
