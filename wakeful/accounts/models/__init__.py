from wakeful.accounts.models.agent import Agent, ModelAlias, PermissionMode, Team, ToolGroup
from wakeful.accounts.models.audit import AuditEntry
from wakeful.accounts.models.principal import Key, Person, Principal, Rate

__all__ = [
    "Agent",
    "AuditEntry",
    "Key",
    "ModelAlias",
    "PermissionMode",
    "Person",
    "Principal",
    "Rate",
    "Team",
    "ToolGroup",
]
