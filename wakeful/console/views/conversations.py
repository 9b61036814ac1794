"""The list of conversations, and the managing of one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console.choosers import Search
from wakeful.console.filters import NameFilter
from wakeful.console.pages import go_to, page, show
from wakeful.console.steering import HeirForm
from wakeful.console.submitting import posted, submit
from wakeful.conversations.models import Conversation, Message
from wakeful.errors import Refusal
from wakeful.members import membership
from wakeful.notifications.channels import add_channel
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.operations.transfer import depending_on, hand_over_all, needs_consent

PAGE = 50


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
    latest = Message.objects.filter(conversation=OuterRef("pk"), silent=False).order_by("-id")
    bar = NameFilter(request.GET)
    mine = bar.narrow(caller.conversations())
    pages = Paginator(
        mine.annotate(latest=Subquery(latest.values("id")[:1]))
        .prefetch_related("room")
        .order_by(F("latest").desc(nulls_last=True), "name"),
        PAGE,
    )
    shown = pages.get_page(request.GET.get("page"))
    said = Message.objects.filter(pk__in=[vars(each)["latest"] for each in shown])
    last_said = {each.conversation_id: each for each in said.select_related("author")}
    rows = [(each, last_said.get(each.id)) for each in shown]
    return show(
        request,
        "console/conversations.html",
        {"form": form, "filter": bar, "page": shown, "rows": rows},
    )


@page
def members(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    conversation = caller.conversations().find(id)
    settings, adding = (
        _settings_form(request, conversation),
        MemberForm(posted(request, "add"), auto_id="add-%s"),
    )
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
    leaver = conversation.members.filter(
        name=request.POST.get("remove", "").replace("\0", "")
    ).first()
    if leaver and depending_on(caller, leaver, conversation):
        return go_to(request, "remove-member", id, leaver.name)
    if request.method == "POST" and not (settings.errors or adding.errors or channel.errors):
        _remove_if_asked(request, caller, conversation)
        return _back_to_members(request, caller, conversation)
    everyone = list(conversation.members.all())
    context = {
        "conversation": conversation,
        "members": everyone,
        "is_in_charge": membership.is_in_charge(caller, conversation),
        "is_last_person": sum(not each.is_agent for each in everyone) == 1,
        "channel": channel,
        "channels": conversation.channels.all(),
        "settings": settings,
        "adding": adding,
    }
    return show(request, "console/members.html", context)


@page
def remove(request: HttpRequest, caller: Caller, id: str, name: str) -> HttpResponse:
    """Shows what depends on a member, and offers to hand it on first."""
    conversation = caller.conversations().find(id)
    caller.require(rights.KEEP_CONVERSATIONS)
    if not (leaver := conversation.members.filter(name=name).first()):
        return go_to(request, "members", id)
    if leaver.pk != caller.principal.pk:
        membership.check_is_in_charge(caller, conversation, "remove a member")
    others = conversation.members.filter(is_agent=leaver.is_agent).exclude(pk=leaver.pk)
    heirs = [each for each in others if not needs_consent(caller, each.pk, each.is_agent)]
    form = HeirForm(heirs, posted(request, "hand"))

    @transaction.atomic
    def hand_on(data: dict[str, Any]) -> bool:
        hand_over_all(caller, leaver, data["to"], conversation)
        membership.remove_member(caller, conversation, name)
        return True

    if submit(form, hand_on) or posted(request, "remove"):
        _remove_if_asked(request, caller, conversation)
        return _back_to_members(request, caller, conversation)
    wakeups = [
        (each, about_wakeup(each).subject) for each in depending_on(caller, leaver, conversation)
    ]
    is_last = not conversation.members.filter(is_agent=False).exclude(pk=leaver.pk).exists()
    context = {
        "conversation": conversation,
        "leaver": leaver,
        "wakeups": wakeups,
        "is_last": is_last,
    }
    return render(request, "console/remove.html", context | {"form": form if heirs else None})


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
        field.show_hidden_initial = True  # So that only what was changed on the page is sent.
    return form


def _remove_if_asked(request: HttpRequest, caller: Caller, conversation: Conversation) -> None:
    try:
        if name := request.POST.get("remove"):
            membership.remove_member(caller, conversation, name.replace("\0", ""))
        elif "delete" in request.POST:
            membership.delete_conversation(caller, conversation)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
