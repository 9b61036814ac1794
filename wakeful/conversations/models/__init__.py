from wakeful.conversations.models.conversation import Conversation, Discussion, Member
from wakeful.conversations.models.execution import (
    Execution,
    ExecutionStep,
    RunOptions,
    WaitingFor,
    WorktreeMode,
)
from wakeful.conversations.models.folders import ThreadSession, Worktree
from wakeful.conversations.models.message import Activity, Message, ReadMark
from wakeful.conversations.models.pause import GeneralPause

__all__ = [
    "Activity",
    "Conversation",
    "Discussion",
    "Execution",
    "ExecutionStep",
    "GeneralPause",
    "Member",
    "Message",
    "ReadMark",
    "RunOptions",
    "ThreadSession",
    "WaitingFor",
    "Worktree",
    "WorktreeMode",
]
