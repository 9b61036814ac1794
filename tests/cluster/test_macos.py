"""What differs on macOS, as far as Linux can exercise it."""

import os
import sys
from unittest.mock import Mock

import psutil

from tests.support.clients import eventually
from wakeful.runs.sessions import fault_of_folder

AS_ON_MACOS = """
import os, resource, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
from wakeful.cluster import sentinel
sentinel.START_METHOD = "spawn"
sentinel.run_cluster()
"""


def test_cluster_works_with_no_fork(site, owner, agent, receiver):
    agent("bot", webhook_url=receiver.url)
    del site.env["WAKEFUL_TIMEZONE"]
    site.env["TZ"] = "Asia/Tokyo"
    site.set(WORKERS=1)
    cluster = site.start(sys.executable, "-c", AS_ON_MACOS)

    def children():
        return [e for e in cluster.descendants() if "spawn_main" in " ".join(e.cmdline())]

    for count in (1, 2):
        owner.steer(owner.timer("bot", text="@bot go", after_seconds=600), "run")
        eventually(lambda count=count: owner.texts("bot").count("Done") == count)
        spawned = children()
        assert len(spawned) == 3
        assert spawned[0].rlimit(psutil.RLIMIT_NOFILE)[0] > 256
        assert spawned[0].environ()["WAKEFUL_TIMEZONE"] == "Asia/Tokyo"
        (spawned[0] if count == 1 else cluster).kill()
    eventually(lambda: not any(e.is_running() and e.status() != "zombie" for e in spawned))


def test_folder_that_macos_guards_is_explained(ops, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(os, "scandir", Mock(side_effect=PermissionError))
        fault = fault_of_folder(ops.principal, str(tmp_path))
    assert "give Full Disk Access to" in fault
