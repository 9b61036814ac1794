"""A runner that shares another's set-up needs only its line in the table."""

import pytest

from wakeful.accounts.models import Agent
from wakeful.accounts.programs import ProgramInput
from wakeful.api.inputs import Choice
from wakeful.errors import Invalid
from wakeful.runners.table import RUNNERS
from wakeful.runners.webhook import WebhookRunner


class LoudRunner(WebhookRunner):
    name = "loud"


class WithLoud(ProgramInput):
    preset = Choice(["loud"], required=False)


def test_further_runner_is_chosen_by_its_name(agent, wakeful, monkeypatch):
    monkeypatch.setitem(RUNNERS, "loud", LoudRunner)
    monkeypatch.setattr("wakeful.members.agents.ProgramInput", WithLoud)
    wakeful("agent", "add", "hook", "--preset", "loud", "--webhook", "http://127.0.0.1:9/")
    assert Agent.objects.get().runner_class is LoudRunner
    with pytest.raises(Invalid, match="needs webhook_url too"):
        agent("other", "true", "loud")
