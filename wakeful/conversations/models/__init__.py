from wakeful.conversations.models.conversation import Conversation, Discussion, Member
from wakeful.conversations.models.execution import (
    Execution,
    ExecutionStep,
    RunOptions,
    WaitingFor,
    WorktreeMode,
)
from wakeful.conversations.models.message import Message
from wakeful.conversations.models.pause import GeneralPause
from wakeful.conversations.models.session import ThreadSession
from wakeful.conversations.models.unread import Activity, ReadMark
from wakeful.conversations.models.worktree import Worktree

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
