"""Each fault returns once it is over."""

import os
import sqlite3
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.chaos.world import GARBAGE
from tests.support.clients import eventually
from tests.support.webhooks import HANG


class Faults:
    def __init__(self, world, traffic, random):
        self.world, self.traffic, self.random, self.sql = world, traffic, random, world.sql
        self.deaths = []
        """When a worker or a pusher was killed."""

    def all(self):
        return [getattr(self, name) for name in dir(self) if name.startswith("fault_")]

    def fault_kill_web(self):
        self.world.running[0].kill()
        time.sleep(1)

    def fault_kill_sentinel(self):
        self.random.choice(self.world.sentinels).kill()
        time.sleep(2)

    def fault_stop_cluster_gently(self):
        n = self.random.randrange(1, len(self.world.running))
        (process := self.world.running[n]).terminate()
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
            port = self.world.receiver.server_port
            workers = self.world.children("worker")
            return [w for w in workers if any(port in c.raddr for c in w.net_connections())]

        with self._agent(HANG):
            time.sleep(0.5)
            self._kill(eventually(calling))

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
            restart = ["bash", "-c", os.environ["POSTGRES_RESTART"]]
            subprocess.run(restart, check=True, stdout=subprocess.DEVNULL)
        else:
            for process in list(self.world.running):
                process.kill_all()
            time.sleep(2)

    def fault_database_cannot_be_written(self):
        with self._read_only() if self.sql.url else self._disk_full():
            time.sleep(2)

    def fault_agent_hangs(self):
        with self._agent(HANG):
            time.sleep(2)

    def fault_agent_answers_garbage(self):
        with self._agent(GARBAGE):
            time.sleep(1)

    def fault_garbled_rule(self):
        self._corrupt("rule_spec = '?'")

    def fault_row_set_back(self):
        """To a time that it has posted already. Only the unique index can know."""
        posted = "SELECT max(due_at) FROM wakeups_firing WHERE wakeup_id = wakeups_wakeup.id"
        # With that time as its last, it is the one that would be posted.
        self._corrupt(", ".join(f"{name} = ({posted})" for name in ("rule_at", "look_at", "until")))

    def _corrupt(self, changes):
        def chosen():
            repeating = "SELECT id FROM wakeups_wakeup WHERE status = 'pending' AND runs = 3"
            return [id for (id,) in self.sql(repeating) if id in self.traffic.ledger]

        id = eventually(chosen, 60)[0]
        self.traffic.ledger[id].is_corrupted = True
        self.sql(f"UPDATE wakeups_wakeup SET {changes} WHERE id = '{id}' AND status = 'pending'")

    def _kill(self, processes):
        self.random.choice(processes).kill()
        self.deaths.append(time.time())

    def _holds_a_batch(self, pusher):
        if self.sql.url:
            ports = {each.laddr.port for each in pusher.net_connections()}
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
    def _disk_full(self):
        self._limit_files(0)
        yield
        self._limit_files(psutil.RLIM_INFINITY)

    def _limit_files(self, size):
        for process in self.world.running:
            with suppress(psutil.NoSuchProcess):
                for each in (parent := psutil.Process(process.pid), *parent.children()):
                    each.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
