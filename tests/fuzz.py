"""Feeds a parser with atheris: `make fuzz`. All that it may raise is a refusal."""

import json
import os
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

from wakeful.runners.coding.base import events_in

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
with atheris.instrument_imports(include=["schedules", "wakeful", "croniter"]):
    import django

    django.setup()
    from rest_framework.serializers import ValidationError

    from schedules.commands import ON_EVENT
    from schedules.operations import preview
    from wakeful.accounts.models import Principal
    from wakeful.auth.callers import Caller
    from wakeful.bridges.inbox import as_command
    from wakeful.bridges.slack import content as slack
    from wakeful.bridges.telegram import content as telegram
    from wakeful.chat_commands import is_command
    from wakeful.conversations.markdown import as_html
    from wakeful.conversations.mentions import names_in
    from wakeful.errors import Refusal
    from wakeful.events.inputs import MatchField, match_in_words, mismatch
    from wakeful.language import Present, read_edit, read_request
    from wakeful.language.fields import arguments_of
    from wakeful.runners.answers import read_answer
    from wakeful.runners.table import PRESETS
    from wakeful.runs.hooks import findings_in, without_done
    from wakeful.timing import find_zone
    from wakeful.tools.arguments import read_arguments
    from wakeful.tools.registry import TOOLS

CASES = Path(__file__).parent / "cases"
NOW, ZONE = datetime(2027, 3, 13, 10, tzinfo=UTC), "America/New_York"


def previewed(**fields):
    asked = fields | {"timezone": ZONE, "now": NOW.isoformat()}
    preview(Caller(Principal()), asked, may_ask_a_model=False)


def edit(text):
    before, _, change = text.partition("|")
    old = read_request(before, find_zone(ZONE), NOW)
    if new := read_edit(change, Present(old.timetable, old.text), NOW).timetable:
        new.describe()


def option(text):
    name, _, value = text.partition("|")
    previewed(**({} if name == "at" else {"cron": "0 9 * * *"}) | {name: value})


def message(text):
    """Each reader of what an agent or a stranger sends."""
    names_in(text), findings_in(text), without_done(text), as_html(text)
    slack.parts_of(text), telegram.parts_of(text)
    with suppress(Refusal):
        read_answer(text.encode(), "", in_loop=True)
        read_answer(text.encode(), "application/json", in_loop=False)
    with suppress(ValidationError):
        if match := MatchField().to_internal_value(text):
            match_in_words(match), mismatch(match, {"a": [{"b": text}, 1.5, None]})


def command(text):
    """A chat command, a verb's words, or a tool's arguments."""
    name, _, rest = text.partition(" ")
    is_command(as_command(text)), ON_EVENT.fullmatch(rest)
    if name in TOOLS:
        read_arguments(TOOLS[name].arguments, rest)
    elif name in ("!pause", "!postpone", "!snooze", "!transfer"):
        arguments_of(name[1:], rest, NOW)


def output(text):
    """What a coding agent prints."""
    for preset in PRESETS.values():
        runner = preset((), Path())
        for line in text.encode().split(b"\n"):
            for event in events_in(line):
                runner.read(event)


def cases(name):
    text = (CASES / name).read_text()
    return json.loads(text) if name.endswith(".json") else list(map(json.loads, text.splitlines()))


