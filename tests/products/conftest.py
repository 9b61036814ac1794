import pytest

from tests.support.clients import Client
from wakeful.workspace.agents import add_agent


class Product(Client):
    """A backend, with its agent's lasting key."""

    def user(self, key, **fields):
        made = self.post("agents/bot/tokens", {"key": key, **fields})
        client = Client(made["token"], self.principal)
        client.conversation = made["conversation"]
        return client

    def set(self, key, status=201, **fields):
        body = {"message": "Stretch", "delay_seconds": 60}
        body |= {} if key is None else {"conversation_key": key}
        return self.post("reminders", body | fields, status)

    def batch(self, items, key="", status=200):
        return self.post("reminders/batch", items, status, {"Idempotency-Key": key})

    def claim(self, limit=100):
        return self.post("executions/claim", {"limit": limit}, 200)

    def finish(self, run, status=200, **result):
        path = f"executions/{run['id']}/complete"
        return Client(run["token"]).post(path, result or {"reply": "Done"}, status)

    def renew(self, run, status=200):
        return Client(run["token"]).post(f"executions/{run['id']}/renew", None, status)


@pytest.fixture
def bot(owner, settings, tmp_path):
    settings.WAKEFUL_HOME = tmp_path / "home"
    settings.WAKEFUL_HOME.mkdir(exist_ok=True)
    groups = ["task_collaboration", "scheduler"]
    fields = {"name": "bot", "pull": True, "autonomy": True, "builtin_tools": groups}
    return Product.of(add_agent(fields))
