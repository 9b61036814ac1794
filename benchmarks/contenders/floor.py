"""No product: one statement that makes Wakeful's writes, in its tables, 500 rows at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.contenders.base import Plan
from benchmarks.contenders.wakeful import Wakeful, store
from benchmarks.database import sql
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready
from wakeful.db.connections import tune_lasting_connections

FIRE = """
WITH due AS (
  UPDATE wakeups_wakeup SET status = 'fired', look_at = NULL, rule_at = NULL, runs = 1
  WHERE id = ANY(ARRAY(SELECT id FROM wakeups_wakeup WHERE look_at <= now() ORDER BY look_at
    LIMIT 500 FOR NO KEY UPDATE SKIP LOCKED))
  RETURNING *, lpad(substr(id, 5), 24, '0') AS serial
), firings AS (
  INSERT INTO wakeups_firing
    (id, wakeup_id, due_at, cause, fired_at, outcome, reason, late, count, message_id)
  SELECT 'fir_' || serial, id, due_at, 'rule', now(), 'posted', '', false, 1, 'msg_' || serial
  FROM due
), messages AS (
  INSERT INTO conversations_message (id, conversation_id, author_id, text, mentions, origin,
    silent, wakeup_id, scheduled_for, created_at)
  SELECT 'msg_' || serial, conversation_id, author_id, text, '[]', kind, false, id, due_at, now()
  FROM due
), discussions AS (
  INSERT INTO conversations_discussion (conversation_id, first_message_id, ends_at)
  SELECT conversation_id, max('msg_' || serial), now() FROM due GROUP BY 1
  ON CONFLICT (conversation_id) DO UPDATE
  SET first_message_id = excluded.first_message_id, ends_at = excluded.ends_at
)
INSERT INTO conversations_execution (id, agent_id, conversation_id, message_id, triggered_by,
  wakeup_id, timezone, model, silent, depth, team, coordinates, members_left, status, attempt,
  losses, deferred, reply, error, created_at)
SELECT 'exe_' || serial, lead_id, conversation_id, 'msg_' || serial, kind, due.id, 'UTC', '', false,
  0, '', false, 0, 'queued', 0, 0, false, '', '', now()
FROM due JOIN conversations_conversation c ON c.id = conversation_id
"""
WAIT = "SELECT coalesce(extract(epoch FROM min(look_at) - now())::float, 1) FROM wakeups_wakeup"


class Floor(Wakeful):
    repeats = creates = widens = False

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        store(plan)
        with running(*PYTHON, "benchmarks.contenders", __name__) as process:
            wait_for_ready(process)
            yield


def serve() -> None:
    tune_lasting_connections()
    say_ready()
    while True:
        time.sleep(max(0, sql(WAIT)[0][0]))
        sql(FIRE)
