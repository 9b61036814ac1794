from tests.support.clients import Client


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
