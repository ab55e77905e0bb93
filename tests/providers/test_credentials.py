"""Headers, cloud credentials and their redaction. Every credential is fake, and every server on loopback."""

import itertools
import re
import time
from base64 import b64encode, urlsafe_b64encode
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError
from tareweight.providers.redaction import SecretRedactor
from tests.support.judging import (
    ROUTES,
    extract_answer_number,
    get_pass_flags,
    judge_requests,
    make_answer_requests,
    make_routed_judge,
    make_server_judge,
)
from tests.support.server import make_api_error

KEY = "fake-key-CANARY-41"
ENTRA_TOKEN = "eyJhbGciOiJub25lIn0.eyJDQU5BUlkiOjF9.c2ln"


def echo_header(server, name):
    """Make the server repeat a request header, in an error for request 0 and in a reply for the others."""

    def respond(prompt):
        value = next(request for request in server.requests if request.prompt == prompt).headers[name]
        return f"Got {value}.\nPASS" if extract_answer_number(prompt) else make_api_error(400, f"Got {value}")

    server.judge = respond


def assert_not_leaked(secret, judgements):
    assert all("[key]" in judgement.reason for judgement in judgements)
    assert secret not in str(judgements)
    assert not any(secret.encode() in file.read_bytes() for file in Path().iterdir() if file.is_file())


def set_variables(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("user_info", ["user:CANARY-pass%21", "u:pw1", "CANARY-token-only"])
def test_echoed_basic_authorization_is_redacted(server, user_info):
    echo_header(server, "authorization")
    judge = Judge("openai/judge", base_url=server.url.replace("//", f"//{user_info}@"))
    judgements = judge_requests(judge, make_answer_requests(2))
    assert_not_leaked(server.requests[0].headers["authorization"].removeprefix("Basic "), judgements)


@given(
    st.text("abcXYZ019~?>-", min_size=12),
    st.binary(max_size=5),
    st.sampled_from([b64encode, urlsafe_b64encode]),
)
def test_secret_is_redacted_at_any_base64_alignment(secret, prefix, encode):
    redactor = SecretRedactor(Judge("openai/judge", headers={"x-token": secret}))
    assert len(redactor.redact_secrets(encode(prefix + secret.encode()).decode()).replace("[key]", "")) <= 16


def test_short_password_is_redacted_in_errors_but_not_in_verdicts():
    redactor = SecretRedactor(Judge("openai/judge", base_url="http://user:pass@localhost/v1"))
    assert redactor.redact_error_message("Wrong password: pass") == "Wrong password: [key]"
    assert redactor.redact_secrets("pass") == "pass"


@pytest.mark.parametrize("route", ROUTES, ids="-".join)
def test_headers_are_expanded_sent_and_never_stored(server, monkeypatch, route):
    monkeypatch.setenv("GATEWAY", "CANARY-gateway")
    echo_header(server, "x-gateway")
    judge = make_routed_judge(
        server, monkeypatch, route, headers={"X-Team": "search", "X-Gateway": "v1 ${GATEWAY}"}
    )
    assert_not_leaked("CANARY", judge_requests(judge, make_answer_requests(3)))
    sent = {(request.headers["x-team"], request.headers["x-gateway"]) for request in server.requests}
    assert sent == {("search", "v1 CANARY-gateway")}


@pytest.mark.parametrize(
    ("value", "message"), [("${NO_SUCH}", "NO_SUCH}, which is not set"), ("CANARY\r\nx: y", "on one line")]
)
def test_invalid_header_is_rejected_before_any_call(server, value, message):
    with pytest.raises(InputError, match=message) as error_info:
        judge_requests(make_server_judge(server, headers={"x-token": value}), make_answer_requests(1))
    assert "CANARY" not in str(error_info.value)
    assert not server.requests


@pytest.mark.parametrize(
    ("suffix", "expected_path"),
    [
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/openai/", "/openai/deployments/judge/chat/completions"),
        (
            "/openai/deployments/judge/chat/completions?api-version=1",
            "/openai/deployments/judge/chat/completions",
        ),
    ],
)
@pytest.mark.parametrize("transport", ["sdk", "direct"])
def test_azure_endpoint_may_include_a_path(server, monkeypatch, transport, suffix, expected_path):
    judge = make_routed_judge(server, monkeypatch, ("azure", transport), key=KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.origin + suffix)
    if judge.base_url:
        judge = Judge(judge.model, base_url=server.origin + suffix, api_key_env=judge.api_key_env)
    assert get_pass_flags(judge_requests(judge, make_answer_requests(2))) == [False, True]
    assert server.requests[0].path.partition("?")[0] == expected_path
    assert server.requests[0].headers["api-key"] == KEY


@pytest.mark.parametrize("transport", ["sdk", "direct"])
def test_entra_token_in_api_key_env_is_sent_as_a_bearer_token(server, monkeypatch, transport):
    set_variables(monkeypatch, AZURE_OPENAI_ENDPOINT=server.origin, SERVER_KEY=ENTRA_TOKEN)
    base_url = server.origin if transport == "direct" else None
    judge_requests(Judge("azure/judge", base_url=base_url, api_key_env="SERVER_KEY"), make_answer_requests(1))
    assert server.requests[0].headers["authorization"] == f"Bearer {ENTRA_TOKEN}"
    assert "api-key" not in server.requests[0].headers


@pytest.mark.parametrize(("lifetime_seconds", "expected_token_count"), [(3600, 1), (5, 3)])
@pytest.mark.parametrize("route", ["azure", "azure v1", "azure direct", "foundry"])
def test_entra_token_is_refreshed_before_it_expires(
    server, monkeypatch, route, lifetime_seconds, expected_token_count
):
    from azure import identity
    from azure.core.credentials import AccessToken

    token_numbers = itertools.count()

    class FakeCredential:
        def get_token(self, *scopes, **_):
            return AccessToken(f"CANARY-{next(token_numbers)}", int(time.time()) + lifetime_seconds)

    monkeypatch.setattr(identity, "DefaultAzureCredential", FakeCredential)
    endpoint = f"{server.origin}/openai/v1" if route == "azure v1" else server.origin
    set_variables(monkeypatch, AZURE_OPENAI_ENDPOINT=endpoint, ANTHROPIC_FOUNDRY_BASE_URL=server.origin)
    echo_header(server, "authorization")
    base_url = server.origin if route == "azure direct" else None
    judge = Judge(f"{route.split()[0]}/judge", base_url=base_url, entra=True, concurrency=1)
    assert_not_leaked("CANARY", judge_requests(judge, make_answer_requests(3)))
    assert len({request.headers["authorization"] for request in server.requests}) == expected_token_count


def test_foundry_sends_its_own_key(server, monkeypatch):
    set_variables(monkeypatch, ANTHROPIC_FOUNDRY_BASE_URL=server.origin, ANTHROPIC_API_KEY="other-provider")
    with pytest.raises(InputError, match="ANTHROPIC_FOUNDRY_API_KEY, or set `entra: true`"):
        judge_requests(Judge("foundry/judge"), make_answer_requests(1))
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_API_KEY", KEY)
    assert get_pass_flags(judge_requests(Judge("foundry/judge"), make_answer_requests(2))) == [False, True]
    assert server.requests[1].headers["x-api-key"] == KEY
    assert "other-provider" not in str(server.requests)


def test_vertex_puts_the_model_in_the_url(server, monkeypatch):
    set_variables(monkeypatch, ANTHROPIC_VERTEX_BASE_URL=server.url, CLOUD_ML_REGION="global", ACCESS=KEY)
    judge = Judge("vertex/claude-haiku-4-5@20251001", api_key_env="ACCESS")
    with pytest.raises(InputError, match="ANTHROPIC_VERTEX_PROJECT_ID"):
        judge_requests(judge, make_answer_requests(1))
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "oak")
    judgements = judge_requests(judge, make_answer_requests(2))
    assert get_pass_flags(judgements) == [False, True]
    assert judgements[0].cost > 0
    request = server.requests[1]
    assert (
        request.path
        == f"/v1/projects/oak/locations/global/publishers/anthropic/models/{judge.name}:rawPredict"
    )
    assert request.body.keys() == {"anthropic_version", "messages", "max_tokens"}
    assert request.headers["authorization"] == f"Bearer {KEY}"


