"""A wake-up's page, its buttons, and the pages that edit it or hand it over."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.contrib.admin.utils import quote as quote_id
from django.db.models import Q
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from wakeful import language
from wakeful.accounts.models import Principal
from wakeful.accounts.principals import find_agent
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.console.composing import preview_of
from wakeful.console.pages import go_to, page, show
from wakeful.console.states import Row
from wakeful.console.submitting import EditForm, HeirForm, TimeForm, posted, press, submit
from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.db import clock
from wakeful.db.rehearsal import dry_run
from wakeful.errors import Conflict, NotFound, Refusal, quote
from wakeful.members.agents import update_agent
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.explain import report
from wakeful.wakeups.explain.changes import changes_in_words
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.warnings import (
    description_of,
    events_in_words,
    source_notes,
    standing_warnings,
)
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import check_may_edit
from wakeful.wakeups.operations.verbs import VERBS, has_a_time
from wakeful.wakeups.options import options_in_words
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.waits import with_waits
from wakeful.words import duration_in_words, listed

PAGE = 30
MOST_TRIED = 12


@page
def wakeup(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    try:
        caller, found = _find(caller, id)
    except NotFound as refusal:
        other = caller.may(rights.OVERSEE) and Wakeup.objects.filter(pk=id).first()
        in_admin = other and reverse(
            f"admin:{other.kind}s_{other.kind}_change", args=[quote_id(id)]
        )
        refused = {"refusal": refusal, "in_admin": in_admin}
        return render(request, "console/refused.html", refused, status=refusal.status)
    roster = roster_of(found.conversation_id, found.mentions)
    context = {"wakeup": found, "row": Row.of(found, caller, roster)}
    return show(request, "console/wakeup.html", context | _details(request, found, roster))


@page
@require_POST
def steer(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    caller, found = _find(caller, id)

    def act() -> str:
        if verb == "autonomy":
            return _turn_autonomy_on(caller, found)
        _check_is_as_shown(found, request.GET.get("due"))
        seen = {"seen": request.GET["seen"]} if "seen" in request.GET else None
        _confirm(request, verb, VERBS[verb](caller, found, seen))
        return ""

    return press(request, act, "wakeup", id)


@page
def steer_with_time(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    """The page for a verb that takes a time."""
    caller, found = _find(caller, id)
    VERBS[verb].check_may(caller, found)
    form = TimeForm(verb, found.timezone, posted(request))

    def act(data: dict[str, Any]) -> Confirmation:
        _check_is_as_shown(found, request.POST.get("due"))
        return VERBS[verb](
            caller, found, language.arguments_of(verb, data["when"], clock.now(), is_labelled=True)
        )

    if done := submit(form, act):
        _confirm(request, verb, done)
        return go_to(request, "wakeup", id)
    return _form_page(request, form, found, VERBS[verb].label)


@page
def hand_over(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    (caller, found), verb = _find(caller, id), VERBS["transfer"]
    verb.check_may(caller, found)
    form = HeirForm(_heirs_of(caller, found), posted(request))
    if done := submit(form, lambda data: verb(caller, found, data)):
        _confirm(request, "transfer", done)
        return go_to(request, "wakeup", id)
    return _form_page(request, form, found, verb.label)


@page
def edit_one(request: HttpRequest, caller: Caller, kind: str, id: str) -> HttpResponse:
    caller, found = _find(caller, id)
    check_may_edit(caller, found)
    form = EditForm(caller, found, posted(request))
    if done := submit(form, lambda _: form.apply(request)):
        changes = [
            f"Changed {each}"
            for each in changes_in_words(done.changed or {}, done.wakeup, labelled=True)
        ]
        messages.success(
            request,
            " ".join(["Saved." if changes else "Nothing was changed.", *changes, *done.notes]),
        )
        return go_to(request, "wakeup", id)
    return _form_page(request, form, found, "Edit")


@page
@require_POST
def foresee(request: HttpRequest, caller: Caller, id: str) -> HttpResponse:
    caller, found = _find(caller, id)
    form = EditForm(caller, found, request.POST)
    with dry_run():
        done = None
        if form.has_changed():
            done = submit(form, lambda _: form.apply(request, is_a_preview=True))
        shown = preview_of(done) if done else {"form": form}
    return render(request, f"console/parts/{'preview' if done else 'errors'}.html", shown)


def _heirs_of(caller: Caller, wakeup: Wakeup) -> list[Principal]:
    """List the members who can take over the wake-up. Only the first few are tested by dry run."""

    def can_take_it(member: Principal) -> bool:
        with suppress(Refusal), dry_run():
            done = VERBS["transfer"](caller, wakeup, {"to": member.name})
            return bool(done.changed or done.notes)
        return False

    members = list(wakeup.conversation.members.filter(read_only=False))
    return [*filter(can_take_it, members[:MOST_TRIED]), *members[MOST_TRIED:]]


def _form_page(request: HttpRequest, form: Form, wakeup: Wakeup, action: str) -> HttpResponse:
    about = {
        "wakeup": wakeup,
        "description": description_of(wakeup),
        "has_a_time": has_a_time(wakeup),
    }
    return render(request, "console/edit.html", {"form": form, "action": action, **about})


def _confirm(request: HttpRequest, verb: str, done: Confirmation) -> None:
    headline = VERBS[verb].headline(done, quote(done.wakeup.text, 60))
    level = messages.SUCCESS if headline else messages.WARNING
    messages.add_message(request, level, " ".join([headline, *done.notes]).strip())


def _check_is_as_shown(wakeup: Wakeup, due: str | None) -> None:
    """Refuse if the due time has changed, so that a second click can't skip or postpone again."""
    if due and due != str(int(wakeup.due_at.timestamp())) and wakeup.is_active:
        raise Conflict("Its next time has changed since this page was shown, so nothing was done.")


