"""These tests can connect only to their own loopback servers, even if the SSRF filter is broken."""

import asyncio
import socket
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from tareweight.checks import ssrf_filter, url_fetcher
from tareweight.checks.suite import CheckSuite
from tareweight.checks.urls import extract_urls
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tests.support.checking import get_outcome, get_outcomes, get_reason, make_batch


class StubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        kind, _, rest = self.path[1:].partition("/")
        if kind == "slow":
            self.server.in_flight.append(1)
            self.server.max_in_flight = max(self.server.max_in_flight, len(self.server.in_flight))
            time.sleep(float(rest.partition("?")[0]))
            self.server.in_flight.pop()
        self.send_response(int(kind) if kind.isdigit() else 302 if kind in ("to", "loop") else 200)
        self.send_header("Location", unquote(rest) if kind == "to" else "/loop")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def network(monkeypatch):
    """A stub resolver, and sockets that connect to the test's own ports only."""
    network = SimpleNamespace(
        names={"site.test": ["127.0.0.1"]},
        lookups=[],
        ports=set(),
        blocked_connections=[],
        lookup_errno=socket.EAI_NONAME,
    )
    connect = socket.socket.connect

    def resolve(host, *_, **__):
        network.lookups.append(host)
        if host not in network.names:
            raise socket.gaierror(network.lookup_errno, "not found")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in network.names[host]]

    def connect_to_test_server(self, address):
        if address[0] != "127.0.0.1" or address[1] not in network.ports:
            network.blocked_connections.append(address)
            raise OSError("not one of the test's servers")
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect_to_test_server)
    monkeypatch.setattr(url_fetcher, "REQUEST_INTERVAL_SECONDS", 0.001)
    monkeypatch.setattr(url_fetcher, "BACKOFF_SECONDS", 0.01)
    yield network
    assert network.blocked_connections == []


@pytest.fixture
def start_server(network):
    def start_stub_server():
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), StubHandler))
        server.requested_paths, server.in_flight, server.max_in_flight = [], [], 0
        server.handle_error = lambda *_: None  # a client that timed out has disconnected
        server.url = f"http://site.test:{server.server_port}"
        network.ports.add(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start_stub_server


ALLOWLISTED_CHECK = {"urls": {"allow": ["site.test"]}}


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (
            "See https://a.test/x. Or (https://a.test/y), or <https://a.test/x>!",
            ["https://a.test/x", "https://a.test/y"],
        ),
        ("[a](https://a.test/A_(b)) **https://a.test/c**", ["https://a.test/A_(b)", "https://a.test/c"]),
        ("[https://a.test/](https://a.test/)", ["https://a.test/"]),
        ('{"a":"https:\\/\\/a.test\\/x\\nNext"}', ["https://a.test/x"]),
        ("['https://a.test/x','https://a.test/y']", ["https://a.test/x", "https://a.test/y"]),
        ("见https://a.test/x。然后 www.a.test,", ["https://a.test/x", "https://www.a.test"]),
        ("https://a.test/x[1][2]. https://a.test/?a[0]=1", ["https://a.test/x", "https://a.test/?a[0]=1"]),
        ("Use https:// or https://a.test/{id} or https://... or me@www.a.test", []),
    ],
)
def test_extract_urls_strips_surrounding_punctuation(text, urls):
    assert extract_urls(text) == urls


def test_http_status_determines_the_outcome(start_server):
    url = start_server().url
    paths = ["200", "to//200", "404", "500", "to//404", "loop", "to/file:///x", "429", "200?after"]
    expected = ["pass", "pass", "fail", "fail", "fail", "fail", "fail", "unscored", "pass"]
    assert get_outcomes(ALLOWLISTED_CHECK, *[f"{url}/{path}" for path in paths]) == expected
    assert get_outcomes(ALLOWLISTED_CHECK, "No link.", f"{url}/429 {url}/404", "http://site.test:99999/") == [
        "pass",
        "fail",
        "fail",
    ]
    assert get_reason(ALLOWLISTED_CHECK, f"{url}/200 and {url}/404") == f"{url}/404 returns HTTP 404"


