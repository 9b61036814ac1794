from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from wakeful.accounts import aliases, keys, people
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.models import (
    Agent,
    AuditEntry,
    Key,
    ModelAlias,
    Person,
    Principal,
    Rate,
    Team,
    ToolGroup,
)
from wakeful.accounts.principals import lock_active
from wakeful.api.admin import OperationAdmin, OperationForm, ReadOnlyAdmin, act_on, hide_address
from wakeful.auth.authentication import signed_in
from wakeful.members import agents, teams
from wakeful.members.removal import remove_principal
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.operations.transfer import depending_on

admin.site.unregister(Group)


class NamedAdmin(OperationAdmin):
    search_fields = ["name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*self.readonly_fields, "name"] if obj else list(self.readonly_fields)


class PrincipalAdmin(NamedAdmin):
    @admin.action(description="Make a key")
    def make_key(self, request: HttpRequest, rows: QuerySet[Principal]) -> None:
        def show_key(row: Principal) -> None:
            messages.success(request, f"A key for {row}, shown this once: {keys.create_key(row)}")

        act_on(request, rows, show_key)

    @admin.action(description="Remove, ending wake-ups and keys")
    def remove(self, request: HttpRequest, rows: QuerySet[Principal]) -> HttpResponse | None:
        """Remove people or agents. If wake-ups depend on them, first offer to hand those on."""
        manager = signed_in(request).as_manager()
        wakeups = [each for row in rows for each in depending_on(manager, row)]
        is_self = rows.filter(pk=manager.principal.pk).exists()
        if (wakeups or is_self) and "to" not in request.POST:
            heirs = self.model.objects.active().exclude(pk__in=rows)[:500]
            shown = [(about_wakeup(each).subject, each.conversation) for each in wakeups]
            context = {
                "rows": rows,
                "wakeups": shown,
                "heirs": heirs,
                "is_self": is_self,
                "title": "Hand over first?" if wakeups else "Remove yourself?",
            }
            return render(
                request, "admin/remove.html", self.admin_site.each_context(request) | context
            )

        heir = request.POST.get("to")
        act_on(request, rows, lambda row: remove_principal(row, heir, manager), "Removed")
        return None


@admin.register(Principal)
class AnyoneAdmin(ReadOnlyAdmin):
    """Serves autocompletion. People and agents have their own sections."""

    fields = search_fields = ("name",)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False


class PersonForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Principal:
        data = dict(data, operator=data["is_operator"])
        del data["is_operator"]
        if self.instance.pk:
            return people.update_person(self.instance, data)
        return people.add_person(data)


@admin.register(Person)
class PersonAdmin(PrincipalAdmin):
    form = PersonForm
    fields = ["name", "is_operator", "read_only", "timezone"]
    list_display = ["name", "is_operator", "read_only", "is_active", "timezone", "last_login"]
    list_filter = ["is_operator", "is_active"]
    actions = ["make_link", "make_key", "remove"]

    @admin.action(description="Make a link for choosing a password")
    def make_link(self, request: HttpRequest, rows: QuerySet[Person]) -> None:
        def show_link(row: Person) -> None:
            with transaction.atomic():
                lock_active(row)
            messages.success(request, f"For {row}: {sign_in_link(row)}")

        act_on(request, rows, show_link)


class AgentForm(OperationForm):
    pull = forms.BooleanField(required=False, help_text="Its own workers claim its runs.")
    max_pending = forms.IntegerField(required=False, initial=1_000_000)
    max_chain_depth = forms.IntegerField(required=False, initial=50)
    builtin_tools = forms.MultipleChoiceField(
        choices=ToolGroup.choices[1:], widget=forms.CheckboxSelectMultiple, required=False
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["pull"] = self.instance.pull
        hide_address(self, "webhook_url")

    def perform(self, data: dict[str, Any]) -> Agent:
        data = data | {"model": str(data["model"] or "")}
        if self.instance.pk:
            agent = agents.update_agent(self.instance, {n: data[n] for n in self.changed_data})
        else:
            agent = agents.add_agent({n: v for n, v in data.items() if v is not None})
        if agent.shows_its_secret:
            messages.info(self.request, f"Its webhook is signed with: {agent.webhook_secret}")
        return agent


@admin.register(Agent)
class AgentAdmin(PrincipalAdmin):
    form = AgentForm
    fields = [
        *("name", "runner", "command", "roots", "webhook_url", "model", "pull", "instructions"),
        *("autonomy", "builtin_tools", "permission_mode", "private"),
        *("daily_budget_usd", "user_daily_budget_usd", "input_price", "output_price"),
        *("defaults", "max_chain_depth", "max_pending"),
        *("capacity", "timeout_seconds", "max_attempts", "down_since"),
    ]
    readonly_fields = ["runner", "command", "roots", "down_since"]
    list_display = ["name", "runner", "autonomy", "capacity", "is_active"]
    list_filter = ["runner", "autonomy", "is_active"]
    actions = ["autonomy_on", "autonomy_off", "rotate_secret", "make_key", "remove"]

    @admin.action(description="Give its webhook a new secret")
    def rotate_secret(self, request: HttpRequest, rows: QuerySet[Agent]) -> None:
        def show_secret(row: Agent) -> None:
            secret = agents.update_agent(row, {"rotate_secret": True}).webhook_secret
            messages.success(request, f"The webhook of {row} is now signed with: {secret}")

        act_on(request, rows, show_secret)

    @admin.action(description="Turn autonomy on")
    def autonomy_on(self, request: HttpRequest, rows: QuerySet[Agent]) -> None:
        act_on(request, rows, lambda row: agents.update_agent(row, {"autonomy": True}), "On")

    @admin.action(description="Turn autonomy off")
    def autonomy_off(self, request: HttpRequest, rows: QuerySet[Agent]) -> None:
        act_on(request, rows, lambda row: agents.update_agent(row, {"autonomy": False}), "Off")


class TeamForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Team:
        names = {"coordinator": str(data["coordinator"]), "members": [*map(str, data["members"])]}
        if self.instance.pk:
            return teams.update_team(self.instance, names)
        return teams.add_team(data | names)


@admin.register(Team)
class TeamAdmin(NamedAdmin):
    form = TeamForm
    fields = ["name", "coordinator", "members"]
    autocomplete_fields = ["coordinator", "members"]
    list_display = ["name", "coordinator"]
    list_select_related = ["coordinator"]
    actions = ["remove"]

    @admin.action(description="Remove, keeping its agents")
    def remove(self, request: HttpRequest, rows: QuerySet[Team]) -> None:
        act_on(request, rows, teams.remove_team, "Removed")


class AliasForm(OperationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        hide_address(self, "endpoint")

    def perform(self, data: dict[str, Any]) -> ModelAlias:
        if self.instance.pk:
            return aliases.update_alias(self.instance, data)
        return aliases.add_alias(data)


@admin.register(ModelAlias)
class AliasAdmin(NamedAdmin):
    form = AliasForm
    fields = ["name", "endpoint", "model", "key_variable", "input_price", "output_price"]
    list_display = ["name", "model", "key_variable", "input_price", "output_price"]
    actions = ["remove"]

    @admin.action(description="Remove")
    def remove(self, request: HttpRequest, rows: QuerySet[ModelAlias]) -> None:
        act_on(request, rows, aliases.remove_alias, "Removed")


@admin.register(Key)
class KeyAdmin(ReadOnlyAdmin):
    fields = list_display = ("prefix", "principal", "created_at", "revoked_at")
    list_select_related = ["principal"]
    search_fields = ["prefix", "principal__name"]
    actions = ["revoke"]

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, rows: QuerySet[Key]) -> None:
        act_on(request, rows, keys.revoke_key, "Revoked")


@admin.register(AuditEntry)
class AuditAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "via", "kind", "subject", "action"]
    list_select_related = ["actor"]
    search_fields = ["subject__exact", "actor__name__exact"]


@admin.register(Rate)
class RateAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "began_at", "count"]
