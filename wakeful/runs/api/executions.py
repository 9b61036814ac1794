"""/api/executions, and the worktrees that runs have left."""

from collections import ChainMap
from typing import Any, cast, get_type_hints

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.http import HttpResponse
from django_filters import rest_framework as filters
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import (
    OpenApiParameter,
    extend_schema,
    extend_schema_field,
    extend_schema_view,
)
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from wakeful.api.inputs import Input, tidy_name
from wakeful.api.lists import WordFilter
from wakeful.api.outputs import RowSerializer, name_of, strings
from wakeful.api.views import View
from wakeful.auth.authentication import caller_of
from wakeful.auth.views import ByConversation, CallerViewSet, instant_in_a_query
from wakeful.conversations.models import Execution, ExecutionStep, Message, WaitingFor
from wakeful.db.ids import tidy_id
from wakeful.runners.brief import Brief
from wakeful.runners.questions import Question
from wakeful.runs import control, pull, questions
from wakeful.runs.steps import StepInput, report
from wakeful.runs.worktrees import has_work, worktrees_seen_by
from wakeful.wakeups.access import find_execution, runs_shown_to
from wakeful.wakeups.policy import POLICIES
from wakeful.wakeups.waits import wait_in_words

LEASE_HEADER = "Wakeful-Lease-Seconds"
WAIT_HEADER = "Wakeful-Wait"
"""An internal header that tells the web server which agent's runs to wait for, and how long."""


class ExecutionFilter(ByConversation):
    agent = filters.CharFilter(method="of_agent")
    wakeup = filters.CharFilter(method="of_wakeup")
    status = WordFilter(Execution.Status.values)
    triggered_by = WordFilter(ChainMap[str, Any](POLICIES, {Message.CHAT: None}))
    waiting_for = WordFilter(WaitingFor.values, method="waiting")
    keyed = filters.BooleanFilter(
        "conversation_key",
        "isnull",
        exclude=True,
        help_text="True: only runs for your product's users. False: only other runs.",
    )
    was_denied = filters.BooleanFilter()
    since = filters.CharFilter(
        method="created", help_text="Only runs queued at or after this time."
    )
    before = filters.CharFilter(method="created", help_text="Only runs queued before this time.")

    def created(self, rows: QuerySet[Execution], name: str, text: str) -> QuerySet[Execution]:
        instant = instant_in_a_query(caller_of(self.request), name, text)
        return rows.filter(**{f"created_at__{'gte' if name == 'since' else 'lt'}": instant})

    def waiting(self, rows: QuerySet[Execution], name: str, code: str) -> QuerySet[Execution]:
        return rows.filter(status=Execution.Status.QUEUED, **{name: code})

    def of_wakeup(self, rows: QuerySet[Execution], name: str, id: str) -> QuerySet[Execution]:
        return rows.filter(wakeup_id=tidy_id(id))

    def of_agent(self, rows: QuerySet[Execution], name: str, agent: str) -> QuerySet[Execution]:
        return rows.filter(agent__name=tidy_name(agent))


class CommitSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    subject = serializers.CharField()


class ChangedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    added = serializers.IntegerField(
        allow_null=True, help_text="Lines added. Null for a binary file."
    )
    removed = serializers.IntegerField(allow_null=True)


class RunChangesSerializer(serializers.Serializer[Any]):
    branch = serializers.CharField(allow_null=True)
    worktree = serializers.CharField(
        allow_null=True, help_text="The run's worktree. Null if it ran in your checkout."
    )
    commits = CommitSerializer(many=True)
    files = ChangedFileSerializer(many=True)


class QuestionSerializer(serializers.Serializer[Question]):
    id = serializers.CharField()
    kind = serializers.ChoiceField(["question", "permission"])
    text = serializers.CharField(source="in_words")
    options = strings()
    tool = serializers.CharField(allow_null=True)
    input = serializers.JSONField(allow_null=True, help_text="The tool call's arguments.")
    detail = serializers.CharField(help_text="The tool call's arguments, as readable text.")


class StepSerializer(RowSerializer[ExecutionStep]):
    id = serializers.IntegerField(source="number")

    class Meta:
        model = ExecutionStep
        fields = ["id", "at", "kind", "title", "detail"]


class StepsQuery(Input):
    after = serializers.IntegerField(
        default=0,
        min_value=0,
        max_value=2**31 - 1,
        help_text="Only steps after the one with this id.",
    )


