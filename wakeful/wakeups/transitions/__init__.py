"""The state machine: every change to a wake-up's progress, and nothing else.

A transition names the statuses that it starts from, and returns a Step: the new progress, a firing
for each due time that it leaves behind, and what is to be posted. Transitions are pure;
`firing/record.py` writes their steps.
"""

from wakeful.wakeups.transitions.editing import (
    amend_proposal,
    approve,
    await_approval,
    change_zone,
    edit,
    refer_to_a_person,
    reject,
    retime,
    shift,
    start,
)
from wakeful.wakeups.transitions.events import hear, lose_leader, stop_listening
from wakeful.wakeups.transitions.posting import (
    await_gates,
    break_down,
    fail_to_post,
    foresee_post,
    gates_answered,
    hold,
    look_later,
    pass_over,
    post,
    sit_out,
)
from wakeful.wakeups.transitions.results import (
    fail_to_deliver,
    finish_run,
    follow_loop,
    note_findings,
    retry_run,
)
from wakeful.wakeups.transitions.steering import (
    cancel,
    end,
    follow_agents,
    lift_general_pause,
    lose_agent,
    lose_author,
    mark_done,
    pause,
    postpone,
    restart_chain,
    resume,
    revive,
    run_now,
    skip,
    skip_overdue,
    snooze,
)
from wakeful.wakeups.transitions.step import STARTS_FROM, IllegalTransition, Step
