from django.utils import timezone

from wakeful.runs.pausing import pause_restored_home


def test_pause_and_resume_everything(shell, clock, owner, room):
    owner.timer(room, after_seconds=60, name="tea")
    assert "until Wed 13 Jan 2027, 12:00" in shell("pause", "--all", "--until", "12:00").out
    assert "everything in room" in shell("pause", "--all", "--in", "room", "for", "2h").out
    assert shell("status", status=1).out.count("has paused everything") == 2
    clock.tick(minutes=1)
    assert "everything in room" in shell("resume", "--all").out
    said = shell("resume", "--all", "--in", "room").out
    assert all(words in said for words in ("tea", "Let go: 1 overdue"))
    for wrong in (["pause"], ["resume", "tea", "--all"], ["resume", "tea", "--overdue", "run"]):
        assert "Give an ID" in shell(*wrong, status=1).err


def test_script_must_say_what_a_restored_home_runs(shell, clock, owner, room):
    timer = owner.timer(room, after_seconds=60, name="tea")
    pause_restored_home(timezone.now())
    clock.tick(minutes=1)
    refused = shell("resume", "--all", status=1)
    assert ("tea" in refused.out, "--overdue run" in refused.err) == (True, True)
    assert "Skipped: 1 overdue" in shell("resume", "--all", "--overdue", "SKIP").out
    assert owner.outcomes(timer) == ["skipped"]
