from datetime import datetime

from timers.inputs import TimerInput
from timers.models import Timer
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Data, Values
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.timing import find_zone
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import create, draft, store
from wakeful.wakeups.operations.when import read_new
from wakeful.wakeups.policy import POLICIES


def create_timer(caller: Caller, data: Data, key: str | None = None) -> Confirmation:
    caller.must_have(ToolGroup.TASK_COLLABORATION)
    values, now = TimerInput.read(data), clock.now()
    conversation = caller.conversation_to_act_in(values.pop("conversation", None))
    where = Timer.KIND, conversation.id
    return create(caller, key, where, values, lambda: _make(caller, conversation, values, now))


def _make(
    caller: Caller, conversation: Conversation, values: Values, now: datetime
) -> Confirmation:
    policy, zone = POLICIES[Timer.KIND], find_zone(values.get("timezone", caller.zone_name))
    when, _ = read_new(values, policy, zone, now)
    timer, roster = draft(caller, policy, conversation, values)
    return store(caller, timer, when, values, roster)