class ExecutionSerializer(RowSerializer[Execution]):
    agent = name_of()
    thread = serializers.CharField(source="thread_id", allow_null=True)
    message = serializers.CharField(source="message.text")
    message_id = serializers.CharField(help_text="The id of the message that the run answers.")
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    scheduled_for = serializers.DateTimeField(source="message.scheduled_for", allow_null=True)
    allowed_tools = strings(allow_null=True)
    timeout_seconds = serializers.IntegerField(source="time_limit")
    waiting_for = serializers.ChoiceField(
        WaitingFor.values,
        allow_null=True,
        help_text="Why the run is waiting. Null unless it is queued.",
    )
    notes = serializers.SerializerMethodField(
        help_text="Remarks, such as a denied tool. For a queued run, the last says why it waits."
    )
    changes = RunChangesSerializer(
        allow_null=True, help_text="What the run changed, if it ran in a git repository."
    )
    question = QuestionSerializer(
        allow_null=True, help_text="The question that the run is waiting for a person to answer."
    )
    resume_command = serializers.CharField(
        allow_null=True, help_text="A shell command that resumes the run's session."
    )

    class Meta:
        model = Execution
        fields = [
            *("id", "agent", "status", "waiting_for", "triggered_by", "wakeup", "scheduled_for"),
            *("conversation", "conversation_key", "thread"),
            *("message", "model", "timeout_seconds", "allowed_tools"),
            *("message_id", "history_limit", "silent", "retries"),
            *("directory", "session", "resume_command", "changes", "notes"),
            *("question", "was_denied"),
            *("attempt", "reply", "error", "team", "cost_usd", "input_tokens", "output_tokens"),
            *("created_at", "started_at", "finished_at"),
        ]

    def get_notes(self, execution: Execution) -> list[str]:
        return [*(execution.notes or ()), *filter(None, [wait_in_words(execution)])]


class BriefSerializer(serializers.Serializer[Brief]):
    """The input of a run, as sent to a webhook or returned by a claim."""

    def get_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, hint in get_type_hints(Brief).items():
            schema = {} if hint is Any else resolve_type_hint(hint)  # type: ignore[no-untyped-call]
            fields[name] = extend_schema_field(schema)(cast(Any, serializers.JSONField()))
        return fields


class ResultInput(serializers.Serializer[Any]):
    """Send `reply`, `ask`, or `error` if the agent failed. A plain-text body counts as a reply."""

    reply = serializers.CharField(required=False, allow_blank=True)
    ask = serializers.CharField(
        required=False, help_text="A question for a person. The run waits for the answer."
    )
    options = strings(required=False, help_text="With `ask`: answers to choose from.")
    error = serializers.CharField(required=False)
    retry_after_seconds = serializers.FloatField(
        required=False, min_value=0, help_text="With `error`: retry the run after this delay."
    )
    cost_usd = serializers.FloatField(required=False, min_value=0)
    done = serializers.BooleanField(required=False, help_text="In a loop, true ends the loop.")
    again_in_seconds = serializers.FloatField(
        required=False, min_value=0, help_text="In a loop, the delay before the next run."
    )


class RetriedSerializer(serializers.Serializer[control.Retried]):
    retried = serializers.IntegerField()
    refused = serializers.IntegerField(
        help_text="Runs that can't be retried, because their wake-up was ended or a member left."
    )


class LeaseSerializer(serializers.Serializer[Any]):
    expires_at = serializers.DateTimeField()
    seconds = serializers.FloatField(help_text="Seconds until the lease expires.")


