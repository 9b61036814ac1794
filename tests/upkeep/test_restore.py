"""Backups, and putting one in a home's place."""

import gzip
import io
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.clients import eventually
from tests.support.sites import Site
from wakeful.errors import Refusal
from wakeful.upkeep import folder
from wakeful.upkeep.backup import back_up, restore

OLD_HOME = Path(__file__).parents[1] / "contract/homes/0.2.0.sql"


def packed(**members):
    """An archive with a file for each member that is bytes, and a link for each that is text."""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(data.getvalue())


def database(script):
    with closing(sqlite3.connect(":memory:")) as opened:
        opened.executescript(script)
        return opened.serialize()


def files_in(home):
    return {each: each.read_bytes() for each in home.rglob("*") if each.is_file()}


WHOLE = database(OLD_HOME.read_text())
GOOD = packed(**{folder.DATABASE: WHOLE})
BAD = {
    "empty": (b"", "no backup"),
    "text": (b"Hello", "no backup"),
    "cut": (GOOD[: len(GOOD) // 2], "cut short"),
    "cut in its checksum": (GOOD[:-4], "cut short"),
    "wrong checksum": (GOOD[:-8] + b"oops" + GOOD[-4:], "damaged"),
    "foreign": (packed(notes=b"Hello"), "has no wakeful.sqlite3"),
    "foreign database": (packed(**{folder.DATABASE: database("CREATE TABLE t (c)")}), "not Wak"),
    "damaged database": (packed(**{folder.DATABASE: WHOLE[:50_000]}), "damaged"),
    "linked database": (packed(**{folder.DATABASE: "../wakeful.sqlite3"}), "has no wakeful"),
    "path that leads out": (packed(**{"../secret_key": b"Theirs"}), "no backup"),
    "link that leads out": (packed(up="..", **{"up/secret_key": b"Theirs"}), "no backup"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_archive_is_refused_and_touches_nothing(tmp_path, name):
    (home := tmp_path / "home").mkdir()
    for file in (folder.DATABASE, "secret_key"):
        (home / file).write_text("Ours")
    (archive := tmp_path / "backup.tar.gz").write_bytes(BAD[name][0])
    before = files_in(tmp_path)
    with pytest.raises(Refusal, match=f"{BAD[name][1]}.*Nothing was changed"):
        restore(archive, home, lambda plan: None)
    assert files_in(tmp_path) == before


def test_archive_is_refused_in_a_folder_that_a_backup_holds(settings, tmp_path):
    settings.WAKEFUL_HOME, archive = tmp_path, tmp_path / "workspaces/ops/backup.tar.gz"
    with pytest.raises(Refusal, match="workspaces is part of a backup"):
        back_up(archive)
    with pytest.raises(Refusal, match="workspaces is part of a backup"):
        restore(archive, tmp_path, lambda plan: None)


def test_backup_is_restored_in_each_way_and_starts_paused(new_site, tmp_path):
    """One timer fires after the backup, and one is cancelled. Then the home crashes."""
    new_site.set(TIMER_MIN_SECONDS=1)
    server, key = new_site.serve(), new_site.run("key", "create", "owner")
    with new_site.http(key) as http:
        http.post("pause")
        timer = {"conversation": "general", "notify_only": True, "after_seconds": 1}
        ids = [http.post("timers", json=timer | {"text": t}).json()["id"] for t in ("Pay", "Stop")]
        archive = new_site.run("backup", str(new_site.home / "backups"))
        assert "exists already" in new_site.run("backup", archive, status=1)
        assert "Wakeful is running" in new_site.run("restore", archive, status=1)
        http.post(f"timers/{ids[1]}/cancel"), http.post("resume")
        eventually(lambda: "Pay" in http.get("conversations/general/messages").text)
    server.kill_all()
    assert (new_site.home / "wakeful.sqlite3-wal").stat().st_size
    with tarfile.open(archive) as its:
        assert {"secret_key", "server.json", "url"} & set(its.getnames()) == {"secret_key"}

    def by_command(site):
        said = site.run("restore", archive)
        assert all(words in said for words in (*ids, "revoked"))

        assert (site.home / "backups").exists() == bool(list(site.home.glob("replaced-*")))

    def by_tar(site, *options):
        site.home.mkdir(exist_ok=True)
        subprocess.run(["tar", "-xzf", archive, "-C", site.home, *options], check=True)

    def as_an_older_release_packed_it(site):
        by_tar(site, "--exclude=wakeful.sqlite3-*")

    ways = [(by_command, True), (by_command, False), (by_tar, True), (by_tar, False)]
    for n, (unpack, over_a_crash) in enumerate([*ways, (as_an_older_release_packed_it, True)]):
        (place := tmp_path / str(n)).mkdir()
        with Site(place) as site:
            if over_a_crash:
                shutil.copytree(new_site.home, site.home)
            unpack(site)
            kept = list(site.home.glob("replaced-*/wakeful.sqlite3-wal"))
            assert len(kept) == (unpack is by_command and over_a_crash)
            server = site.serve("--no-worker")
            assert all(words in server.log for words in (*ids, "revoked"))
            with site.http(key) as http:
                assert "Pay" not in http.get("conversations/general/messages").text
                assert http.post("resume").status_code == 400
                assert http.post("resume", json={"overdue": "skip"}).json()["overdue_count"] == 2


def test_old_backup_is_migrated_and_a_restore_that_was_killed_is_finished(empty_site, tmp_path):
    settings = b"WAKEFUL_DATABASE_URL=sqlite:////no/such/db\nWAKEFUL_WORKERS=3\n"
    (archive := tmp_path / "old.tgz").write_bytes(
        packed(**{folder.DATABASE: WHOLE, ".env": settings})
    )
    empty_site.home.mkdir()
    (empty_site.home / folder.HALF_RESTORED).touch()
    assert "Run `wakeful restore` again" in empty_site.run("user", "add", "bob", status=1)
    assert "Everything is paused" in empty_site.run("restore", str(archive))
    assert (empty_site.home / ".env").read_text() == "WAKEFUL_WORKERS=3\n"
    assert "ada" in empty_site.run("user", "list")
