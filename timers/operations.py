from timers.models import Timer
from timers.serializers import TimerInput
from wakeful.api.inputs import Data
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import create, request_for
from wakeful.wakeups.policy import POLICIES


def create_timer(caller: Caller, data: Data, key: str | None = None) -> Confirmation:
    policy = POLICIES[Timer.KIND]
    caller.require(policy.rights.create)
    values, now = TimerInput.read(data), clock.now()
    conversation = caller.conversation_to_act_in(values.pop("conversation", None))
    key = values.pop("idempotency_key", key)
    request = request_for(policy, caller, conversation, values, now)
    return create(request, key, asked=[(Timer.KIND, conversation.id), values])
