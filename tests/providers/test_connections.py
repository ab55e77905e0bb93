"""Certificates, proxies and the credentials that an SDK puts on a request."""

import itertools
import shutil
import ssl
import subprocess
from functools import partial

import pytest
from yarl import URL

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError
from tareweight.providers import circuit_breaker
from tareweight.providers.proxies import find_proxy
from tests.support.judging import get_pass_flags, judge_requests, make_answer_requests, make_routed_judge
from tests.support.server import JudgeServer, make_api_error
from tests.support.shared import require_dependency

parametrize_transports = pytest.mark.parametrize(
    "route", [("openai", "sdk"), ("anthropic", "sdk"), ("openai", "direct")]
)


@pytest.fixture
def server():
    with JudgeServer() as server:
        yield server


@parametrize_transports
def test_untrusted_certificate_is_rejected(monkeypatch, route):
    require_dependency(shutil.which("openssl"), "openssl")
    monkeypatch.setattr(circuit_breaker, "MAX_UNREACHABLE_SECONDS", 0)
    options = "-newkey ed25519 -nodes -subj /CN=judge -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl req -x509 {options} -keyout key -out cert".split(), check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with JudgeServer(tls=context) as server:
        judge = make_routed_judge(server, monkeypatch, route)
        with pytest.raises(InputError, match="certificate is not trusted"):
            judge_requests(judge, make_answer_requests(1))
        monkeypatch.setenv("SSL_CERT_FILE", "no-such-file")
        with pytest.raises(InputError, match="cannot be read"):
            judge_requests(judge, make_answer_requests(1))
        assert not server.requests
        monkeypatch.setenv("SSL_CERT_FILE", "cert")
        assert get_pass_flags(judge_requests(judge, make_answer_requests(1))) == [True]


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_proxy_from_the_environment_is_used(server, monkeypatch, variable):
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv(variable, server.origin.removeprefix("http://"))
    judge = Judge("openai/judge", base_url="http://judge.invalid/v1")
    assert get_pass_flags(judge_requests(judge, make_answer_requests(1))) == [True]
    assert server.requests[0].headers["host"] == "judge.invalid"
    monkeypatch.setenv(variable, server.origin.replace("http", "socks5"))
    with pytest.raises(InputError, match="SOCKS"):
        judge_requests(judge, make_answer_requests(2))


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("10.0.0.0/8", "10.1.2.3:8000", True),
        ("10.0.0.0/8", "11.1.2.3", False),
        ("a.example, *.corp.example", "llm.CORP.example", True),
        ("*.corp.example", "notcorp.example", False),
        (".corp.example", "llm.corp.example", True),
        ("llm.example:443", "llm.example", True),
        ("llm.example:8000", "llm.example", False),
        ("fd00::/8", "[fd00::1]", True),
        ("a.example,*", "llm.example", True),
        ("", "127.0.0.2", True),
    ],
)
def test_no_proxy_takes_ranges_and_wildcards(monkeypatch, no_proxy, host, is_direct):
    monkeypatch.setenv("https_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (find_proxy(URL(f"https://{host}/v1")) is None) == is_direct


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic"])
def test_later_requests_reuse_the_sdk_headers(server, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: oak")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: oak")
    judge_requests(
        make_routed_judge(server, monkeypatch, (provider, "sdk"), concurrency=1), make_answer_requests(2)
    )
    first, second = server.requests
    assert (second.path, second.headers) == (first.path, first.headers)
    assert first.headers["x-team"] == "oak"
    assert first.prompt != second.prompt


def test_rotating_token_is_refreshed_after_401(server, monkeypatch):
    import anthropic

    token_numbers = itertools.count(1)

    def fetch_token(**_):
        return anthropic.AccessToken(token=f"token-{next(token_numbers)}", expires_at=None)

    judge = make_routed_judge(server, monkeypatch, ("anthropic", "sdk"), concurrency=1)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setattr(
        anthropic, "AsyncAnthropic", partial(anthropic.AsyncAnthropic, credentials=fetch_token)
    )
    server.fault = lambda request: len(server.requests) == 2 and make_api_error(401, "Expired.")
    assert get_pass_flags(judge_requests(judge, make_answer_requests(3))) == [True] * 3
    assert [request.headers["authorization"][-1] for request in server.requests] == ["1", "1", "2", "2"]


@pytest.mark.parametrize(
    "url_template", ["http://user:CANARY-pass%21@{}/v1", "http://{}/v1?api_key=CANARY-pass%21"]
)
def test_secret_in_base_url_is_redacted(server, url_template):
    server.fault = lambda request: make_api_error(401, "Neither CANARY-pass! nor CANARY-pass%21.")
    with pytest.raises(InputError, match=r"Neither \[key\] nor \[key\]") as error_info:
        judge_requests(
            Judge("openai/judge", base_url=url_template.format(server.origin.removeprefix("http://"))),
            make_answer_requests(1),
        )
    assert "CANARY" not in str(error_info.value)
