"""The base of each kind's form for setting a wake-up, and the previews of such forms."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from wakeful import language
from wakeful.accounts.aliases import default_alias
from wakeful.auth.callers import Caller
from wakeful.console.filters import chooser
from wakeful.console.pages import go_to, is_htmx
from wakeful.console.submitting import submit
from wakeful.db import clock
from wakeful.errors import Refusal
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.warnings import description_of
from wakeful.wakeups.operations.changes import Confirmation


class Composer(forms.Form):
    """A form with the fields of a kind's create operation, which does the validation."""

    use_required_attribute = False

    conversation = forms.CharField(widget=forms.HiddenInput)
    thread = forms.CharField(required=False, widget=forms.HiddenInput)
    here = forms.BooleanField(required=False, widget=forms.HiddenInput)
    """True if the form is shown inside a conversation, which then need not be chosen."""

    def __init__(self, caller: Caller, data: Any = None, **initial: Any) -> None:
        super().__init__(data, initial=initial, auto_id=f"{type(self).__name__.lower()}-%s")
        self.caller = caller
        if self["here"].value() not in (True, "True"):
            missing = {"required": "Choose a conversation, or start one: a wake-up posts in one."}
            self.fields["conversation"] = chooser(
                "conversations",
                caller.conversations(),
                "id",
                label="Conversation",
                error_messages=missing,
            )

    def create(self, data: dict[str, Any]) -> Confirmation:
        raise NotImplementedError

    @property
    def asked(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "here"}

    def answer(self, request: HttpRequest) -> HttpResponse:
        """Handle the POST: return the form with its errors, or a confirmation and a fresh form."""
        if not (created := submit(self, lambda _: self.create(self.asked))):
            template = str(self.template_name) if is_htmx(request) else "console/composer.html"
            return render(request, template, {"form": self})
        said = f"{created.wakeup.kind.title()} set. {description_of(created.wakeup)}."
        notes = created.warnings()
        if not is_htmx(request):
            messages.success(request, " ".join([said, *notes]))
            return go_to(request, "timers")
        kept = {name: self.cleaned_data[name] for name in ("conversation", "thread", "here")}
        context = {"form": type(self)(self.caller, **kept), "said": said, "notes": notes}
        return trigger_client_event(render(request, str(self.template_name), context), "changed")


def preview_of(done: Confirmation) -> dict[str, Any]:
    """Return the context for `parts/preview.html`. Call this inside the `dry_run` block."""
    wakeup = done.wakeup
    return {
        "wakeup": wakeup,
        "description": description_of(wakeup),
        "next": coming_times(wakeup, clock.now(), 3),
        "warnings": done.warnings(),
    }


def preview_of_refusal(refusal: Refusal) -> dict[str, Any]:
    """Return a refused preview's context, naming the model that would read the text on saving.

    The model is not called here, since a preview runs at each pause in typing.
    """
    alias = default_alias() if isinstance(refusal, language.NotUnderstood) else None
    return {"refusal": refusal.detail, "model": alias}
