"""`wakeful export` and `wakeful apply`."""

import json
import tomllib

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.clients import answer_all
from wakeful.upkeep import retention
from wakeful.wakeups.models import Precheck
from wakeful.wakeups.options import options_of

FILE = """\
[[schedule]]
name = "backups"
conversation = "room"
request = "every 90 minutes, @ops check the backups"
retries = 2

[[timer]]
name = "tea"
conversation = "room"
text = "Tea"
after_seconds = 3600
"""


@pytest.fixture
def apply(shell, room):
    def apply(text, *flags, status=0):
        data = text if isinstance(text, bytes) else text.encode()
        return shell("apply", "-", *flags, stdin=data, status=status)

    return apply


def test_applying_twice_changes_nothing_and_moves_no_time(apply, clock, owner):
    assert apply(FILE).out.endswith("2 created.\n")
    before = owner.get("wakeups")
    clock.tick(minutes=7)
    assert apply(FILE).out == "2 unchanged.\n"
    assert owner.get("wakeups") == before
    clock.tick(hours=1)
    assert apply(FILE).out.endswith("1 unchanged, 1 finished.\n")
    assert len(owner.get("wakeups?status=all")) == 2


def test_change_to_one_field_moves_no_time(apply, clock, owner):
    apply(FILE)
    before = [each["next"] for each in owner.get("wakeups")]
    clock.tick(minutes=7)
    assert (
        "2 changed"
        in apply(FILE.replace("= 2", "= 3").replace("Tea", "Chai").replace("the", "all")).out
    )
    assert [each["next"] for each in owner.get("wakeups")] == before


def test_dry_run_shows_each_field_and_changes_nothing(apply, owner):
    assert "2 to create" in apply(FILE, "--dry-run").out
    assert owner.get("wakeups") == []
    apply(FILE)
    before = owner.get("wakeups")
    said = apply(FILE.replace("= 2", "= 3").partition("[[timer]]")[0], "--dry-run", "--prune").out
    assert ("retries: 2 \u2192 3" in said, "to cancel timer tea" in said) == (True, True)
    assert owner.get("wakeups") == before


def test_edit_by_hand_is_put_back(apply, owner):
    apply(FILE)
    owner.edit(owner.get("schedules")[0], silent=True)
    assert "silent: true \u2192 false" in apply(FILE).out


def test_prune_ends_only_what_an_apply_made(apply, owner, room):
    by_hand = owner.timer(room, name="mine", cron="0 9 * * *")
    adopted = owner.timer(room, name="tea", after_seconds=60)
    apply(FILE)
    assert "pruned" not in apply("").out
    assert "pruned schedule backups" in apply(FILE[FILE.index("[[timer]]") :], "--prune").out
    assert {each["id"] for each in owner.get("wakeups")} == {by_hand["id"], adopted["id"]}


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("= 3600", '= "soon"', "[[timer]] 1 ('tea'), after_seconds: "),
        ("retries", "retrys", "[[schedule]] 1 ('backups'), retrys: "),
        ("@ops", "@nobody", "[[schedule]] 1 ('backups'), request: "),
        ("every 90 minutes", "every 9 seconds", "[[schedule]] 1 ('backups'), request: "),
        ('name = "tea"', "", "[[timer]] 1, name: "),
        ('name = "tea"', 'name = "Backups"', "[[timer]] 1 ('Backups'), name: "),
        ('"room"\ntext', '"nowhere"\ntext', "[[timer]] 1 ('tea'), conversation: "),
        ('text = "Tea"', 'text = "Tea', "line 10"),
        ("retries =", "retries\xa0=", "'retries\\xa0= 2'"),
        ("[[timer]]", "[timer]", "[[timer]]"),
        ("[[timer]]", "[[timers]]", "'timers'"),
    ],
)
def test_mistake_is_named_and_nothing_is_applied(apply, owner, old, new, blamed):
    assert blamed in apply(FILE.replace(old, new), status=1).err
    assert owner.get("wakeups?status=all") == []


def test_file_as_people_save_it(apply, owner):
    apply(FILE)
    saved = FILE.replace("= 2", '= "2"').replace("3600", '" 3600"').replace('"room"', '"Room "')
    assert apply(saved.replace("\n", "\r\n").encode("utf-8-sig")).out == "2 unchanged.\n"
    assert "Save it as UTF-8" in apply(FILE.encode("utf-16"), status=1).err
    apply(FILE.replace("after_seconds = 3600", "at = 2027-02-01 09:30:00"))
    assert owner.get("timers")[0]["fire_at"] == "2027-02-01T09:30:00Z"


def test_export_applied_where_it_came_from_changes_nothing(shell, apply, clock, ada, owner, room):
    ada.schedule(room, every_seconds=5400, max_runs=9)
    owner.schedule(room, "every other Friday at 9am @ops look", name="look")
    owner.steer(owner.timer(room, after_seconds=86_400), "postpone", seconds=60)
    clock.tick(hours=5)
    answer_all()
    assert apply(shell("export").out).out == "3 unchanged.\n"


