"""The admin's sections for people, agents, teams and conversations."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator

from wakeful.accounts import aliases, keys, principals
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.models import (
    Agent,
    AuditEntry,
    Key,
    ModelAlias,
    Person,
    Principal,
    Team,
    ToolGroup,
)
from wakeful.accounts.principals import find_principal, lock_active
from wakeful.api.admin import (
    MOST_AT_ONCE,
    History,
    OperationAdmin,
    OperationForm,
    ReadOnlyAdmin,
    Rehearsal,
    act_for_good,
    act_on,
    chosen_among,
    hide_address,
)
from wakeful.auth.authentication import signed_in
from wakeful.conversations.models import Conversation, Member, Message
from wakeful.errors import Refusal
from wakeful.members import agents, erasure, membership
from wakeful.members.removal import plan_of, plan_removal, remove_principal
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.transfer import left_by
from wakeful.words import counted, listed, sentences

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
        manager, heir = signed_in(request).as_manager(), request.POST.get("to") or None

        def rehearse(leavers: list[Principal]) -> Rehearsal:
            leavers = [each for each in leavers if each.is_active]
            try:
                lines = plan_removal(leavers, heir, manager).lines
            except Refusal as refusal:
                return Rehearsal(0, [refusal.detail])
            if manager.principal.pk in [each.pk for each in leavers]:
                lines.insert(0, "This removes you. You will be signed out for good.")
            return Rehearsal(len(leavers), [f"It removes {listed(leavers or ['nobody'])}.", *lines])

        chosen = chosen_among(request, rows)
        places = {
            wakeup.conversation_id
            for leaver in chosen[:MOST_AT_ONCE]
            for wakeup in left_by(manager, leaver)
        }
        # An heir must be a member wherever there is something to hand over.
        others = self.model.objects.active().filter(read_only=False, conversations__in=places)
        others = others.exclude(pk__in=chosen).alias(shared=Count("conversations"))
        heirs = others.filter(shared=len(places)).order_by("name")[:500]
        remove = partial(remove_principal, heir=heir, manager=manager)
        return act_for_good(request, rows, remove, "Removed", rehearse, heirs=heirs)

    def history_of(self, row: Principal) -> History:
        """Return this principal's audit entries.

        A name can be reused after a removal, so its entries are split at each "added".
        """
        name = row.name.partition("~")[0]
        namesakes = self.model.objects.filter(Q(name=name) | Q(name__startswith=f"{name}~"))
        later, history = namesakes.filter(pk__gt=row.pk).count(), History()
        entries = AuditEntry.objects.filter(kind=row.kind, subject=name).select_related("actor")
        for each in entries[:1000]:
            if not later:
                history.append((each.at, each.actor, _in_words(each)))
            later -= each.action == "added"
        return history


def _in_words(entry: AuditEntry) -> str:
    fields = (f"{name}: {each['from']} → {each['to']}" for name, each in entry.fields.items())
    return sentences(f"{entry.action.capitalize()}, by way of {entry.via}", *fields)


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
            return principals.update_person(self.instance, data)
        return principals.add_person(data)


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
    def rotate_secret(self, request: HttpRequest, rows: QuerySet[Agent]) -> HttpResponse | None:
        def show_secret(row: Agent) -> None:
            secret = agents.update_agent(row, {"rotate_secret": True}).webhook_secret
            news = f"The webhook of {row} is now signed with: {secret}"
            transaction.on_commit(partial(messages.success, request, news))

        return act_for_good(request, rows, show_secret, "")

    @admin.action(description="Turn autonomy on")
    def autonomy_on(self, request: HttpRequest, rows: QuerySet[Agent]) -> None:
        act_on(request, rows, lambda row: agents.update_agent(row, {"autonomy": True}), "Turned on")

    @admin.action(description="Turn autonomy off")
    def autonomy_off(self, request: HttpRequest, rows: QuerySet[Agent]) -> None:
        act_on(
            request, rows, lambda row: agents.update_agent(row, {"autonomy": False}), "Turned off"
        )


class TeamForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Team:
        names = {"coordinator": str(data["coordinator"]), "members": [*map(str, data["members"])]}
        if self.instance.pk:
            return agents.update_team(self.instance, names)
        return agents.add_team(data | names)


@admin.register(Team)
class TeamAdmin(NamedAdmin):
    form = TeamForm
    fields = ["name", "coordinator", "members"]
    autocomplete_fields = ["coordinator", "members"]
    list_display = ["name", "coordinator"]
    list_select_related = ["coordinator"]
    actions = ["remove"]

    @admin.action(description="Remove, keeping its agents")
    def remove(self, request: HttpRequest, rows: QuerySet[Team]) -> HttpResponse | None:
        return act_for_good(request, rows, agents.remove_team, "Removed")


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
    def remove(self, request: HttpRequest, rows: QuerySet[ModelAlias]) -> HttpResponse | None:
        return act_for_good(request, rows, aliases.remove_alias, "Removed")


@admin.register(Key)
class KeyAdmin(ReadOnlyAdmin):
    fields = list_display = ("prefix", "principal", "created_at", "revoked_at")
    list_select_related = ["principal"]
    search_fields = ["prefix", "principal__name"]
    actions = ["revoke"]

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, rows: QuerySet[Key]) -> HttpResponse | None:
        return act_for_good(request, rows, keys.revoke_key, "Revoked")


@admin.register(AuditEntry)
class AuditAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "via", "kind", "subject", "action"]
    list_select_related = ["actor"]
    search_fields = ["subject__exact", "actor__name__exact"]


class ConversationForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Conversation:
        caller, data = signed_in(self.request), data | {"lead": str(data["lead"] or "")}
        if self.instance._state.adding:
            return membership.create_conversation(caller, data)
        return membership.update_conversation(caller, self.instance, data)


@admin.register(Conversation)
class ConversationAdmin(OperationAdmin):
    form = ConversationForm
    fields = ["name", "lead", "home_of", "directory", "key", "created_at", "dissolved_at"]
    autocomplete_fields = ["lead"]
    readonly_fields = ["home_of", "directory", "key", "created_at", "dissolved_at"]
    list_display = ["name", "id", "key", "lead", "dissolved_at"]
    list_select_related = ["lead"]
    list_filter = [(name, admin.EmptyFieldListFilter) for name in ("key", "dissolved_at")]
    search_fields = ["id__exact"]
    its_conversation = ""
    actions = ["dissolve", "erase"]

    @admin.action(description="Dissolve, keeping its history")
    def dissolve(self, request: HttpRequest, rows: QuerySet[Conversation]) -> HttpResponse | None:
        def dissolve(row: Conversation) -> str:
            ending = Wakeup.objects.all().active().filter(conversation=row).count()
            membership.dissolve(row)
            return f"it ends, and {counted(ending, 'wake-up')} will be cancelled."

        return act_for_good(request, rows, dissolve, "Dissolved")

    @admin.action(description="Erase a dissolved or keyed one for good")
    def erase(self, request: HttpRequest, rows: QuerySet[Conversation]) -> HttpResponse | None:
        return act_for_good(request, rows, lambda row: f"erases {erasure.erase(row)}.", "Erased")


class MemberForm(OperationForm):
    def perform(self, data: dict[str, Any]) -> Member:
        membership.admit(data["conversation"], find_principal(data["principal"].name))
        return Member.objects.get(**data)


@admin.register(Member)
class MemberAdmin(OperationAdmin):
    form = MemberForm
    fields = ["conversation", "principal"]
    autocomplete_fields = ["conversation", "principal"]
    list_display = ["principal", "conversation", "joined_at"]
    list_select_related = ["principal", "conversation"]
    search_fields = ["principal__name"]
    its_conversation = "conversation__"
    actions = ["remove"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Remove from the conversation, which ends with its last person")
    def remove(self, request: HttpRequest, rows: QuerySet[Member]) -> HttpResponse | None:
        manager = signed_in(request).as_manager()

        def remove(member: Member) -> None:
            # Removing the last person dissolves a conversation, and its other members then stay.
            if Conversation.objects.open().filter(pk=member.conversation_id).exists():
                membership.remove_member(manager, member.conversation, member.principal.name)

        def rehearse(members: list[Member]) -> Rehearsal:
            places = Conversation.objects.filter(pk__in=[e.conversation_id for e in members])
            leavers = list({each.principal for each in members})
            try:
                plan = plan_of(lambda: list(map(remove, members)), manager, places, leavers)
            except Refusal as refusal:
                return Rehearsal(0, [refusal.detail])
            return Rehearsal(len(members), [f"It removes {listed(members)}.", *plan.lines])

        return act_for_good(request, rows, remove, "Removed", rehearse)


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "conversation", "user_key", "author", "start"]
    list_select_related = ["conversation", "author"]
    search_fields = ["id__exact", "wakeup_id__exact", "text", "author__name__exact"]
    its_conversation = "conversation__"
    ordering = ["-id"]

    @admin.display(description="text")
    def start(self, message: Message) -> str:
        return Truncator(message.text).chars(80)
