import fcntl
import os
import shutil
from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import patch

import hypothesis
import pytest
import time_machine
from django.contrib import admin
from django.db import connection, transaction
from django.test import TransactionTestCase

from project.commands.main import run_on_the_host
from tests.support.clients import Client, Clock, inside, start
from tests.support.dispatching import ByHand
from tests.support.products import Product
from tests.support.sites import Site
from tests.support.webhooks import Receiver
from wakeful.accounts.aliases import add_alias
from wakeful.accounts.models import Person
from wakeful.accounts.principals import add_person
from wakeful.auth.callers import Caller
from wakeful.cluster.dispatcher import Dispatcher
from wakeful.members.agents import add_agent
from wakeful.members.membership import create_conversation

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

UNUSED_URL = "http://127.0.0.1:9/"


def pytest_sessionstart():
    admin.autodiscover()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="A test that skips fails.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"It may not skip here. {report.longrepr[2]}"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("postgres") and connection.vendor != "postgresql":
        pytest.skip("needs PostgreSQL: set WAKEFUL_DATABASE_URL")
    is_wanted = os.environ.get("REAL_SERVERS") or item.get_closest_marker("smoke")
    if {"site", "empty_site"} & set(item.fixturenames) and not is_wanted:
        pytest.skip("needs Wakeful's own processes, which are slow to start: set REAL_SERVERS=1")


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """Django truncates every table after a test, and makes its permissions again: half a second."""

    def delete_rows(test):
        kept = {"django_migrations", "django_content_type", "auth_permission"}
        with transaction.atomic(), connection.cursor() as cursor:
            for table in set(connection.introspection.table_names(cursor)) - kept:
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")

    with patch.object(TransactionTestCase, "_fixture_teardown", delete_rows):
        yield


@pytest.fixture
def clock():
    """Stands still at Wednesday 2027-01-13 10:00 UTC."""
    with time_machine.travel(datetime(2027, 1, 13, 10, tzinfo=UTC), tick=False) as traveller:
        yield Clock(traveller)


@pytest.fixture
def owner(db):
    return Client.of(add_person({"name": "owner", "operator": True}))


@pytest.fixture
def person(owner):
    """Makes a person, and gives their client."""
    return lambda name, **fields: Client.of(add_person({"name": name, **fields}))


@pytest.fixture
def agent(owner):
    """Makes an agent, and gives a client with its lasting key."""

    def make(name, command=None, preset=None, **fields):
        runner = {} if command or preset or "model" in fields else {"webhook_url": UNUSED_URL}
        data = {"name": name, "autonomy": True, **runner, **fields}
        return Client.of(add_agent(data, on_host={"command": command, "preset": preset}))

    return make


@pytest.fixture
def ada(person):
    return person("ada")


@pytest.fixture
def lead(agent):
    return agent("lead", builtin_tools=["task_collaboration"])


@pytest.fixture
def ops(agent):
    return agent("ops")


@pytest.fixture
def room(owner, ada, lead, ops):
    """The id of a conversation of the owner, ada, ops, and its lead."""
    data = {"name": "room", "members": ["ada", "ops"], "lead": "lead"}
    return create_conversation(Caller(Person.objects.owner()), data).id


@pytest.fixture
def working(owner, ada, room):
    """The client of the room's lead while it answers ada. It may set every kind of wake-up."""
    owner.patch("agents/lead", {"builtin_tools": ["task_collaboration", "scheduler"]})
    ada.say(room, "Stand by")
    return inside(*start())


@pytest.fixture
def bot(owner, settings, tmp_path):
    """A product's backend, whose agent pulls."""
    settings.WAKEFUL_HOME = tmp_path / "home"
    settings.WAKEFUL_HOME.mkdir(exist_ok=True)
    groups = ["task_collaboration", "scheduler"]
    fields = {"name": "bot", "pull": True, "autonomy": True, "builtin_tools": groups}
    return Product.of(add_agent(fields))


@pytest.fixture
def manual(settings):
    settings.WAKEFUL_PERMISSION_MODE = "manual"


@pytest.fixture
def as_(client):
    def sign_in(person):
        client.force_login(person.principal)
        return client

    return sign_in


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def dispatcher(transactional_db, settings):
    """A real one, in this process."""
    settings.WAKEFUL_DRAIN_SECONDS = 0
    dispatcher = Dispatcher()
    dispatcher.start()
    yield dispatcher
    dispatcher.stop()


@pytest.fixture
def by_hand(db):
    """A real dispatcher, which steps only when the test says so."""
    with closing(ByHand()) as dispatcher:
        yield dispatcher


@pytest.fixture
def site(transactional_db, tmp_path):
    """Starts real processes on the test's own database."""
    with Site.on_test_database(tmp_path) as site:
        yield site


@pytest.fixture
def empty_site(tmp_path):
    """Starts real processes with SQLite, and no home yet."""
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    """A home with its tables and nothing else, to be copied, since migrating takes seconds."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with (shared / "migrated.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (migrated := Site(shared / "migrated")).home.exists():
            migrated.run("migrate", "--skip-checks")
    return migrated.home


@pytest.fixture
def new_site(empty_site, request):
    """The same, with the tables made already."""
    shutil.copytree(request.getfixturevalue("migrated_home"), empty_site.home)
    return empty_site


@pytest.fixture
def wakeful(db, capsys):
    """Runs a command in this process, and gives what it printed."""

    def run(name, *arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            run_on_the_host(name, *arguments)
        assert exit.value.code == status
        return capsys.readouterr().out

    return run


@pytest.fixture
def cheap(db):
    """Aliases for a schedule to name."""
    for name in ("cheap", "other"):
        add_alias({"name": name, "endpoint": UNUSED_URL, "model": name})


@pytest.fixture
def alias(db, receiver):
    """The workspace's default model, played by the receiver."""
    prices = {"input_price": 2, "output_price": 10}
    return add_alias({"name": "default", "endpoint": receiver.url, "model": "big", **prices})
