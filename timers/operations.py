from timers.inputs import TimerInput
from timers.models import Timer
from wakeful.api.inputs import Data
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.timing import find_zone
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import Request, create, draft
from wakeful.wakeups.operations.when import read_new
from wakeful.wakeups.policy import POLICIES


def create_timer(caller: Caller, data: Data, key: str | None = None) -> Confirmation:
    policy = POLICIES[Timer.KIND]
    caller.require(policy.rights.create)
    values, now = TimerInput.read(data), clock.now()
    conversation = caller.conversation_to_act_in(values.pop("conversation", None))
    key = values.pop("idempotency_key", key)
    when, _ = read_new(values, policy, find_zone(values.get("timezone", caller.zone_name)), now)
    request = Request(caller, draft(policy, conversation, values), when, values)
    return create(request, key, asked=[(Timer.KIND, conversation.id), values])