def _turn_autonomy_on(caller: Caller, wakeup: Wakeup) -> str:
    caller.require(rights.MANAGE)
    roster = roster_of(wakeup.conversation_id, wakeup.mentions)
    names = [participant.name for participant in policy_of(wakeup).responders(wakeup, roster)]
    for name in names:
        update_agent(find_agent(name), {"autonomy": True})
    return f"Autonomy is on for {listed(names or ['its agents'])}."


def _find(caller: Caller, id: str) -> tuple[Caller, Wakeup]:
    """Return the caller to act as, and the wake-up. An operator may act for a product's user."""
    for each, where in ((caller, Q()), (caller.overseeing(), Q(conversation__key__isnull=False))):
        if found := visible_to(each, Wakeup).with_names().filter(where, pk=id).first():
            return each, found
    raise NotFound("There is no such wake-up in your conversations.")


def _details(request: HttpRequest, wakeup: Wakeup, roster: Roster) -> dict[str, Any]:
    firings = wakeup.firings.all()
    if last := firings.filter(pk=request.GET.get("before")).first():
        firings = firings.filter(
            Q(due_at__lt=last.due_at) | Q(pk__lt=last.pk), due_at__lte=last.due_at
        )
    shown = list(firings[: PAGE + 1])
    runs = Execution.objects.filter(message__in=[each.message_id for each in shown])
    executions = list(with_waits(runs).select_related("agent").order_by("id"))
    return {
        "warnings": [*standing_warnings(wakeup, roster), *source_notes(wakeup)],
        "coming": coming_times(wakeup, clock.now()),
        "events": events_in_words(wakeup, may_quote=True),
        "settings": _settings(wakeup, roster),
        "firings": [
            (each, _lateness(each), [e for e in executions if e.message_id == each.message_id])
            for each in shown[:PAGE]
        ],
        "last": shown[PAGE - 1].id if shown[PAGE:] else None,
        "changes": [
            (each, changes_in_words(each.fields, wakeup, labelled=True))
            for each in wakeup.changes.select_related("actor")[:PAGE]
        ],
    }


def _lateness(firing: Firing) -> str:
    seconds = (firing.fired_at - firing.due_at).total_seconds()
    if firing.outcome != Firing.Outcome.POSTED:
        return ""
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else duration_in_words(seconds)


def _settings(wakeup: Wakeup, roster: Roster) -> dict[str, str]:
    """The wake-up's settings by label, without the empty ones."""
    woken = [participant.name for participant in policy_of(wakeup).responders(wakeup, roster)]
    settings = {
        "Id": wakeup.id,
        "Wakes": ", ".join(wakeup.mentions or woken),
        "Pace": report.estimate(wakeup, report.likely_cost(wakeup)),
        "Folder": wakeup.conversation.directory,
        "Time zone": wakeup.timezone,
    }
    return {name: value for name, value in settings.items() if value} | options_in_words(wakeup)
