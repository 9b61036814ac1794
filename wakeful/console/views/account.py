from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from wakeful.accounts.keys import create_key
from wakeful.accounts.people import update_profile
from wakeful.console.pages import go_to, page, posted, submit
from wakeful.conversations.auth.callers import Caller
from wakeful.timing.zones import zone_names


class ZoneForm(forms.Form):
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        help_text="For the times that you see and type. Blank: the workspace's.",
        widget=forms.TextInput({"list": "zones"}),
    )


@page
@never_cache
def account(request: HttpRequest, caller: Caller) -> HttpResponse:
    person = caller.principal
    zone = ZoneForm(posted(request, "zone"), initial={"timezone": person.timezone})
    password = PasswordChangeForm(person, posted(request, "password"))
    password.fields["old_password"].widget.attrs.pop("autofocus")
    password.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    password.fields["new_password2"].help_text = ""
    if submit(zone, lambda data: update_profile(person, data)):
        messages.success(request, f"Your times are now in {person.zone_name}.")
        return go_to(request, "account")
    if password.is_valid():
        update_session_auth_hash(request, password.save())
        messages.success(request, "Your password is changed.")
        return go_to(request, "account")
    if posted(request, "key"):
        return render(request, "console/key.html", {"key": create_key(person)})
    context = {
        "zone": zone,
        "password": password,
        "zones": [n for n in zone_names().values() if "/" in n],
    }
    return render(request, "console/account.html", context)