@pytest.mark.parametrize("verb", ["skip", "done", "cancel"])
def test_single_time_that_was_ended_stays_so(apply, clock, owner, verb):
    apply(FILE)
    owner.steer(owner.get("timers")[0], verb)
    clock.skip(minutes=61)
    assert apply(FILE).out.endswith("1 unchanged, 1 finished.\n")


def tables(*names, place="room", group=None, cron="0 9 * * *"):
    each = '[[schedule]]\nname = "{}"\nconversation = "{}"\ntext = "Look"\ncron = "{}"\n'
    return f'group = "{group}"\n' * bool(group) + "".join(
        each.format(n, place, cron) for n in names
    )


def names_of(owner):
    return "".join(sorted(each["name"] for each in owner.get("schedules")))


def test_prune_keeps_to_the_files_conversations_and_group(apply, owner):
    apply(tables("a", "b"))
    apply(tables("c", "d", group="Ops"))
    apply(tables("e", place="ops"), "--prune")
    apply(tables("f", group="web"), "--prune")
    assert names_of(owner) == "abcdef"
    apply(tables("c", group=" ops"), "--prune")
    apply(tables("a"), "--prune")
    assert names_of(owner) == "acef"


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("", "empty file"),
        ('group = "ops"', "empty file"),
        (tables("x"), "none that was applied in room"),
        (tables("x") + tables("e", place="ops"), "none that was applied in room"),
        (tables("a") + 'group = "ops"', "top of the file"),
        (tables("c", group="web", cron="0 8 * * *"), "group 'ops' has this name"),
        (tables("c", cron="0 8 * * *") + tables("a"), "group 'ops' has this name"),
        (tables("a", group="web", cron="0 8 * * *"), "no group has this name"),
    ],
)
def test_prune_that_looks_like_a_mistake_is_refused(apply, owner, file, said):
    apply(tables("a", "b") + tables("e", place="ops"))
    apply(tables("c", group="ops"))
    assert said in apply(file, "--prune", status=1).err
    assert names_of(owner) == "abce"


def test_group_can_be_given_later_and_renamed(apply, owner):
    apply(tables("a", "b", "c"))
    for group in ("ops", None, "web"):
        assert apply(tables("a", "b", "c", group=group)).out == "3 unchanged.\n"
    apply(tables("a", group="web"), "--prune")
    assert names_of(owner) == "a"


def test_prune_ends_what_another_person_applied(apply, owner, ada):
    apply(tables("a", "b", "c"))
    asked = tomllib.loads(tables("a")) | {"prune": True}
    done = ada.post("wakeups/apply", asked, 200)
    assert [each["action"] for each in done] == ["unchanged", "pruned", "pruned"]


def test_finished_table_is_remembered_beyond_retention(shell, apply, clock, owner):
    shell.meanwhile = lambda: None
    apply(f"{FILE}data = {{amount = 19.9}}")
    clock.tick(hours=1)
    clock.skip(days=100)
    retention.prune()
    assert apply(f"{FILE}data = {{amount = 19.90}}").out.endswith("1 unchanged, 1 finished.\n")


def test_export_and_prune_spare_one_that_nags(shell, apply, clock, owner):
    apply(f"{FILE}nag_seconds = 600")
    owner.steer(owner.get("schedules")[0], "pause")
    clock.tick(hours=1)
    assert apply(shell("export").out, "--prune").out == "1 unchanged.\n"
    assert len(owner.get("wakeups/export")["schedule"]) == 1


def test_folder_has_a_file_of_its_own(shell, apply, owner, folders, monkeypatch):
    apply(FILE)
    monkeypatch.chdir(folders / "api")
    shell("add", "daily at 9am test it", "--name", "tests")
    its_own, whole = shell("export").out, shell("export", "--all").out
    monkeypatch.chdir(folders / "web")
    assert "created schedule tests in web" in apply(its_own, "--prune").out
    assert len(owner.get("schedules")) == 3
    owner.delete("conversations/api")
    assert "created schedule tests in api" in apply(whole).out


@pytest.mark.parametrize("by_path", [False, True])
def test_dry_or_refused_apply_makes_no_conversation(apply, owner, folders, monkeypatch, by_path):
    monkeypatch.chdir(folders / "api")
    before, file = owner.get("conversations"), tables("a", place=folders / "web" if by_path else "")
    assert "to create schedule a in a new conversation" in apply(file, "--dry-run").out
    apply(f"{file}retrys = 2\n{file}", status=1)
    assert owner.get("conversations") == before


def test_id_that_became_a_name_means_the_live_one(shell, apply, owner, room):
    old = owner.schedule(room, cron="0 9 * * *")
    exported = shell("export").out
    shell("cancel", old["id"])
    apply(exported)
    shell("cancel", old["id"])
    assert owner.get("wakeups") == []