def test_bedrock_signature_is_valid_for_the_request_as_received(server, monkeypatch):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    set_variables(
        monkeypatch,
        ANTHROPIC_BEDROCK_BASE_URL=server.origin,
        AWS_REGION="us-east-1",
        AWS_ACCESS_KEY_ID="FAKEID",
        AWS_SECRET_ACCESS_KEY=KEY,
        AWS_EC2_METADATA_DISABLED="true",
    )
    judge = Judge("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", headers={"x-team": "oak"})
    judgements = judge_requests(judge, make_answer_requests(2))
    assert get_pass_flags(judgements) == [False, True]
    assert judgements[0].cost > 0
    signer = SigV4Auth(Credentials("FAKEID", KEY), "bedrock", "us-east-1")
    for received in server.requests:
        assert received.path == f"/model/{judge.name}/invoke"
        signed = re.search(r"SignedHeaders=(\S+), Signature=(\w+)", received.headers["authorization"])
        headers = {name: received.headers[name] for name in signed[1].split(";")}
        request = AWSRequest("POST", server.origin + received.path, headers, received.raw_body)
        request.context["timestamp"] = headers["x-amz-date"]
        string_to_sign = signer.string_to_sign(request, signer.canonical_request(request))
        assert signer.signature(string_to_sign, request) == signed[2]


def test_cloud_prefix_behind_base_url_is_part_of_the_model_name(server):
    judge_requests(Judge("bedrock/some-model", base_url=server.url), make_answer_requests(1))
    assert server.requests[0].body["model"] == "bedrock/some-model"
