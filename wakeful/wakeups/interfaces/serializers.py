"""How wake-ups, firings, changes, checks and events are shown in REST and in tools."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.api.inputs import ExactJson, from_json_text
from wakeful.api.outputs import MaskedField, RowSerializer, instants, name_of, strings
from wakeful.auth.callers import Caller
from wakeful.conversations.rosters import Roster, rosters_in
from wakeful.db import clock
from wakeful.events.inputs import EventData, MatchField
from wakeful.events.models import Event
from wakeful.timing import rfc3339
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.due_times import BatchContext
from wakeful.wakeups.explain import report
from wakeful.wakeups.explain.changes import approval_stamp
from wakeful.wakeups.explain.forecast import coming_times, outlook_for
from wakeful.wakeups.explain.report import RESULTS, last_results_of
from wakeful.wakeups.explain.warnings import description_of, standing_warnings
from wakeful.wakeups.models import Cause, Change, Changed, Firing, Precheck, Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.tables import Action
from wakeful.wakeups.options import Repliers, options_of
from wakeful.wakeups.policy import POLICIES, policy_of
from wakeful.wakeups.queries import is_polled

CHANGED = {
    "type": "object",
    "additionalProperties": {
        "type": "object",
        "properties": {"from": {"nullable": True}, "to": {"nullable": True}},
        "required": ["from", "to"],
    },
}


@extend_schema_field(CHANGED)
class ChangedField(serializers.JSONField):
    """Each field with its old and its new value."""

    def to_representation(self, changed: Any) -> Any:
        if "data" not in changed:
            return changed
        return changed | {"data": {side: from_json_text(v) for side, v in changed["data"].items()}}


class ProposalSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        return {
            "fields": ChangedField(help_text="The fields that approving the edit would change.")
        }


class WakeupSerializer(RowSerializer[Any]):
    """The fields that every kind shows. The context may hold `changed`, `notes` and `rosters`."""

    fire_at = serializers.DateTimeField(
        source="due_at", help_text="The next due time, or the last one if the wake-up has ended."
    )
    local_time = serializers.SerializerMethodField(
        help_text="`fire_at` in the wake-up's time zone."
    )
    description = serializers.SerializerMethodField()
    next = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()
    conversation_key = serializers.CharField(source="conversation.key", allow_null=True)
    thread = serializers.CharField(source="thread_id", allow_null=True)
    created_by = name_of(null=True)
    paused_until = serializers.DateTimeField(source="resume_at", allow_null=True)
    proposal = ProposalSerializer(allow_null=True, help_text="An edit that awaits approval.")
    approval_stamp = serializers.SerializerMethodField(
        help_text="Set while approval is pending. Send it as `seen` to decide on this version."
    )
    changed = serializers.SerializerMethodField(
        help_text="The fields that this edit or postponement changed. Null in other responses."
    )
    last_result = serializers.SerializerMethodField(
        help_text="The result of the latest finished run."
    )
    finding = serializers.CharField(
        allow_null=True, help_text="The open problem that a silent wake-up has reported."
    )
    finding_since = serializers.DateTimeField(
        allow_null=True, help_text="When the open finding was first reported."
    )
    unless_reply = serializers.SerializerMethodField()
    max_runs = serializers.IntegerField(source="most_runs", allow_null=True)
    match = MatchField(allow_null=True)
    allowed_tools = strings(allow_null=True)
    allow = strings(allow_null=True)
    pass_env = strings(allow_null=True)
    branch = serializers.SerializerMethodField(
        help_text="The git branch on which the wake-up was set, if any."
    )
    check = serializers.CharField(source="precheck.name", allow_null=True)
    likely_cost_usd = serializers.SerializerMethodField(
        help_text="Estimated cost of one firing. Null in lists, or with no past runs to go by."
    )
    estimate = serializers.SerializerMethodField(
        help_text="How often the wake-up runs and its likely cost, in words."
    )

    class Meta:
        model = Wakeup
        fields = [
            *("id", "kind", "status", "fire_at", "local_time", "timezone"),
            *("description", "next", "warnings", "reason"),
            *("conversation", "conversation_key", "thread"),
            *("created_by", "created_at", "caused_by", "depth", "branch"),
            *("runs", "last_result", "runs_per_day", "likely_cost_usd", "estimate"),
            *("finding", "finding_since", "paused_until", "proposal", "approval_stamp", "changed"),
        ]

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute called `data`, so this field can't be declared.
        return super().get_fields() | {"data": ExactJson(read_only=True, allow_null=True)}

    @cached_property
    def now(self) -> datetime:
        return clock.now()

    @cached_property
    def cluster_is_alive(self) -> bool:
        return is_polled(self.now)

    @cached_property
    def outlook(self) -> BatchContext:
        return outlook_for(self.all_shown, self.now, rosters=self.rosters)

    @cached_property
    def all_shown(self) -> Any:
        return self.parent.instance if self.parent else [self.instance]

    @cached_property
    def rosters(self) -> dict[str, Roster]:
        if known := self.context.get("rosters"):
            return dict(known)
        active = [wakeup for wakeup in self.all_shown if wakeup.is_active]
        mentions = (name for wakeup in active for name in wakeup.mentions)
        return rosters_in([wakeup.conversation for wakeup in active], mentions)

    @cached_property
    def last_results(self) -> dict[str, str | None]:
        return last_results_of(self.all_shown)

    @cached_property
    def likely_cost(self) -> float | None:
        """Estimate the cost only when one wake-up is shown, since that takes extra queries."""
        wakeup = self.instance
        if self.parent or not isinstance(wakeup, Wakeup):
            return None
        return report.likely_cost(
            wakeup, self.rosters[wakeup.conversation_id] if wakeup.is_active else None
        )

    def get_local_time(self, wakeup: Wakeup) -> str:
        return wakeup.due_at.astimezone(wakeup.zone).isoformat(timespec="seconds")

    def get_branch(self, wakeup: Wakeup) -> str | None:
        return wakeup.origin["branch"] if wakeup.origin else None

    def get_description(self, wakeup: Wakeup) -> str:
        return description_of(wakeup)

    @extend_schema_field(instants())
    def get_next(self, wakeup: Wakeup) -> list[str]:
        return [rfc3339(time) for time in coming_times(wakeup, self.now, outlook=self.outlook)]

    def get_warnings(self, wakeup: Wakeup) -> list[str]:
        standing = standing_warnings(
            wakeup, self.rosters[wakeup.conversation_id], self.cluster_is_alive, self.outlook.pauses
        )
        return list(dict.fromkeys([*standing, *self.context.get("notes", {}).get(wakeup.id, ())]))

    def get_approval_stamp(self, wakeup: Wakeup) -> str | None:
        return approval_stamp(wakeup)

    @extend_schema_field(CHANGED | {"nullable": True})
    def get_changed(self, wakeup: Wakeup) -> Changed | None:
        changed = self.context.get("changed")
        return changed and ChangedField().to_representation(changed)

    @extend_schema_field({"type": "string", "enum": [*RESULTS, None], "nullable": True})
    def get_last_result(self, wakeup: Wakeup) -> str | None:
        return self.last_results.get(wakeup.id)

    @extend_schema_field(Repliers())
    def get_unless_reply(self, wakeup: Wakeup) -> Any:
        return wakeup.repliers

    def get_likely_cost_usd(self, wakeup: Wakeup) -> float | None:
        return self.likely_cost

    def get_estimate(self, wakeup: Wakeup) -> str:
        return report.estimate(wakeup, self.likely_cost)


def fields_of(kind: str, *own: str) -> list[str]:
    """List the fields of a kind's serializer: the shared ones, its own, and its options."""
    return list(dict.fromkeys([*WakeupSerializer.Meta.fields, *own, *options_of(kind)]))


