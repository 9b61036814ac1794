"""Schemathesis against a real server: `make conformance`. There must be no 500, and no answer that
departs from the schema. Each request gets things of its own that exist, and a caller who may use
them, and each operation must succeed at least once.

With no cluster, none of the addresses that it makes up is ever called.
"""

import os
import re
import sys
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import hypothesis
import schemathesis
from schemathesis.specs.openapi import checks

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()  # Only since the suite's support code needs it.

from tests.support.sites import Site  # noqa: E402
from tests.support.webhooks import Receiver  # noqa: E402

CHECKS = [
    schemathesis.checks.not_a_server_error,
    *(checks.status_code_conformance, checks.content_type_conformance),
    *(checks.response_headers_conformance, checks.response_schema_conformance),
]
BY_AN_AGENT = r"^/api/(reminders(?!.*transfer)|executions/claim|agents/.*/tokens)"
REMINDER, DAILY = {"message": "Tea", "delay_seconds": 3600}, {"text": "Tea", "cron": "0 9 * * *"}


class Scene:
    def __init__(self, site, receiver):
        site.set(RATE_LIMIT=0, REMINDER_MAX_PENDING=10**5, REMINDER_MAX_PER_DAY=10**5)
        site.set(TIMER_MAX_ACTIVE=10**5, SCHEDULE_MAX_ACTIVE=10**5, MAX_QUEUED_RUNS=10**5)
        site.run("user", "add", "ada")
        self.keys = {"owner": site.run("key", "create", "owner")}
        site.serve("--no-worker")
        self.http, self.url, self.numbers = site.http(self.keys["owner"]), receiver.url, count()
        grants = {"pull": True, "autonomy": True, "capacity": 500}
        grants["builtin_tools"] = ["task_collaboration", "scheduler"]
        for name, mode in (("bot", "auto_allow"), ("asker", "manual")):
            self.post("agents", grants | {"name": name, "permission_mode": mode})
            self.keys[name] = site.run("key", "create", name)

    def post(self, path, body=None, by="owner"):
        headers = {"Authorization": f"Bearer {self.keys[by]}"}
        answer = self.http.post(path, json=body, headers=headers)
        assert answer.is_success, (path, answer.text)
        return answer.json()

    def set_up(self, route):
        """The path's parameters, the caller's key, and a body that would succeed."""
        self.name, self.token = f"new{next(self.numbers)}", None
        room = {"name": self.name, "lead": "bot", "members": ["ada"]}
        self.room = self.post("conversations", room)["id"]
        parameters = {
            name: self._thing(folder, route)
            for folder, name in re.findall(r"(\w+)/\{(\w+)\}", route)
        }
        key = self.token or self.keys["bot" if re.match(BY_AN_AGENT, route) else "owner"]
        bodies = self._bodies() | ({"transfer": {"to": "owner"}} if "reminders" in route else {})
        return parameters, key, bodies.get(route.rpartition("/")[2], {})

    def _bodies(self):
        named, here = {"name": f"{self.name}x"}, {"conversation": self.room}
        return {
            **dict.fromkeys(["agents", "conversations"], named),
            **dict.fromkeys(["timers", "schedules"], DAILY | here),
            "reminders": REMINDER,
            "batch": [REMINDER],
            "tokens": {"key": self.name},
            "channels": {"url": self.url.replace("http:", "json:")} | here,
            "checks": named | {"url": self.url},
            "members": {"name": "asker"},
            "messages": {"text": "Tea"},
            "events": named | here,
            "preview": {"cron": "0 9 * * *"},
            "postpone": {"seconds": 200_000},
            "transfer": {"to": "ada"},
            "sources": named | {"kind": "plain"},
            "teams": named | {"coordinator": "bot", "members": ["asker"]},
            "apply": {"timer": [DAILY | named]} | here,
        }

    def _thing(self, folder, route):
        verb = route.rpartition("/")[2]
        match folder:
            case "agents" if verb != "{name}":
                return "bot"
            case "conversations" if verb == "{key}":
                self.post("agents/bot/tokens", {"key": self.name}, "bot")
                return self.name
            case "conversations":
                return self.room
            case "members":
                return "ada"
            case "executions":
                return self._execution(verb)
            case "timers" | "schedules" if verb in ("approve", "deny"):
                return self.post(folder, DAILY, "asker")["id"]
        by = "bot" if folder == "reminders" else "owner"
        made = self.post(folder, self._bodies().get(folder), by)
        if verb in ("snooze", "done"):
            self.post(f"{folder}/{made['id']}/run", by=by)
        return made["name"] if verb == "{name}" else made["id"]

    def _execution(self, verb):
        self.post(f"conversations/{self.room}/messages", {"text": "Tea"})
        claimed = []
        while more := self.post("executions/claim", {"limit": 100}, "bot"):
            claimed += more
        (run,) = (each for each in claimed if each["conversation"] == self.room)
        if verb == "retry":
            self.post(f"executions/{run['id']}/cancel")
        self.token = run["token"] if verb in ("complete", "renew") else None
        return run["id"]


def try_out(operation, scene, examples):
    statuses = Counter()

    def send(case, has_a_good_body=False):
        case.path_parameters, key, good = scene.set_up(operation.path)
        if has_a_good_body and operation.body:
            case.body, case.media_type = good, "application/json"
        elif isinstance(case.body, dict) and isinstance(good, dict) and statuses.total() % 2:
            case.body = good | case.body  # So that it gets past what is required.
        answer = case.call(headers={"Authorization": f"Bearer {key}"})
        statuses[answer.status_code] += 1
        case.validate_response(answer, checks=CHECKS)

    send(operation.Case(), has_a_good_body=True)
    for mode in schemathesis.GenerationMode:

        @hypothesis.settings(
            max_examples=examples,
            deadline=None,
            derandomize=True,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(mode))
        def generate(case):
            if isinstance(case.body, dict) and "wait_seconds" in case.body:
                case.body.pop("wait_seconds")  # Or it would be waited for.
            send(case)

        try:
            generate()
        except hypothesis.errors.Unsatisfiable:
            continue  # It takes nothing that could be wrong.
    return statuses


def main(pattern="", examples=15):
    total, faults = Counter(), []
    with TemporaryDirectory() as folder, Receiver() as receiver:
        site = Site(Path(folder))
        try:
            scene = Scene(site, receiver)
            schema = schemathesis.openapi.from_url(f"{site.url}/api/schema")
            schema.config.generation.update(with_security_parameters=False)
            for operation in (each.ok() for each in schema.get_all_operations()):
                if operation.path == "/health" or not re.search(pattern, operation.label):
                    continue
                try:
                    statuses = try_out(operation, scene, int(examples))
                except (Exception, BaseExceptionGroup) as error:
                    faults.append(
                        f"{operation.label}: {error!r} {getattr(error, 'exceptions', '')}"
                    )
                    continue
                print(operation.label, dict(statuses), flush=True)
                faults += [f"{operation.label} never succeeded."] * (min(statuses) >= 300)
                total += statuses
        finally:
            for process in site.processes:
                process.kill_all()
    print(f"{total.total()} requests: {dict(total)}", *faults, sep="\n")
    sys.exit(bool(faults))


main(*sys.argv[1:])
