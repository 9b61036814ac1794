import argparse
import os
import random
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import psutil

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()  # Only since the suite's support code needs it.

from tests.chaos import checker  # noqa: E402
from tests.chaos.faults import Faults  # noqa: E402
from tests.chaos.traffic import Crowd, Traffic  # noqa: E402
from tests.chaos.world import World  # noqa: E402
from tests.support.clients import eventually  # noqa: E402

REMOVE_THE_GUARD = """
from django.db import connection
from wakeful.wakeups.models import Firing
guard, Firing._meta.constraints = Firing._meta.constraints[0], []
with connection.schema_editor() as editor:
    editor.remove_constraint(Firing, guard)
"""
RUN_A_TASK = """
from django_q.tasks import async_task, result
print(result(async_task("math.hypot", 3, 4), wait=30_000))
"""
POSTED = "SELECT count(*) FROM wakeups_firing WHERE outcome = 'posted'"
LAST_POSTING = "SELECT coalesce(max(id), '') FROM conversations_message"
UNFINISHED = (
    "SELECT id FROM wakeups_wakeup WHERE status NOT IN ('fired', 'cancelled', 'failed') UNION ALL "
    "SELECT id FROM conversations_execution WHERE finished_at IS NULL"
)


def main():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--firings", type=int, default=50_000, help="At least this many postings.")
    parser.add_argument("--rate", type=int, default=60, help="Due times a second.")
    parser.add_argument("--crowd", type=int, default=0, help="Reminders a second, besides.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", metavar="FAULT", help="Such as kill_web.")
    parser.add_argument("--unguarded", action="store_true", help="Without the unique index.")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="wakeful-chaos-") as folder:
        world = World(Path(folder))
        try:
            found = run(world, options)
        finally:
            world.close()
    print(*found[:20], f"{len(found)} complaints.", sep="\n")
    # Without the guard, it is the checker that is tested.
    sys.exit(
        not any("Posted twice" in each for each in found) if options.unguarded else bool(found)
    )


def run(world, options):
    world.start()
    if options.unguarded:
        world.site.run("shell", "--no-imports", "-c", REMOVE_THE_GUARD)
    traffic, dice = Traffic(world, options.seed, options.rate), random.Random(options.seed)
    crowd = Crowd(world, traffic, options.crowd)
    faults, began = Faults(world, traffic, dice), time.time()
    kinds = [faults.fault_row_set_back] if options.unguarded else faults.all()
    kinds = [getattr(faults, f"fault_{name}") for name in options.only or ()] or kinds
    made = inject(world, kinds, options.faults, dice)
    while world.sql(POSTED)[0][0] < options.firings:
        wait_for_a_posting(world), time.sleep(5)
    crowd.stop(), traffic.stop()
    with suppress(AssertionError):  # The checker says what is left.
        eventually(lambda: time.sleep(1) or not world.sql(UNFINISHED), 180)
    traffic.puller.stop(), traffic.follower.stop()
    task = world.site.run("shell", "--no-imports", "-c", RUN_A_TASK)
    found = [*world.stop(), *checker.complaints(world.sql, traffic.ledger, world.calls)]
    found += checker.missed_by_follower(world.sql, traffic.follower.room, traffic.follower.seen)
    found += faults.complaints
    wait = checker.longest_wait(world.sql, faults.deaths)
    found += [f"Firing resumed after {wait:.1f} s."] * (wait > checker.RESUMES_WITHIN)
    found += ["An ordinary task no longer runs."] * (task != "5.0")
    report(world, traffic, made, f"in {time.time() - began:.0f} s; resumed within {wait:.2f} s")
    return found


def inject(world, kinds, number, dice):
    """Every kind in turn, in a shuffled order, each once the cluster is whole again."""
    made, coming = Counter(), []
    for _ in range(number):
        coming = coming or dice.sample(kinds, len(kinds))
        wait_for_a_posting(world)
        (fault := coming.pop())()
        made[fault.__name__.removeprefix("fault_")] += 1
        time.sleep(dice.uniform(0.5, 1.5))
    eventually(lambda: is_whole(world), 90)
    return made


def wait_for_a_posting(world):
    before = world.sql.patiently(LAST_POSTING)
    eventually(lambda: is_whole(world) and world.sql(LAST_POSTING) > before, 90)


def is_whole(world):
    with suppress(psutil.Error):
        clusters = len(world.clusters)
        roles = [len(world.children(role)) for role in ("pusher", "monitor", "worker")]
        return roles == [clusters, clusters, clusters * (2 if world.sql.url else 1)]


def report(world, traffic, made, timing):
    cancels = sum(each.is_ended for each in traffic.ledger.values())
    print(f"{'PostgreSQL' if world.sql.url else 'SQLite'}: {made.total()} faults {timing}")
    print(f"Faults: {dict(sorted(made.items()))}")
    print(f"Acknowledged: {len(traffic.ledger)} creates, {cancels} cancels")
    print("Firings:", world.sql("SELECT outcome, count(*) FROM wakeups_firing GROUP BY 1"))
    print("Runs:", world.sql("SELECT status, count(*) FROM conversations_execution GROUP BY 1"))
    print(f"Calls: {sum(map(len, world.calls.values()))}")


main()
