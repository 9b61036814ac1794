"""The forms that set wake-ups. Each kind has its own, which a page shows in place."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from wakeful.console.pages import go_to, is_htmx, submit
from wakeful.console.widgets import Select
from wakeful.conversations.auth.callers import Caller
from wakeful.wakeups.explain.warnings import description_of
from wakeful.wakeups.operations.changes import Confirmation


class Composer(forms.Form):
    """Its fields are those of a kind's create operation, which does the checking."""

    use_required_attribute = False

    conversation = forms.ChoiceField()
    here = forms.BooleanField(required=False, widget=forms.HiddenInput)
    """Set inside a conversation, where there is none to choose."""

    def __init__(self, caller: Caller, data: Any = None, **initial: Any) -> None:
        super().__init__(data, initial=initial, auto_id=f"{type(self).__name__.lower()}-%s")
        self.caller = caller
        is_fixed = self["here"].value() in (True, "True")
        self.fields["conversation"] = forms.ChoiceField(
            choices=list(caller.conversations().values_list("id", "name")),
            widget=forms.HiddenInput if is_fixed else Select,
            error_messages={"required": "Start a conversation first: a wake-up posts in one."},
        )

    def create(self, data: dict[str, Any]) -> Confirmation:
        raise NotImplementedError

    def answer(self, request: HttpRequest) -> HttpResponse:
        """To its own POST: itself with its errors, or a fresh one under the confirmation."""
        created = submit(
            self, lambda data: self.create({n: v for n, v in data.items() if n != "here"})
        )
        if not created:
            template = str(self.template_name) if is_htmx(request) else "console/composer.html"
            return render(request, template, {"form": self})
        said = f"{created.wakeup.kind.title()} set. {description_of(created.wakeup)}."
        if not is_htmx(request):
            messages.success(request, " ".join([said, *created.notes]))
            return go_to(request, "timers")
        kept = {name: self.cleaned_data[name] for name in ("conversation", "here")}
        context = {"form": type(self)(self.caller, **kept), "said": said, "notes": created.notes}
        return trigger_client_event(render(request, str(self.template_name), context), "changed")
