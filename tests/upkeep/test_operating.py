"""What an operator relies on over the years."""

import json
import logging
import subprocess

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from project import logs
from tests.support.sites import WAKEFUL
from wakeful.cluster.poller import Poller
from wakeful.host import grant_access


def test_metrics_are_for_operators(clock, client, owner, ada, agent, room):
    agent("held", autonomy=False).remind(delay_seconds=600)
    for seconds in (30, 60, 70):
        owner.timer(room, after_seconds=seconds)
    clock.tick(seconds=60)
    clock.skip(seconds=15)

    def scrape(who):
        return client.get("/metrics", headers={"Authorization": f"Bearer {who.key}"})

    assert (client.get("/metrics").status_code, scrape(ada).status_code) == (401, 403)
    families = text_string_to_metric_families(scrape(owner).text)
    shown = {(s.name[8:], *s.labels.values()): s.value for f in families for s in f.samples}
    assert shown.items() >= {
        (("backlog",), 1),
        (("backlog_oldest_seconds",), 5),
        (("holds", "their agent's autonomy is disabled"), 1),
        (("recent_firings", "posted"), 2),
        (("recent_lateness_seconds_bucket", "10"), 1),
        (("recent_lateness_seconds_bucket", "60"), 2),
        (("executions_queued",), 2),
    }


def test_each_key_has_its_own_rate_limit(clock, settings, owner, ada):
    settings.WAKEFUL_RATE_LIMIT = 2
    assert [owner.send("GET", "me").status_code for _ in range(3)] == [200, 200, 429]
    clock.skip(seconds=45)
    assert owner.send("GET", "me")["Retry-After"] == "15"
    ada.get("me")
    clock.skip(seconds=15)
    owner.get("me")


def test_log_line_has_ids_and_cannot_be_forged():
    ids = {"wakeup": "tmr_1", "error": 'x\nlevel="error"'}
    record = logging.makeLogRecord({"msg": "Due time", "ids": ids})
    assert logs.Text().format(record).endswith(r'Due time wakeup=tmr_1 error="x\nlevel=\"error\""')
    assert json.loads(logs.Json().format(record)).items() >= ids.items()


def test_doctor_names_what_is_wrong(wakeful, owner, agent, by_hand, monkeypatch):
    Poller().step(timezone.now())
    assert "No dispatcher is working" in wakeful("doctor", status=1)
    by_hand.step()
    assert wakeful("doctor").count("Fine.") == 9
    bot = agent("bot", command="echo", autonomy=False)
    bot.remind(delay_seconds=60)
    type(bot.principal).objects.update(command=["no-such-program"])
    monkeypatch.setenv("WAKEFUL_TIMEZON", "UTC")
    said = wakeful("doctor", status=1)
    assert "The nearest is WAKEFUL_TIMEZONE" in said
    assert "no-such-program, is not found" in said
    assert "autonomy is disabled: 1 wake-up" in said


def test_doctor_sees_what_runs_would_lack(wakeful, owner, by_hand, settings, tmp_path, monkeypatch):
    settings.WAKEFUL_HOME = tmp_path
    Poller().step(timezone.now()), by_hand.step()
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
    grant_access(tmp_path, "http://127.0.0.1:9", "http://127.0.0.1:9")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "/etc/company.pem")
    assert "NODE_EXTRA_CA_CERTS, but the running server does not" in wakeful("doctor", status=1)


@pytest.mark.parametrize(("url", "status"), [("https://wakeful.example", 0), ("", 1)])
def test_deploy_check_is_clean_behind_a_tls_proxy(empty_site, url, status):
    empty_site.set(URL=url)
    command = [WAKEFUL, "check", "--deploy", "--fail-level=WARNING"]
    done = subprocess.run(command, env=empty_site.env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
