"""A person's account page: their time zone, password, keys and alert channels."""

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from wakeful.accounts.keys import create_key, revoke_key
from wakeful.accounts.models import Key
from wakeful.accounts.principals import update_profile
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.bridges.base import SERVICES
from wakeful.bridges.setup import states
from wakeful.console.pages import go_to, page, show
from wakeful.console.submitting import posted, press, shown_once, submit
from wakeful.errors import NotFound
from wakeful.notifications.channels import find_channel, remove_channel, try_channel
from wakeful.notifications.models import Channel
from wakeful.timing.zones import zone_names


class ZoneForm(forms.Form):
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        help_text="For the times that you see and type. Blank: the workspace's.",
        widget=forms.TextInput({"list": "zones"}),
    )


@page
def account(request: HttpRequest, caller: Caller) -> HttpResponse:
    person = caller.principal
    if posted(request, "zone") or posted(request, "key"):
        caller.require(rights.CHANGE)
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
        key = create_key(person, read_only=request.POST["key"] == "read-only")
        return shown_once(request, {"holder": person, "key": key}, request.path)
    context = {
        "zone": zone,
        "password": password,
        "zones": [n for n in zone_names().values() if "/" in n],
        "keys": person.keys.usable(),
        "channels": Channel.objects.filter(person=person),
        "services": [SERVICES[name].title for name, state in states().items() if state != "off"],
    }
    return show(request, "console/account.html", context)


@page
@require_POST
def use_zone(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Save the time zone that the browser detected, and reload the page in it."""
    update_profile(caller.principal, {"timezone": request.GET.get("name", "")})
    return HttpResponseClientRefresh()


@page
@require_POST
def revoke(request: HttpRequest, caller: Caller, prefix: str) -> HttpResponse:
    def act() -> str:
        keys = Key.objects.all() if caller.is_operator else caller.principal.keys.all()
        if not (key := keys.filter(prefix=prefix).first()):
            raise NotFound("You have no such key.")
        revoke_key(key)
        return f"Revoked {key}…"

    return press(request, act, "account")


@page
@require_POST
def channel(request: HttpRequest, caller: Caller, id: str, verb: str) -> HttpResponse:
    caller.require(rights.MANAGE)

    def act() -> str:
        (try_channel if verb == "test" else remove_channel)(find_channel(id))
        return "The test got through." if verb == "test" else "The channel is removed."

    return press(request, act, "account")