def shown(done: Confirmation) -> dict[str, Any]:
    context: dict[str, Any] = {"notes": {done.wakeup.id: done.notes}, "changed": done.changed}
    context |= {"rosters": done.roster and {done.wakeup.conversation_id: done.roster}}
    return dict(policy_of(done.wakeup).serializer(done.wakeup, context=context).data)


def all_confirmed(done: Sequence[Confirmation]) -> list[dict[str, Any]]:
    """Serialize each confirmation. The new wake-ups are serialized together, to share queries."""
    new = [each for each in done if each.changed is None]
    rows = iter(all_shown([e.wakeup for e in new], {e.wakeup.id: e.notes for e in new}))
    return [next(rows) if each.changed is None else shown(each) for each in done]


def all_shown(
    wakeups: Sequence[Wakeup], notes: Mapping[str, Sequence[str]] = {}
) -> list[dict[str, Any]]:
    """Serialize each wake-up with its own kind's serializer, keeping their order."""
    by_id: dict[str, dict[str, Any]] = {}
    for kind, policy in POLICIES.items():
        its_own = [each for each in wakeups if each.kind == kind]
        rows = policy.serializer(its_own, many=True, context={"notes": notes}).data
        by_id |= {row["id"]: row for row in rows}
    return [by_id[each.id] for each in wakeups]


