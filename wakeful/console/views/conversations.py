"""The list of conversations, and the managing of one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import F, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wakeful.accounts.models import Principal, Team
from wakeful.console.pages import go_to, page, posted, submit
from wakeful.console.steering import HeirForm
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Conversation, Message
from wakeful.errors import Refusal
from wakeful.wakeups.notices import about
from wakeful.wakeups.operations.transfer import depending_on, hand_over_all
from wakeful.workspace import membership

MOST_LISTED = 300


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
    name = forms.CharField(label="Person, agent or team", widget=forms.TextInput({"list": "names"}))


@page
def conversations(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = ConversationForm(posted(request))
    if made := submit(form, lambda data: membership.create_conversation(caller, data)):
        return go_to(request, "conversation", made.id)
    latest = Message.objects.filter(conversation=OuterRef("pk"), silent=False).order_by("-id")
    mine = caller.conversations().annotate(latest=Subquery(latest.values("id")[:1]))
    mine = mine.select_related("room").order_by(F("latest").desc(nulls_last=True), "name")
    shown = list(mine[:MOST_LISTED])
    said = Message.objects.filter(pk__in=[vars(each)["latest"] for each in shown])
    last_said = {each.conversation_id: each for each in said.select_related("author")}
    rows = [(each, last_said.get(each.id)) for each in shown]
    return render(request, "console/conversations.html", {"form": form, "rows": rows})


@page
def members(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    conversation = caller.conversations().find(id)
    settings, adding = (
        _settings_form(request, conversation),
        MemberForm(posted(request, "add"), auto_id="add-%s"),
    )
    submit(settings, lambda data: membership.update_conversation(caller, conversation, data))
    submit(adding, lambda data: membership.add_member(caller, conversation, data))
    leaver = conversation.members.filter(
        name=request.POST.get("remove", "").replace("\0", "")
    ).first()
    if leaver and depending_on(caller, leaver, conversation):
        return go_to(request, "remove-member", id, leaver.name)
    if request.method == "POST" and not (settings.errors or adding.errors):
        _remove_if_asked(request, caller, conversation)
        return _back_to_members(request, caller, conversation)
    others = Principal.objects.active().exclude(conversations=conversation)
    context = {
        "conversation": conversation,
        "members": conversation.members.all(),
        "channels": conversation.channels.all(),
        "settings": settings,
        "adding": adding,
        "names": [*others.values_list("name", flat=True)[:500], *Team.objects.all()[:100]],
    }
    return render(request, "console/members.html", context)


@page
def remove(request: HttpRequest, caller: Caller, id: str, name: str) -> HttpResponse:
    """Shows what depends on a member, and offers to hand it on first."""
    conversation = caller.conversations().find(id)
    if not (leaver := conversation.members.filter(name=name).first()):
        return go_to(request, "members", id)
    heirs = conversation.members.filter(is_agent=leaver.is_agent).exclude(pk=leaver.pk)
    form = HeirForm(heirs, posted(request, "hand"))

    @transaction.atomic
    def hand_on(data: dict[str, Any]) -> bool:
        hand_over_all(caller, leaver, data["to"], conversation)
        membership.remove_member(caller, conversation, name)
        return True

    if submit(form, hand_on) or posted(request, "remove"):
        _remove_if_asked(request, caller, conversation)
        return _back_to_members(request, caller, conversation)
    wakeups = [(each, about(each).subject) for each in depending_on(caller, leaver, conversation)]
    context = {"conversation": conversation, "leaver": leaver, "wakeups": wakeups}
    return render(request, "console/remove.html", context | {"form": form if heirs else None})


def _back_to_members(
    request: HttpRequest, caller: Caller, conversation: Conversation
) -> HttpResponse:
    is_left = not caller.conversations().filter(pk=conversation.pk).exists()
    return (
        go_to(request, "conversations") if is_left else go_to(request, "members", conversation.id)
    )


def _settings_form(request: HttpRequest, conversation: Conversation) -> SettingsForm:
    initial: dict[str, Any] = {"name": conversation.name, "lead": str(conversation.lead or "")}
    form = SettingsForm(posted(request, "save"), initial=initial)
    agents = conversation.members.filter(is_agent=True).values_list("name", "name")
    form.fields["lead"].choices = [("", "None"), *agents]  # type: ignore[attr-defined]
    return form


def _remove_if_asked(request: HttpRequest, caller: Caller, conversation: Conversation) -> None:
    try:
        if name := request.POST.get("remove"):
            membership.remove_member(caller, conversation, name.replace("\0", ""))
        elif "delete" in request.POST:
            membership.delete_conversation(caller, conversation)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
