from wakeful.accounts.models.agent import Agent, PermissionMode, ToolGroup
from wakeful.accounts.models.alias import ModelAlias
from wakeful.accounts.models.audit import AuditEntry
from wakeful.accounts.models.key import Key
from wakeful.accounts.models.principal import Person, Principal
from wakeful.accounts.models.rate import Rate
from wakeful.accounts.models.team import Team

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
