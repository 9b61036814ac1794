"""The pages that list conversations and manage their members, and suggestions of names."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import CharField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, Greatest
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join

from wakeful.accounts.models import Principal, Team
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console.filters import NameFilter, Search, having, labels_of
from wakeful.console.pages import go_to, page, show
from wakeful.console.submitting import posted, submit
from wakeful.conversations.models import Activity, Conversation, Message
from wakeful.conversations.threads import unread_by
from wakeful.db.rehearsal import stamp_of
from wakeful.errors import Refusal
from wakeful.members import membership
from wakeful.members.removal import Plan, plan_of
from wakeful.notifications.channels import add_channel
from wakeful.wakeups.operations.transfer import hand_over_all, needs_consent

PAGE = 50
SUGGESTED = 20


class ConversationForm(forms.Form):
    name = forms.CharField()
    members = forms.CharField(required=False, help_text="People, agents or teams, with commas.")
    lead = forms.CharField(
        required=False, help_text="The agent that answers when none is mentioned."
    )


class SettingsForm(forms.Form):
    name = forms.CharField()
    lead = forms.ChoiceField(required=False, help_text="Answers when nobody is mentioned.")


class MemberForm(forms.Form):
    name = forms.CharField(label="Person, agent or team", widget=Search("members"))


class ChannelForm(forms.Form):
    url = forms.CharField(label="Apprise URL", help_text="Such as ntfy://TOPIC. It is never shown.")


@page
def conversations(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = ConversationForm(posted(request))
    if made := submit(form, lambda data: membership.create_conversation(caller, data)):
        return go_to(request, "conversation", made.id)
    in_room = Message.objects.newest_in(OuterRef("pk")).values("id")
    in_threads = Activity.objects.filter(conversation=OuterRef("pk")).order_by("-message_id")
    latest = (
        Coalesce(Subquery(each[:1]), Value(""), output_field=CharField())
        for each in (in_room, in_threads.values("message_id"))
    )
    bar = NameFilter(request.GET)
    mine = bar.narrow(caller.conversations())
    pages = Paginator(
        mine.annotate(latest=Greatest(*latest))
        .prefetch_related("room")
        .order_by("-latest", "name"),
        PAGE,
    )
    shown = pages.get_page(request.GET.get("page"))
    said = Message.objects.filter(pk__in=[vars(each)["latest"] for each in shown])
    last_said = {each.conversation_id: each for each in said.select_related("author")}
    here = caller.conversations().filter(pk__in=[each.pk for each in shown], room=None)
    unread = set(unread_by(caller.principal, here).values_list("conversation", flat=True))
    labels = labels_of([(each.id, each.name) for each in shown])
    rows = [(each, labels[each.id], last_said.get(each.id), each.id in unread) for each in shown]
    return show(
        request,
        "console/conversations.html",
        {"form": form, "filter": bar, "page": shown, "rows": rows},
    )


@page
def members(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    conversation = caller.conversations().find(id)
    settings = _settings_form(request, conversation)
    adding = MemberForm(posted(request, "add"), auto_id="add-%s")
    channel = ChannelForm(posted(request, "channel"))
    if channel.is_bound:
        caller.require(rights.MANAGE)
    submit(channel, lambda data: add_channel(data | {"conversation": conversation.id}))
    submit(
        settings,
        lambda data: membership.update_conversation(
            caller, conversation, {n: data[n] for n in settings.changed_data}
        ),
    )
    submit(adding, lambda data: membership.add_member(caller, conversation, data))
    if request.method == "POST" and not (settings.errors or adding.errors or channel.errors):
        return go_to(request, "members", id)
    context = {
        "conversation": conversation,
        "members": conversation.members.all(),
        "is_in_charge": membership.is_in_charge(caller, conversation),
        "channel": channel,
        "channels": conversation.channels.all(),
        "settings": settings,
        "adding": adding,
    }
    return show(request, "console/members.html", context)


@page
def remove(request: HttpRequest, caller: Caller, id: str, name: str = "") -> HttpResponse:
    """Remove a member or, with no name, delete the conversation.

    The page shows the plan first. Nothing is done unless the plan is the same when it is confirmed.
    """
    conversation = caller.conversations().find(id)
    leaver = conversation.members.filter(name=name).first()
    if name and not leaver:
        return go_to(request, "members", id)
    heirs = _heirs_of(caller, conversation, leaver) if leaver else []
    heir = next((e.name for e in heirs if e.name == (request.POST or request.GET).get("to")), None)

    @transaction.atomic
    def change() -> None:
        if not leaver:
            return membership.delete_conversation(caller, conversation)
        if heir:
            hand_over_all(caller, leaver, heir, conversation)
        return membership.remove_member(caller, conversation, name)

    here, plan, refusal = Conversation.objects.filter(pk=conversation.pk), Plan([], []), None
    try:
        plan = plan_of(change, caller, here, [leaver] if leaver else [], heir)
        if request.POST.get("plan") == stamp_of(plan.lines):
            change()
            return _back_to_members(request, caller, conversation)
    except Refusal as error:
        if not heir:
            raise
        refusal = error
    people = conversation.members.filter(is_agent=False).exclude(name=name)
    context = {
        "conversation": conversation,
        "leaver": leaver,
        "plan": plan,
        "stamp": stamp_of(plan.lines),
        "refusal": refusal,
        "heirs": heirs,
        "heir": heir,
        "ends": not (leaver and people.exists()),
    }
    return show(request, "console/remove.html", context)


def _heirs_of(caller: Caller, conversation: Conversation, leaver: Principal) -> list[Principal]:
    alike = conversation.members.filter(is_agent=leaver.is_agent, read_only=False)
    others = alike.exclude(pk=leaver.pk)
    return [each for each in others if not needs_consent(caller, each.pk, each.is_agent)]


def _back_to_members(
    request: HttpRequest, caller: Caller, conversation: Conversation
) -> HttpResponse:
    if caller.conversations().filter(pk=conversation.pk).exists():
        return go_to(request, "members", conversation.id)
    is_open = Conversation.objects.open().filter(pk=conversation.pk).exists()
    news = "You have left {}." if is_open else "{} has ended, with its wake-ups."
    messages.success(request, news.format(conversation))
    return go_to(request, "conversations")


def _settings_form(request: HttpRequest, conversation: Conversation) -> SettingsForm:
    initial: dict[str, Any] = {"name": conversation.name, "lead": str(conversation.lead or "")}
    form = SettingsForm(posted(request, "save"), initial=initial)
    agents = conversation.members.filter(is_agent=True).values_list("name", "name")
    form.fields["lead"].choices = [("", "None"), *agents]  # type: ignore[attr-defined]
    for field in form.fields.values():
        # This limits `changed_data` to what the user edited on the page.
        field.show_hidden_initial = True
    return form


@page
def suggest(request: HttpRequest, caller: Caller, what: str, field: str) -> HttpResponse:
    """Suggest names for a `Search` field. For members, any name is offered, as any can be added."""
    rows: list[QuerySet[Any]] = [Principal.objects.active(), Team.objects.all()]
    if what != "members":
        rows = [caller.known_agents() if what == "agents" else caller.conversations()]
    typed = having(request.GET.get(field, "")[:100], "name")
    names = [
        name
        for each in rows
        for name in each.filter(typed).order_by("name").values_list("name")[:SUGGESTED]
    ]
    return HttpResponse(format_html_join("", '<option value="{}">', names))
