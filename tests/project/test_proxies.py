"""Every kind of outgoing call, through Debian's tinyproxy and microsocks on loopback."""

import asyncio
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from urllib.request import Request

import pytest

from tests.support.chats.slack import Slack
from tests.support.clients import eventually
from tests.support.models import says
from tests.support.sites import free_port
from tests.support.webhooks import Receiver
from wakeful.bridges.http import request
from wakeful.bridges.matrix.client import client_for
from wakeful.bridges.setup import ask
from wakeful.bridges.slack.connection import Socket
from wakeful.bridges.slack.service import identify
from wakeful.errors import Refusal
from wakeful.host import proxy_for
from wakeful.notifications.channels import deliver
from wakeful.runners.completions import Endpoint
from wakeful.runners.connections import tls_context
from wakeful.runners.probes import Probe
from wakeful.terminal import server
from wakeful.upkeep import doctor

ITS_SIDE = "127.0.0.9"
"""The address that the proxies call from, which tells their calls from direct ones."""


@pytest.fixture
def variables(monkeypatch):
    def set_(**values):
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name.upper(), raising=False)
            monkeypatch.setenv(name, values.get(name, ""))
        proxy_for.cache_clear()

    yield set_
    proxy_for.cache_clear(), tls_context.cache_clear()


@pytest.fixture(params=["http", "socks5", "socks5h"])
def proxy(request, tmp_path):
    port, config = free_port(), tmp_path / "tinyproxy.conf"
    config.write_text(f"Port {port}\nListen 127.0.0.1\nBind {ITS_SIDE}\nBasicAuth me secret\n")
    command = ["tinyproxy", "-d", "-c", config]
    if request.param != "http":
        command = f"microsocks -i 127.0.0.1 -p {port} -b {ITS_SIDE} -u me -P secret".split()
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command) as process:
        eventually(is_listening)
        yield f"{request.param}://me:secret@127.0.0.1:{port}"
        process.kill()


def callers_of(receiver):
    callers = set()
    receiver.verify_request = lambda _, address: callers.add(address[0]) or True
    return callers


@pytest.mark.parametrize("is_exempt", [False, True])
def test_every_kind_of_call(
    proxy, is_exempt, variables, receiver, dispatcher, owner, agent, tmp_path, monkeypatch
):
    variables(all_proxy=proxy, no_proxy="example.org, 127.0.0.1" if is_exempt else "example.org")
    callers, url = callers_of(receiver), receiver.url

    async def matrix():
        async with client_for(url.rstrip("/")) as client, await client.send("GET", "/") as answer:
            return answer.status

    agent("hook", webhook_url=url), owner.say("hook", "Hello")
    eventually(lambda: "Done" in owner.texts("hook"))
    assert asyncio.run(Probe((), url, tmp_path, 10).ask())[0]
    assert ask(request("Telegram", "POST", url)).status == asyncio.run(matrix()) == 200
    assert deliver(url.replace("http", "json"), "Title", "Text", "", "info")
    assert server._opener(proxy_for(url)).open(Request(url)).status == 200
    receiver.answers = [says('Sure: {"a": 1}')]
    assert Endpoint(url, "m").ask("Task", "Question", {"a": {}}) == {"a": 1}
    assert callers == {"127.0.0.1" if is_exempt else ITS_SIDE}
    assert list(doctor.proxies()) == []


def test_slacks_socket_and_tls(proxy, variables, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    variables(https_proxy=proxy, http_proxy=proxy)
    listener = context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
    with Receiver(listener) as secure:
        callers, url = callers_of(secure), secure.url.replace("http", "https")
        with pytest.raises(Refusal, match="can't be reached"):
            ask(request("Telegram", "POST", url))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate)), tls_context.cache_clear()
        assert (ask(request("Telegram", "POST", url)).status, callers) == (200, {ITS_SIDE})

    async def open_socket(chat):
        socket_mode = Socket(await identify(chat.url, chat.tokens.split()))
        reading = asyncio.create_task(socket_mode.read())
        await asyncio.wait_for(socket_mode.is_open.wait(), 10)
        reading.cancel()

    with Slack([], context) as chat:
        ask(open_socket(chat))
        assert chat.socket_mode.callers == {ITS_SIDE}


@pytest.mark.parametrize("scheme", ["http", "socks5", "gopher"])
def test_proxy_that_is_of_no_use_is_named(variables, receiver, scheme):
    variables(all_proxy=f"{scheme}://me:secret@127.0.0.1:{free_port()}")
    (complaint,) = doctor.proxies()
    with pytest.raises(Refusal, match="can't be reached"):
        ask(request("Telegram", "POST", receiver.url))
    assert ("The proxy" in complaint, "secret" in complaint, receiver.calls) == (True, False, [])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a.example/", "http://proxy:3128"),
        ("wss://a.example/", "http://proxy:3128"),
        ("http://a.example/", "socks5://all:1080"),
        ("https://me:secret@in.corp.example/", None),
        ("https://10.1.2.3/", None),
        ("https://b.example:8443/", None),
    ],
)
def test_variables_are_read_as_curl_reads_them(variables, url, expected):
    exempt = ".corp.example, 10.0.0.0/8,b.example:8443"
    variables(https_proxy="proxy:3128", all_proxy="socks5h://all:1080", no_proxy=exempt)
    assert proxy_for(url) == expected