PARSERS = {
    "request": (
        lambda text: previewed(request=text),
        [e["request"] for e in cases("phrases.json")],
    ),
    "edit": (edit, [f"{e['before']}|{e['edit']}" for e in cases("voices.jsonl") if "edit" in e]),
    "cron": (lambda text: previewed(cron=text), [each["cron"] for each in cases("cron.json")]),
    "rrule": (
        lambda text: previewed(rrule=text),
        [
            "FREQ=MONTHLY;BYDAY=MO,-1FR;BYSETPOS=1,-1;BYHOUR=9;BYMINUTE=30;COUNT=5",
            "DTSTART;TZID=Europe/Berlin:20270401T090000\nRRULE:FREQ=WEEKLY;INTERVAL=2;WKST=SU\n"
            "EXDATE:20270415T070000Z\nRDATE:20270420",
            "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYYEARDAY=60;BYWEEKNO=9;UNTIL=20400101T000000Z",
            *(f"FREQ={unit};INTERVAL=90;BYSECOND=0" for unit in ("SECONDLY", "MINUTELY", "HOURLY")),
        ],
    ),
    "option": (
        option,
        [
            *(
                "at|2027-03-14T02:30:00",
                "at|14 March 2027 9:00 pm EST",
                "at|2027-04-01 09:00+05:30",
            ),
            *("until|2027-12-31", "quiet_hours|22:00-07:00", "quiet_hours|10pm to 7am"),
            *("holidays|US-CA", "holidays|Bavaria, Germany", "max_runs| 12 "),
        ],
    ),
    "message": (
        message,
        [
            "# A\n@ops **b** `c` [d](https://example.com)\n> e\n\n1. f\n\n```sh\ng\n```\n|h|\n|-|",
            *("Found it.\n**DONE**", "`NO_REPLY`.", "a.b=1, c=x|y", '{"a": {"b": [1, "x"]}}'),
            '{"reply": "a", "cost_usd": 0.1, "done": true, "again_in_seconds": "5", "error": ""}',
        ],
    ),
    "command": (
        command,
        [
            *("!pause until Monday at 9", "!pause for 2h", "!postpone 30m", "!snooze a week"),
            *("!on ci.done result=red a='b c' @ops look", "`!list schedules`", "!transfer to ada"),
            'set_reminder {"message": "a", "delay_seconds": "60", "allowed_tools": "a,b"}',
            'schedule {"request": "at 9", "match": "a=1", "data": [1], "unless_reply": ["a"]}',
            'timer_edit {"id": "a", "quiet_hours": {"start": 1, "end": 2}, "daily_budget_usd": 1}',
        ],
    ),
    "output": (
        output,
        [
            '{"type": "assistant", "session_id": "a"}\n{"subtype": "api_retry", "error_status": 5}',
            '{"rate_limit_info": {"status": "rejected", "resetsAt": 1e9}}',
            '{"subtype": "init", "mcp_servers": [{"name": "wakeful", "status": "failed"}]}',
            '{"type": "result", "result": "a", "total_cost_usd": 1, "usage": {"input_tokens": 1}, '
            '"model_usage_since_last_result": {"m": {"costUSD": 1}}, "permission_denials": '
            '[{"tool_name": "Bash", "tool_input": {"command": "gh pr view 1"}}]}',
            '{"type": "result", "is_error": true, "errors": ["a"], "api_error_status": 429}',
            '{"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Edit", '
            '"id": "a", "input": {"file_path": "b", "old_string": "c"}}]}}',
            '{"method": "item/started", "params": {"item": {"type": "fileChange", "id": "a", '
            '"changes": [{"path": "b", "kind": {"type": "add"}, "diff": "c"}]}}}',
            '{"method": "item/completed", "params": {"item": {"type": "commandExecution", '
            '"status": "failed", "command": "sh -c a", "aggregatedOutput": "b"}}}',
            '{"method": "turn/completed", "params": {"turn": {"error": {"message": "[{}]"}}}}',
        ],
    ),
}


def fuzz(name, options):
    parser, seeds = PARSERS[name]

    def read(data):
        with suppress(Refusal):
            parser(data.decode(errors="replace"))

    with TemporaryDirectory() as corpus:
        for n, seed in enumerate(seeds):
            Path(corpus, str(n)).write_text(seed)
        atheris.Setup(
            [sys.argv[0], corpus, "-seed=1", "-max_len=300", "-timeout=20", *options], read
        )
        atheris.Fuzz()


fuzz(sys.argv[1], sys.argv[2:])
