"""Each fault returns once it is over."""

import os
import sqlite3
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.chaos import checker
from tests.chaos.users import User
from tests.chaos.world import AGENTS, DOWN, GARBAGE, LEASE
from tests.support.clients import eventually
from tests.support.sites import is_gone
from tests.support.stages import STAGES
from tests.support.webhooks import HANG


class Faults:
    def __init__(self, world, traffic, random):
        self.world, self.traffic, self.random, self.sql = world, traffic, random, world.sql
        self.complaints, self.user = [], User(world, world.key)
        self.deaths = []
        """When a worker or a pusher was killed."""

    def all(self):
        faults = [getattr(self, name) for name in dir(self) if name.startswith("fault_")]
        return [each for each in faults if self.world.hosts or each != self.fault_cut_off_a_host]

    def fault_kill_web(self):
        self.random.choice(self.world.webs).kill()
        time.sleep(1)

    def fault_kill_sentinel(self):
        self.random.choice(self.world.sentinels).kill()
        time.sleep(2)

    def fault_stop_cluster_gently(self):
        (process := self.random.choice(self.world.clusters)).terminate()
        assert process.wait(60) == 0, "A cluster did not drain."

    def fault_kill_monitor(self):
        self.random.choice(self.world.children("monitor")).kill()

    def fault_kill_pusher(self):
        self._kill(self.world.children("pusher"))

    def fault_kill_idle_worker(self):
        """The one that waits for a task, holding the queue's lock."""
        locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
        holders = {line[4] for line in locks if line[1] == "POSIX" and line[6] == "0"}
        workers = self.world.children("worker")
        self._kill([each for each in workers if str(each.pid) in holders] or workers)

    def fault_kill_busy_worker(self):
        def calling():
            port = self.world.receiver.socket.getsockname()[1]
            workers = self.world.children("worker")
            return [w for w in workers if any(port == far for _, far in _ports_of(w))]

        with self._agent(HANG):
            time.sleep(0.5)
            self._kill(eventually(calling, 30))

    def fault_freeze_poller_with_a_batch(self):
        pusher = self.random.choice(self.world.children("pusher"))
        for _ in range(500):
            pusher.suspend()
            if self._holds_a_batch(pusher):
                time.sleep(self.random.choice([1, 2, 12]))
                return pusher.resume()
            pusher.resume()
            time.sleep(self.random.random() / 50)
        raise AssertionError("The poller was never caught with a batch.")

    def fault_restart_database(self):
        """With no clean shutdown. SQLite's server is every process, so all of them are killed."""
        if self.sql.url:
            _restart_postgres()
        else:
            for process in list(self.world.running):
                process.kill_all()
            time.sleep(2)

    def fault_database_cannot_be_written(self):
        with self._read_only() if self.sql.url else self._files_cannot_grow(self.world.everyone):
            time.sleep(2)

    def fault_disk_is_full(self):
        """For longer than a lease. PostgreSQL does not outlive it, and is started again."""
        with self._files_cannot_grow(self._postgres() if self.sql.url else self.world.everyone):
            time.sleep(LEASE + 2)
        if self.sql.url:
            _restart_postgres()

    def fault_clock_steps_back(self):
        """By ten minutes, of which all but two seconds are soon put right."""
        self.world.clock.step(-600)
        time.sleep(3)
        self.world.clock.step(598)

    def fault_clock_steps_forward(self):
        self.world.clock.step(self.random.choice([10, 600, 3600]))

    def fault_sleep_for_an_hour(self):
        """In the middle of runs. None of them may be taken for lost."""
        running = "SELECT id, losses FROM conversations_execution WHERE look_at IS NOT NULL"
        running += " AND status = 'running' AND conversation_key IS NULL"
        time.sleep(2 * LEASE + 1)  # Those that an earlier fault has orphaned are given up by then.
        with self._agent(gate := threading.Event()):
            before, frozen = (
                dict(eventually(lambda: self.sql(running), 30)),
                list(self.world.everyone()),
            )
            for each in frozen:
                each.suspend()
            self.world.clock.step(3600)
            for each in self.random.sample(frozen, len(frozen)):
                each.resume()
            time.sleep(1)
        gate.set()
        ids = ", ".join(f"'{id}'" for id in before)
        after = self.sql(f"SELECT id, losses FROM conversations_execution WHERE id IN ({ids})")
        self.complaints += checker.lost_in_sleep(before, dict(after))

    def fault_cut_off_a_host(self):
        """In the middle of runs, for a moment or until the database has given it up."""
        link = ["ip", "link", "set", self.random.choice(list(self.world.hosts))]
        with self._agent(HANG):
            time.sleep(0.5)
            subprocess.run([*link, "down"], check=True)
        time.sleep(self.random.choice([2, 6, 14]))
        subprocess.run([*link, "up"], check=True)

    def fault_agent_hangs(self):
        with self._agent(HANG):
            time.sleep(2)

    def fault_agent_answers_garbage(self):
        with self._agent(GARBAGE):
            time.sleep(1)

    def fault_each_stage_raises_for_one_run(self):
        """Each of those runs fails with the error, and its conversation is told."""
        ids = [self.traffic.remind_with(self.user, data=stage) for stage in STAGES]
        theirs = ", ".join(f"'{id}'" for id in ids)
        ended = (
            f"SELECT wakeup_id, error FROM conversations_execution WHERE wakeup_id IN ({theirs})"
        )
        eventually(lambda: len(self.sql(f"{ended} AND finished_at IS NOT NULL")) == len(ids), 90)
        self.complaints += checker.set_aside_in_silence(self.sql, dict(self.sql(ended)))

    def fault_agent_is_down_for_minutes(self):
        """The clock supplies most of the minutes."""
        name, world = AGENTS[1], self.world
        alerts = "SELECT count(*) FROM conversations_message WHERE conversation_id = "
        alerts += f"'{self.traffic.home_of(name)}' AND text LIKE '{name} {{}} %'"

        def count(news):
            return self.sql(alerts.format(news))[0][0]

        eventually(lambda: count("has been down") == count("is back,"), 60)
        before, world.refused = count("is back,"), []
        with self._agent(DOWN):
            self.traffic.remind_with(self.user, agent=name)
            eventually(lambda: world.refused, 60)
            for _ in range(3):
                time.sleep(3)
                world.clock.step(60)
            eventually(lambda: count("has been down") > before, 60)
        world.clock.step(30)
        eventually(lambda: count("is back,") > before, 60)
        told = count("has been down") - before, count("is back,") - before
        self.complaints += checker.outage_was_not_one(len(world.refused), *told)

    def fault_garbled_rule(self):
        self._corrupt("rule_spec = '?'")

    def fault_row_set_back(self):
        """To a time that it has posted already. Only the unique index can know."""
        posted = "SELECT max(due_at) FROM wakeups_firing WHERE wakeup_id = wakeups_wakeup.id"
        # With that time as its last, it is the one that would be posted.
        self._corrupt(", ".join(f"{name} = ({posted})" for name in ("rule_at", "look_at", "until")))

    def _corrupt(self, changes):
        ledger = self.traffic.ledger

        def chosen():
            repeating = "SELECT id FROM wakeups_wakeup WHERE status = 'pending' AND runs = 3"
            return [id for (id,) in self.sql(repeating) if id in ledger and ledger[id].due_times]

        id = eventually(chosen, 60)[0]
        ledger[id].is_corrupted = True
        self.sql(f"UPDATE wakeups_wakeup SET {changes} WHERE id = '{id}' AND status = 'pending'")

    def _kill(self, processes):
        self.random.choice(processes).kill()
        self.deaths.append(self.world.clock.now())

    def _holds_a_batch(self, pusher):
        if self.sql.url:
            ports = {near for near, _ in _ports_of(pusher)}
            writers = "SELECT client_port FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
            return not ports.isdisjoint(port for (port,) in self.sql(writers))
        with self.sql.connect(timeout=0.3) as database, suppress(sqlite3.OperationalError):
            database.execute("BEGIN IMMEDIATE")
            return False
        return True

    @contextmanager
    def _agent(self, misbehaviour):
        self.world.misbehave = misbehaviour
        yield
        self.world.misbehave = None

    @contextmanager
    def _read_only(self):
        with self.sql.connect() as database:
            database.execute("ALTER SYSTEM SET default_transaction_read_only = on")
            database.execute("SELECT pg_reload_conf()")
            yield
            database.execute("ALTER SYSTEM RESET default_transaction_read_only")
            database.execute("SELECT pg_reload_conf()")

    @contextmanager
    def _files_cannot_grow(self, processes):
        def limit(size):
            for each in processes():
                with suppress(psutil.NoSuchProcess):
                    # PostgreSQL has a user of its own, who alone is sure to be allowed this.
                    owner = {"user": each.uids().real, "group": each.gids().real}
                    command = ["prlimit", f"--pid={each.pid}", f"--fsize={size}:"]
                    done = subprocess.run(command, capture_output=True, **owner)
                    assert not done.returncode or is_gone(each.pid), done.stderr

        limit(0)
        yield
        limit("unlimited")

    def _postgres(self):
        ((pid,),) = self.sql("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int")
        server = psutil.Process(pid)
        return lambda: [server, *server.children()] if server.is_running() else []


def _restart_postgres():
    restart = ["bash", "-c", os.environ["POSTGRES_RESTART"]]
    subprocess.run(restart, check=True, stdout=subprocess.DEVNULL)


def _ports_of(process):
    """Near and far, of each socket. psutil sees only those in its own network namespace."""
    folder, own = Path(f"/proc/{process.pid}"), set()
    for file in (folder / "fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(file.readlink().name)
    rows = [line.split() for line in (folder / "net/tcp").read_text().splitlines()[1:]]
    return [(int(r[1][-4:], 16), int(r[2][-4:], 16)) for r in rows if f"socket:[{r[9]}]" in own]
