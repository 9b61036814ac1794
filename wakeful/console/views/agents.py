"""The pages of agents, and of a product's users."""

import json
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from wakeful.accounts.addresses import public_url
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Agent, ModelAlias, ToolGroup
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console import charts
from wakeful.console.filters import NameFilter
from wakeful.console.pages import go_to, page, show
from wakeful.console.states import rows_of
from wakeful.console.submitting import posted, press, shown_once, submit
from wakeful.conversations.models import Conversation, Execution
from wakeful.db import clock
from wakeful.errors import NotFound
from wakeful.members.agents import add_agent, update_agent
from wakeful.members.chat import send_message
from wakeful.members.erasure import erase
from wakeful.runners.base import NoRunner
from wakeful.runners.mcp_config import mcp_config
from wakeful.runs.control import failed_runs, retry_failed
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.interfaces.filters import waking
from wakeful.wakeups.models import Wakeup
from wakeful.words import counted, masked

PAGE = 50
PENDING_SHOWN = 25
SHOWN = 20
DAYS = 14
RETRIED_DAYS = 2
TEST = "@{} This is a test from the console. Answer with one word."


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

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        if not ModelAlias.objects.exists():
            del self.fields["model"]

    @staticmethod
    def add(data: dict[str, Any]) -> Agent:
        return add_agent(data | {"model": str(data.get("model") or "")})


class AddressForm(forms.Form):
    webhook_url = forms.CharField(label="New webhook URL")


@page
def agents(request: HttpRequest, caller: Caller) -> HttpResponse:
    form, bar = AgentForm(posted(request)), NameFilter(request.GET)
    if form.is_bound:
        caller.require(rights.MANAGE)
    if added := submit(form, AgentForm.add):
        return show_new_key(request, added)
    shown = Paginator(bar.narrow(caller.known_agents()).order_by("name"), PAGE).get_page(
        request.GET.get("page")
    )
    return show(request, "console/agents.html", {"form": form, "filter": bar, "page": shown})


@page
def agent(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    found, form = _find(caller, name), AddressForm(posted(request, "webhook_url"))
    if request.method == "POST":
        caller.require(rights.MANAGE)
    if posted(request, "key"):
        return show_new_key(request, found)
    if submit(form, lambda data: update_agent(found, data)):
        if found.shows_its_secret:
            return show_new_key(request, found, with_key=False)
        messages.success(request, f"The webhook of {found} is now {masked(found.webhook_url)}")
        return go_to(request, "agent", name)
    runs, now = visible_to(caller, Execution).filter(agent=found), clock.now()
    in_its_home = Execution.objects.filter(conversation=found.home) if caller.is_operator else runs
    failed_lately = failed_runs(found).filter(finished_at__gte=now - timedelta(RETRIED_DAYS))
    has_form = caller.may(rights.MANAGE) and not (found.command or found.pull or found.model)
    context = {
        "agent": found,
        "form": form if has_form else None,
        "address": caller.is_operator and masked(found.webhook_url),
        "has_no_runner": found.runner_class is NoRunner,
        "warnings": found.warnings(now),
        "failed": caller.is_operator and failed_lately.count(),
        "latest": max(filter(None, [runs.first(), in_its_home.first()]), key=str, default=None),
        "rows": rows_of(
            caller, visible_to(caller, Wakeup).active().filter(waking(found)), PENDING_SHOWN
        ),
        "chart": charts.by_trigger(runs, charts.last_days(DAYS)),
        "keys": found.keys.usable()[:PAGE] if caller.is_operator else (),
    }
    return show(request, "console/agent.html", context)


@page
@require_POST
def control(request: HttpRequest, caller: Caller, name: str, verb: str) -> HttpResponse:
    caller.require(rights.MANAGE)
    found, manager = _find(caller, name), caller.as_manager()

    def act() -> str:
        if verb == "test":
            send_message(manager, found.home, {"text": TEST.format(found)})
            return f"A test message is on its way to {found}."
        if verb == "retry":
            done = retry_failed(manager, {"agent": found.name, "since": f"{RETRIED_DAYS} days"})
            refused = f" {done.refused:,} could not be retried." if done.refused else ""
            return f"Queued {counted(done.retried, 'run')} again.{refused}"
        update_agent(found, {"autonomy": verb == "on"})
        return f"Autonomy is {verb} for {found}."

    return press(request, act, "agent", name)


def show_new_key(
    request: HttpRequest, agent: Agent, back: str = "", with_key: bool = True
) -> HttpResponse:
    key = create_key(agent) if with_key else None
    context = {
        "holder": agent,
        "key": key,
        "secret": agent.webhook_secret if agent.shows_its_secret else None,
        "config": key and json.dumps(mcp_config(public_url(), key), indent=2),
        "has_no_runner": agent.runner_class is NoRunner,
    }
    return shown_once(
        request, context, reverse(back) if back else reverse("agent", args=[agent.name])
    )


def _find(caller: Caller, name: str) -> Agent:
    if found := caller.known_agents().filter(name=name).first():
        return found
    raise NotFound("There is no such agent in your conversations.")


@page
def users(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Find a product's user by exact key, so that users can't be browsed.

    The key may match several conversations, one for each agent.
    """
    caller.require(rights.OVERSEE)
    bar = NameFilter(request.GET)
    bar.fields["q"].widget.attrs["placeholder"] = "The user's key"
    key = bar.chosen.get("q")
    found = Conversation.objects.filter(key=key).select_related("lead")[:SHOWN] if key else ()
    rows = [
        (
            each,
            rows_of(
                caller.overseeing(), Wakeup.objects.all().filter(conversation=each).reverse(), SHOWN
            ),
            each.messages.select_related("author").order_by("-id")[:SHOWN],
        )
        for each in found
    ]
    return show(request, "console/users.html", {"filter": bar, "rows": rows})


@page
@require_POST
def erase_one(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    caller.require(rights.MANAGE)

    def act() -> str:
        erased = erase(Conversation.objects.exclude(key=None).find(id))
        return f"The user is erased, with {erased}."

    return press(request, act, "users")