class AppliedSerializer(serializers.Serializer[Any]):
    action = serializers.ChoiceField([action.value for action in Action])
    id = serializers.CharField(source="wakeup.id")
    kind = serializers.CharField(source="wakeup.kind")
    name = serializers.CharField(source="wakeup.name", allow_null=True)
    conversation = serializers.CharField(source="wakeup.conversation_id")
    warnings = strings()

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"fields": ChangedField()}


class FiringSerializer(RowSerializer[Firing]):
    message = serializers.CharField(source="message_id", allow_null=True)
    event = serializers.SerializerMethodField(
        help_text="The id of the event that caused the firing, if any."
    )
    manual = serializers.SerializerMethodField(help_text='True if "run now" caused the firing.')

    class Meta:
        model = Firing
        fields = [
            *("id", "due_at", "fired_at", "outcome", "reason"),
            *("cause", "manual", "late", "count", "message", "event"),
        ]

    def get_event(self, firing: Firing) -> str | None:
        return firing.event_id or None

    def get_manual(self, firing: Firing) -> bool:
        return firing.cause == Cause.MANUAL


class ChangeSerializer(RowSerializer[Change]):
    actor = name_of(null=True)

    class Meta:
        model = Change
        fields = ["at", "actor", "action", "note"]

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute called `fields`, so this field can't be declared.
        return super().get_fields() | {"fields": ChangedField(read_only=True)}


class WhySerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    status = serializers.CharField()
    summary = serializers.CharField()
    holds = strings(help_text="What is keeping the wake-up from firing now.")
    firings = strings(help_text="Recent firings, latest first.")
    changes = strings()
    events = strings(help_text="Recent events with the awaited name, and the outcome of each.")


class CheckSerializer(RowSerializer[Precheck]):
    url = MaskedField()

    class Meta:
        model = Precheck
        fields = ["name", "url", "wake_on"]


class EventSerializer(RowSerializer[Event]):
    """An event. It lists only the conversations and wake-ups that the caller may see."""

    author = name_of(null=True)
    sender_id = serializers.CharField(source="sent_as", allow_null=True)
    conversations = serializers.SerializerMethodField(
        help_text="The ids of the conversations that received the event."
    )
    matched = serializers.SerializerMethodField(
        help_text="The ids of the wake-ups that it matched."
    )

    class Meta:
        model = Event
        fields = [
            *("id", "name", "source", "author", "sender_id"),
            *("conversations", "matched", "received_at"),
        ]

    def get_fields(self) -> dict[str, Any]:
        # A serializer has attributes called `source` and `data`, so these can't be declared.
        data = EventData(
            read_only=True,
            allow_null=True,
            help_text="The event's data. In lists, null if over 64 kB.",
        )
        return super().get_fields() | {"source": name_of(null=True), "data": data}

    @cached_property
    def all_shown(self) -> Any:
        return self.parent.instance if self.parent else [self.instance]

    @cached_property
    def heard_in(self) -> list[tuple[str, str]]:
        heard = self.context["caller"].conversations().filter(events__in=self.all_shown)
        return list(heard.values_list("events", "id"))

    @cached_property
    def visible(self) -> set[str]:
        ids = list({id for event in self.all_shown for id in event.matched})
        return set(visible_to(self.context["caller"], Wakeup).only("id").in_bulk(ids))

    @extend_schema_field(strings())
    def get_conversations(self, event: Event) -> list[str]:
        return [conversation for id, conversation in self.heard_in if id == event.id]

    @extend_schema_field(strings())
    def get_matched(self, event: Event) -> list[str]:
        return [id for id in event.matched if id in self.visible]


def shown_event(caller: Caller, event: Event) -> dict[str, Any]:
    return dict(EventSerializer(event, context={"caller": caller}).data)