def test_each_url_is_requested_once_per_run(start_server, network):
    server = start_server()
    batch = make_batch(f"{server.url}/200#a", f"{server.url}/200#b", f"{server.url}/to//200")
    assert len(list(CheckSuite(Config(checks=[ALLOWLISTED_CHECK])).score_batches([batch, batch]))) == 2
    assert sorted(server.requested_paths) == ["/200", "/to//200"]


def test_concurrency_per_host_is_two(start_server):
    server = start_server()
    assert set(get_outcomes(ALLOWLISTED_CHECK, *[f"{server.url}/slow/0.1?{n}" for n in range(6)])) == {"pass"}
    assert server.max_in_flight == 2


def test_rate_limiting_host_is_skipped(start_server):
    server = start_server()
    assert set(get_outcomes(ALLOWLISTED_CHECK, *[f"{server.url}/429/{n}" for n in range(40)])) == {"unscored"}
    assert len(server.requested_paths) <= url_fetcher.MAX_CONSECUTIVE_FAILURES + 1


def test_timeout_is_unscored(start_server):
    assert (
        get_outcome({"urls": {"allow": "site.test", "timeout": 0.05}}, f"{start_server().url}/slow/0.5")
        == "unscored"
    )


def test_refused_connection_fails(network):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        network.ports.add(port := closed.getsockname()[1])
        assert get_outcome(ALLOWLISTED_CHECK, f"http://site.test:{port}/") == "fail"


def test_unknown_host_fails_only_when_online(start_server, network, monkeypatch):
    assert get_outcome("urls", "https://unknown.test/") == "unscored"
    monkeypatch.setattr(ssrf_filter, "is_public", lambda address: True)
    answers = ("https://unknown.test/", start_server().url)
    assert get_outcomes("urls", *answers) == ["fail", "pass"]
    network.lookup_errno = socket.EAI_AGAIN
    assert get_outcomes("urls", *answers) == ["unscored", "pass"]


@pytest.mark.parametrize(
    "host",
    [
        "site.test",
        "127.0.0.1",
        "127.1",
        "2130706433",
        "0x7f.0.0.1",
        "0177.0.0.1",
        "[::ffff:127.0.0.1]",
        "a.test@127.0.0.1",
        "１２７.0.0.1",
    ],
)
def test_loopback_is_blocked_in_every_notation(start_server, host):
    server = start_server()
    assert "not a public address" in get_reason("urls", f"http://{host}:{server.server_port}/")
    assert server.requested_paths == []


def test_redirect_cannot_leave_the_allowlisted_host_and_port(start_server):
    allowlisted, other = start_server(), start_server()
    check = {"urls": {"allow": [f"SITE.test:{allowlisted.server_port}"]}}
    answers = [
        allowlisted.url,
        f"{allowlisted.url}/to/{other.url}",
        f"{allowlisted.url}/to/http://127.0.0.1:{other.server_port}",
    ]
    assert get_outcomes(check, *answers) == ["pass", "fail", "fail"]
    assert other.requested_paths == []


def test_only_the_validated_address_is_used(start_server, network, monkeypatch):
    monkeypatch.setattr(ssrf_filter, "is_public", lambda address: address == "127.0.0.1")
    server = start_server()
    network.names["mixed.test"] = ["127.0.0.1", "127.0.0.2"]
    assert get_outcomes("urls", server.url, server.url.replace("site", "mixed")) == ["pass", "fail"]
    assert sorted(network.lookups) == ["mixed.test", "site.test"]


def test_is_public_rejects_special_purpose_addresses():
    ipv4_addresses = "10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1"
    ipv6_addresses = (
        ":: ::1 fe80::1 fc00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"
    )
    assert not any(map(ssrf_filter.is_public, f"{ipv4_addresses} {ipv6_addresses}".split()))
    assert all(map(ssrf_filter.is_public, ["11.0.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"]))


def test_check_runs_inside_a_running_event_loop(start_server):
    async def check_in_coroutine():
        return get_outcome(ALLOWLISTED_CHECK, start_server().url)

    assert asyncio.run(check_in_coroutine()) == "pass"


def test_invalid_allow_entry_raises_input_error():
    with pytest.raises(InputError, match="host or host:port"):
        get_outcome({"urls": {"allow": ["site.test:http"]}}, "")