RULES = st.sampled_from(
    [
        {"cron": "*/30 8-18 * * 1-5"},
        {"cron": "0 9 * * *", "starts_at": "2027-01-20"},
        {"every_seconds": 5400},
        {"every_seconds": 86_400, "starts_at": "2027-01-15T12:00"},
        {"rrule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,FR;BYHOUR=11;BYMINUTE=0"},
        {"rrule": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=12;COUNT=5"},
        {"at": "2027-01-16T12:00"},
    ]
)
VALUES = {
    "holidays": st.sampled_from(["DE-BY", "US"]),
    "spread_seconds": st.just(0),
    "worktree": st.sampled_from(["auto", "always"]),
    "pass_env": st.just(["GH_TOKEN"]),
    "allow": st.none(),
    "data": st.sampled_from([{"z": {"b": None}, "a": [1, True, 2**70]}, "", 0]),
    "until": st.just("2027-06-01"),
    "max_runs": st.integers(3, 50),
    "overlap": st.sampled_from(["skip", "allow"]),
    "catch_up_seconds": st.sampled_from([0, 600]),
    "quiet_hours": st.just("23:00-05:00"),
    "quiet_mode": st.sampled_from(["skip", "hold"]),
    "unless_reply": st.sampled_from([True, False, ["ada"]]),
    "nag_seconds": st.just(600),
    "max_nags": st.integers(1, 9),
    "check": st.just("disk"),
    "daily_budget_usd": st.sampled_from([0.1, 5]),
    "discussion_seconds": st.just(900),
    "history_limit": st.sampled_from([0, 7]),
    "model": st.just("cheap"),
    "retries": st.integers(0, 3),
    "timeout_seconds": st.just(60),
    "allowed_tools": st.sampled_from([[], ["list_reminders"]]),
    **dict.fromkeys(["notify_only", "silent", "new_thread", "follow_zone"], st.booleans()),
    "locked": st.just(False),
}
EVENTS = {"match": {"a.b": ["x", 1], "c": True}, "debounce_seconds": 5}
NO_RULE = dict.fromkeys(["cron", "at", "every_seconds", "rrule", "starts_at"])
TRIGGERS = [
    {},
    {"on_event": "ci.done", **EVENTS},
    {"on_event": "ci.done", **NO_RULE},
    {"after": "n0", "after_result": "any", **NO_RULE},
    # With a single time, its pace would be the time from each apply to that.
    {"until_done": True, "nag_seconds": None, "notify_only": False, "at": None},
    {"back_to_back": True, "nag_seconds": None, "notify_only": False, **NO_RULE},
]
TRIGGER_OPTIONS = {name for trigger in TRIGGERS for name in trigger} - NO_RULE.keys()
TEXTS = st.text(st.sampled_from("a\u00e9\U0001f600 \t\n\"'\\[]#=\x1b\x7f\u2028"), max_size=12)
SAME = (
    "kind",
    "name",
    "text",
    "mentions",
    "description",
    "next",
    "timezone",
    *VALUES,
    *TRIGGER_OPTIONS,
)


@st.composite
def wakeups(draw):
    kind = draw(st.sampled_from(["timer", "schedule"]))
    options = {name: VALUES[name] for name in options_of(kind) if name in VALUES}
    assert options_of(kind).keys() <= set(SAME)
    where = {"timezone": st.sampled_from(["UTC", "Asia/Kolkata"]), "mentions": st.just(["lead"])}
    fields = draw(st.fixed_dictionaries({}, optional=options | where))
    fields = draw(RULES) | fields | draw(st.sampled_from(TRIGGERS))
    given = {name: value for name, value in fields.items() if value is not None}
    return kind, {"text": f"@ops {draw(TEXTS)}.", **given}


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.lists(wakeups(), min_size=3, max_size=5))
def test_export_then_apply_gives_the_same(shell, apply, clock, owner, room, cheap, asked):
    def listed():
        text = owner.send("GET", "wakeups?status=active").text
        for each in json.loads(text):  # The ids differ, and `after` holds one.
            text = text.replace(each["id"], each["name"])
        found = [
            each | {"next": each["next"] * (not each.get("back_to_back"))}
            for each in json.loads(text)
        ]
        return {each["name"]: {field: each.get(field) for field in SAME} for each in found}

    with transaction.atomic():
        clock.set("2027-01-13T10:00Z")
        Precheck.objects.create(name="disk", command=["true"])
        with transaction.atomic():
            for number, (kind, fields) in enumerate(asked):
                body = {"conversation": room, "name": f"n{number}", **fields}
                owner.send("POST", f"{kind}s", body)  # Some options don't go together.
            clock.skip(minutes=11)
            before, exported = listed(), shell("export").out
            transaction.set_rollback(True)
        apply(exported)
        assert listed() == before
        assert tomllib.loads(shell("export").out).keys() == tomllib.loads(exported).keys()
        assert {each["action"] for each in json.loads(apply(exported, "--json").out)} <= {
            "unchanged"
        }
        transaction.set_rollback(True)


def test_numbers_in_data_stay_as_typed(shell, apply, room):
    apply(f"{FILE}data = {{amount = +12_345_678_901_234_567.89}}")
    shell("add", "daily at 9 pay", "--in", "room", "--name", "pay", "--data", "[19.90]")
    exported = shell("export").out
    assert all(each in exported for each in ("12345678901234567.89", "[19.90]"))
    assert apply(exported).out == "3 unchanged.\n"
    assert "19.90" in shell("show", "pay", "--json").out