@extend_schema_view(
    list=extend_schema(summary="List executions, newest first"),
    retrieve=extend_schema(summary="Show an execution"),
)
class ExecutionViewSet(mixins.RetrieveModelMixin, CallerViewSet[Execution]):
    """People see the runs in their conversations, agents their own runs, and operators all runs."""

    queryset = Execution.objects.none()
    serializer_class = ExecutionSerializer
    filterset_class = ExecutionFilter

    def get_queryset(self) -> QuerySet[Execution]:
        return runs_shown_to(self.caller)

    def get_object(self) -> Execution:
        return find_execution(self.caller, self.kwargs["id"])

    def known_parameters(self) -> list[str]:
        return ["after"] if self.action == "steps" else super().known_parameters()

    @extend_schema(
        summary="List a run's steps, oldest first",
        parameters=[StepsQuery],
        responses=StepSerializer(many=True),
        filters=False,
    )
    @action(["GET"], detail=True, pagination_class=None)
    def steps(self, request: Request, id: str) -> Response:
        """A step's text is untrusted. Display it as plain text, never as HTML."""
        after = StepsQuery.read(request.query_params.dict())["after"]
        rows: Any = self.get_object().steps.filter(number__gt=after)
        return Response(StepSerializer(rows, many=True).data)

    @extend_schema(summary="Report a step", request=StepInput, responses={201: StepSerializer})
    @steps.mapping.post
    def report_step(self, request: Request, id: str) -> Response:
        """Call this with the run's token, while the run is in progress."""
        step = report(self.caller, self.get_object(), request.data)
        return Response(StepSerializer(step).data, 201)

    @extend_schema(summary="Answer a run's question", request=questions.AnswerInput)
    @action(["POST"], detail=True)
    def answer(self, request: Request, id: str) -> Response:
        """For people in the run's conversation, or a product's backend on behalf of its user. Only
        an operator can allow a tool call. Any answer after the first returns 409.
        """
        questions.answer(self.caller, self.get_object(), request.data)
        return self.shown(self.get_object())

    @extend_schema(summary="Retry a run", request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: str) -> Response:
        """People in the conversation can retry a run that failed, was cancelled, or is waiting for
        an agent that is down or at a usage limit. The agent's lasting key can retry a failed run.
        Returns 409 if the run's wake-up is cancelled.
        """
        Input.read(request.data)
        return self.shown(control.retry(self.caller, self.get_object()))

    @extend_schema(
        summary="Retry failed runs",
        operation_id="executions_retry_failed",
        request=control.RetryInput,
        responses=RetriedSerializer,
    )
    @action(["POST"], detail=False, url_path="retry")
    def retry_failed(self, request: Request) -> Response:
        """For operators. An agent's lasting key can retry that agent's own runs."""
        return Response(RetriedSerializer(control.retry_failed(self.caller, request.data)).data)

    @extend_schema(summary="Cancel a run", request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, id: str) -> Response:
        """For people in the run's conversation. The wake-up stays active. Returns 409 if the run
        already has a result.
        """
        Input.read(request.data)
        return self.shown(control.cancel(self.caller, self.get_object()))

    @extend_schema(summary="Submit a run's result, after a 202 or a claim", request=ResultInput)
    @action(["POST"], detail=True)
    def complete(self, request: Request, id: str) -> Response:
        """Returns 409 if the attempt has timed out, been stopped, or already been completed."""
        run = self.get_object()
        return self.shown(pull.complete(self.caller, run, request.body, request.content_type))

    @extend_schema(
        summary="Claim a pull agent's queued runs",
        request=pull.ClaimInput,
        responses=BriefSerializer(many=True),
        parameters=[OpenApiParameter(LEASE_HEADER, int, "header", response=[200])],
        filters=False,
    )
    @action(["POST"], detail=False, pagination_class=None)
    def claim(self, request: Request) -> HttpResponse:
        """Needs the agent's lasting key. Each run has a webhook's fields, including its token."""
        asked = pull.ClaimInput.read(request.data)
        briefs = pull.claim(self.caller, asked["limit"])
        headers = {LEASE_HEADER: str(settings.WAKEFUL_LEASE_SECONDS)}
        if not briefs and asked["wait_seconds"] > 0:
            headers[WAIT_HEADER] = f"{self.caller.principal.pk} {asked['wait_seconds']}"
            if not connection.in_atomic_block:
                # Otherwise a rush of waiting workers would leave many connections open.
                connection.close()
        body = b"[%b]" % b",".join(b"".join(each.as_json()) for each in briefs)
        return HttpResponse(body, content_type="application/json", headers=headers)

    @extend_schema(summary="Renew a claimed run's lease", request=None, responses=LeaseSerializer)
    @action(["POST"], detail=True)
    def renew(self, request: Request, id: str) -> Response:
        """Call this with the run's token, well before the lease expires. On 409, stop working."""
        lease = pull.renew(self.caller, self.get_object(), request.data)
        return Response(LeaseSerializer(lease).data)


class WorktreeSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    branch = serializers.CharField()
    repository = serializers.CharField()
    conversation = serializers.CharField(source="conversation_id", allow_null=True)
    wakeup = serializers.CharField(source="wakeup_id", allow_null=True)
    created_at = serializers.DateTimeField()


class WorktreesView(View):
    @extend_schema(
        summary="List the worktrees that contain changes", responses=WorktreeSerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        """Operators see all worktrees. Others see the worktrees of their own conversations."""
        rows = worktrees_seen_by(caller_of(request))
        return Response(WorktreeSerializer(filter(has_work, rows), many=True).data)
