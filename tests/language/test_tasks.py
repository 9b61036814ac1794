"""A task keeps the user's exact characters, or else the request is refused."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.errors import Invalid
from wakeful.language import NotUnderstood, Present, read_edit, read_request
from wakeful.language.task import is_a_piece_of

NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)


def read(request):
    return read_request(request, UTC, NOW)


def meaning_of(reading):
    return reading.timetable.describe(), reading.options.keys() - {"until_done"}


WHOLE_TIMES = [
    "every day at 3am",
    "tomorrow at 8am",
    "in 20 minutes",
    "every 15 minutes",
    "every weekday at 9",
    "on Friday at 17:00",
    "every morning",
    "0 9 * * 1-5",
    "every month on the 1st at 9am",
]
PART_TIMES = ["at 5pm", "every Monday", "tomorrow", "daily", "on May 3", "tonight"]
COMMANDS = [
    "./deploy.sh --prod",
    "run backup.sh --daily",
    r"find . -name '*.tmp' -exec rm {} \;",
    "echo done;",
    "run npm run test:nightly",
    "run ./scripts/daily",
    "cat logs/today",
    "git log --since yesterday",
    "git log --since=monday",
    "--dry-run deploy",
    ".env check",
    "rm -rf /tmp/*",
    "pm2 restart all",
    "upgrade Redis to 7.2.4",
    "bump to 1.30",
    "ping 10.0.0.1",
    "open http://x.test/daily",
    "SELECT 1;",
    'print("at 5pm")',
    "check `sleep 5m`",
    "check __init__ and the **old** backups",
]
LISTS = [
    "do this:\n- list tickets\n- skip Fridays\n- post it",
    "1) Fetch\n2) Merge\n3) Push",
    "[x] done\n[ ] every hour\n[ ] not yet",
    "restart the workers. Wait 30 seconds between hosts.",
]
FOREIGN = ["Zahnarzt anrufen", "prüfe die Logs morgen", "检查备份", "отправь отчёт 📈"]
ABOUT_TIME = [
    "merge main into nightly",
    "build the nightly",
    "restore the snapshot taken at 2am",
    "give me the forecast for 5 days",
    "retry the uploads 3 times",
    "tell the kids to play quietly",
    "list accounts with no history",
    "move the standup to Friday",
    "say good morning",
    "read the Daily Mail",
    "30 minutes of yoga",
    "10 pushups",
    "1:1 with Sam",
    "second attempt",
    "silent auction setup",
    "find out why it fails silently",
    "send the report for March",
    "every file needs a header",
    "Tom needs a call",
]
TASKS = [*COMMANDS, *LISTS, *FOREIGN, *ABOUT_TIME]
PIECES = st.sampled_from(sorted({word for task in TASKS + WHOLE_TIMES for word in task.split()}))
ANY_TASK = st.one_of(
    st.text(max_size=40),
    st.lists(st.one_of(PIECES, st.sampled_from("\n\t,;:-")), max_size=12).map(" ".join),
).map(str.strip)


@settings(max_examples=600)
@given(
    st.sampled_from(WHOLE_TIMES + PART_TIMES),
    st.lists(st.sampled_from(TASKS), min_size=1, max_size=2).map(", then ".join),
    st.sampled_from(["{w} {t}", "{w}, {t}", "{w}: {t}", "{w}\n{t}", "{t} {w}", "{t}, {w}"]),
)
def test_task_before_or_after_a_time_comes_back_exactly_or_is_refused(when, task, order):
    with suppress(Invalid):
        reading = read(order.format(w=when, t=task))
        assert (reading.text, meaning_of(reading)) == (task, meaning_of(read(f"{when}: tea")))


@settings(max_examples=400)
@given(st.sampled_from(WHOLE_TIMES), st.sampled_from([": ", ":\n", "\n", "\r\n"]), ANY_TASK)
def test_nothing_is_read_after_a_whole_time_and_a_colon_or_a_new_line(when, seal, task):
    reading = read(when + seal + task)
    assert (reading.text, meaning_of(reading)) == (task, meaning_of(read(f"{when}: tea")))


@settings(max_examples=400)
@given(ANY_TASK, st.sampled_from(WHOLE_TIMES + PART_TIMES), ANY_TASK)
def test_no_word_is_ever_taken_from_the_middle_of_a_task(before, when, after):
    request = f"{before} {when} {after}"
    with suppress(Invalid):
        assert is_a_piece_of(request, read(request).text)


@pytest.mark.parametrize("task", COMMANDS + LISTS + FOREIGN + ["merge main into nightly"])
def test_usual_tasks_are_not_refused(task):
    assert read(f"every day at 3am, @ops {task}").text == f"@ops {task}"


@pytest.mark.parametrize(
    ("when", "task", "words"),
    [
        ("every day at 9am", "ban spammers", "for 7 days"),
        ("every day at 9am", "hold new orders", "until Friday"),
        ("every hour", "retry the uploads", "3 times"),
        ("every day at 9am", "list accounts", "with no history"),
        ("tomorrow at 8pm", "tell the kids to play", "quietly"),
        ("every Monday", "restore the snapshot taken", "at 2am"),
    ],
)
def test_two_readings_are_refused_and_each_can_be_had_as_the_refusal_says(when, task, words):
    with pytest.raises(Invalid, match=f"'{words}' could say .* or be part of the task") as refusal:
        read(f"{when} {task} {words}")
    assert not isinstance(refusal.value, NotUnderstood)
    first, plain = read(f"{when} {words} {task}"), read(f"{when} {task}")
    assert (first.text, meaning_of(first) == meaning_of(plain)) == (task, False)
    assert read(f"every day at 9am: {task} {words}").text == f"{task} {words}"


@pytest.mark.parametrize(
    "request_", ["Dienstags 19:30 Chor", "el 5 de mayo a las 10:00 dentista", "19:30 Chorprobe"]
)
def test_clock_time_amid_another_language_is_left_to_a_model(request_):
    with pytest.raises(NotUnderstood, match="English"):
        read(request_)


OLD_TASK = "@ops run npm test on staging"


def edit(words):
    return read_edit(words, Present(read("every day at 23:00").timetable, OLD_TASK), NOW)


@pytest.mark.parametrize(
    ("words", "task"),
    [
        ("run ./deploy.sh --daily instead", "run ./deploy.sh --daily"),
        (
            "instead run `pg_dump > db` and delete old dumps",
            "run `pg_dump > db` and delete old dumps",
        ),
        ("at 11pm, and have it run `pnpm build`", "run `pnpm build`"),
        ("change the command to ./gradlew test --no-daemon", "./gradlew test --no-daemon"),
        ("change the task to: wait 5 minutes, quietly", "wait 5 minutes, quietly"),
        ("no, prod, not staging", "@ops run npm test on prod"),
        ("it's prod now, not staging", "@ops run npm test on prod"),
        ("run the linter as well", f"{OLD_TASK}, and run the linter"),
        ("@dev should run it at 8am", "@dev"),
    ],
)
def test_edit_gives_its_task_whole(words, task):
    assert edit(words).text == task


@pytest.mark.parametrize(
    "words",
    [
        "10am, and use production",
        "every 2 hours, and skip the flaky tests",
        "at noon and make the reminder pick up the flyers",
        "at 10am and change the host to db2",
        "drop the staging part",
        "target prod instead of staging",
        "replace staging with prod in the task",
        "we open on Saturdays now so include those too",
    ],
)
def test_edit_whose_words_may_be_about_the_task_is_refused(words):
    with pytest.raises(Invalid, match="not understood"):
        edit(words)


def test_number_that_is_replaced_in_the_task_is_no_hour():
    old = Present(read("every day at 5am").timetable, "test on node 22")
    reading = read_edit("replace 22 with 24", old, NOW)
    assert (reading.text, reading.timetable) == ("test on node 24", None)


@pytest.mark.parametrize(
    "words", ["change 4 to 8", "make it 8 workers", "bump the workers to 8", "make it 14 days"]
)
def test_number_that_may_be_the_tasks_is_refused(words):
    old = Present(read("every day at 5am").timetable, "prune 30 days of logs with 4 workers")
    with pytest.raises(Invalid, match="could change the time, or the task"):
        read_edit(words, old, NOW)


@pytest.mark.parametrize(("words", "hour"), [("10:00", 10), ("make it 10", 22), ("nightly", 23)])
def test_edit_of_the_hour(words, hour):
    assert edit(words).timetable.rule.upcoming(NOW, 1)[0].hour == hour


@pytest.mark.parametrize(
    "option", ["and include the last 5 messages", "but without context", "and keep it quiet"]
)
def test_word_that_joins_an_option_to_the_task_is_not_left_in_the_task(option):
    reading = read(f"Every hour, @ops check health {option}")
    assert (reading.text, len(reading.options)) == ("@ops check health", 1)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("check the queue quietly and report a backlog", {"silent": True}),
        ("check silently whether the queue is long", {"silent": True}),
        ("check the queue (silently) and report a backlog", {"silent": True}),
        ("check the queue. Do it quietly. Report a backlog.", {"silent": True}),
        ("ask @ops to quietly check the queue", {"silent": True}),
        ("if the queue is long, quietly tell me", {"silent": True}),
        ("check the queue with no history and report", {"history_limit": 0}),
        ("summarize it, with only the last 3 messages, and post that", {"history_limit": 3}),
        ("check it quietly without context and report", {"silent": True, "history_limit": 0}),
    ],
)
def test_option_inside_a_check_counts_and_stays_in_the_task_unless_a_colon_seals_it(task, options):
    reading, sealed = read(f"every hour, {task}"), read(f"every hour: {task}")
    assert (reading.text, reading.options) == (task, options)
    assert (sealed.text, sealed.options) == (task, {})


def test_option_counts_beside_a_time_that_is_inside_the_task():
    assert read("check the queue quietly every 5 minutes and report").options == {"silent": True}


@pytest.mark.parametrize(
    "task",
    [
        "tell the kids to play quietly and go to bed",
        "check the queue and quietly drain it",
        "check the kids are playing quietly",
        "check the logs for jobs running silently",
        "check the fans run quietly and tell me",
        "remind me to go up, quietly check the baby, and sleep",
        "go upstairs, quietly look at the baby",
        "turn down the TV, keep it quiet, and sleep",
        "check new accounts with no history and flag them",
        "forward the mail, include the last 5 messages, and sign it",
    ],
)
def test_option_that_may_describe_the_work_is_refused(task):
    with pytest.raises(Invalid, match="could say how to run"):
        read(f"every hour, {task}")
