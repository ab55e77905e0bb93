"""The page's server, over HTTP on loopback."""

import socket
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from tareweight.cli.main import app
from tareweight.web import server
from tests.support.reviewing import (
    ReviewClient,
    freeze_day,
    load_labeled_items,
    make_answer_rows,
    make_pair_rows,
    serve_review,
)

TOKEN = "a-token-of-enough-length"


@pytest.fixture
def client():
    with serve_review(
        make_answer_rows(40, verdict="fail", reason="JUDGE-SAID", system="SYSTEM-NAME")
    ) as port:
        yield ReviewClient(port).apply_action("open")


def test_verdict_is_sent_only_after_the_grade(client):
    for secret in ("JUDGE-SAID", "SYSTEM-NAME", "judge: fail"):
        assert secret not in client.page + client.send_request("GET", "/").text
    assert "JUDGE-SAID" not in client.apply_action("skip").page
    assert "✗ judge: fail JUDGE-SAID" in client.apply_action("grade", choice="pass").text


def test_undo_reverts_grades_and_skips_in_order(client):
    first = client.ticket
    second = client.apply_action("grade", choice="pass", note="a note").ticket
    client.apply_action("skip")
    assert client.apply_action("undo").ticket == second
    assert client.apply_action("undo").ticket == first
    assert 'value="a note"' in client.page
    assert load_labeled_items() == []
    assert client.post_action("undo").status == 400


def test_repeated_grade_saves_one_label(client):
    assert [client.post_action("grade", choice="pass").status for _ in range(2)] == [200, 200]
    assert len(load_labeled_items()) == 1


@pytest.mark.parametrize("name", ["second", "first"])
def test_undo_reverts_only_the_clients_own_grade(client, name):
    other = ReviewClient(client.port, name, client_id="other").apply_action("open")
    own_ticket, other_item_id = client.ticket, other.item_id
    assert own_ticket != other.ticket
    client.apply_action("grade", choice="pass")
    other.apply_action("grade", choice="fail")
    assert client.apply_action("undo").ticket == own_ticket
    assert [item.id for _, item in load_labeled_items()] == [other_item_id]


def test_leased_item_can_be_taken_over(client):
    other = ReviewClient(client.port, "second").apply_action("open")
    assert len(other.grade_all()) == 14
    assert "being graded by first" in other.text
    assert other.apply_action("more").ticket == client.ticket
    other.apply_action("grade", choice="fail")
    client.apply_action("grade", choice="pass")
    assert len(load_labeled_items()) == 16
    client.apply_action("undo")
    assert {label.rater for label, _ in load_labeled_items()} == {"second"}


def test_lease_expires(client):
    with patch("tareweight.workflows.review.reviewer_session.LEASE_SECONDS", 0):
        assert ReviewClient(client.port, "second").apply_action("open").ticket == client.ticket


def test_grade_after_midnight_is_saved_and_skipped_item_is_not_redrawn():
    with freeze_day(0), serve_review(make_answer_rows(20)) as port:
        client = ReviewClient(port).apply_action("open")
        skipped = client.item_id
        graded = client.apply_action("skip").item_id
        with freeze_day(1):
            graded_ids = client.apply_action("grade", choice="fail").grade_all()
    assert len(graded_ids) == 15
    assert {skipped, graded}.isdisjoint(graded_ids)
    assert len(load_labeled_items()) == 16


def test_pairs_are_presented_blind_and_labeled_by_original_side():
    with serve_review(make_pair_rows(20, winner="b"), size=20) as port:
        client, positions = ReviewClient(port).apply_action("open"), []

        def choose_better_answer(client):
            assert "-system" not in client.page
            positions.append("1" if "Answer 1 better" in client.text else "2")
            return positions[-1]

        client.grade_all(choose_better_answer)
    assert set(positions) == {"1", "2"}
    assert "the judge differs on 0 of 20" in client.text
    assert {label.value for label, _ in load_labeled_items()} == {1.0}


@pytest.mark.parametrize(
    "fields",
    [
        {"choice": "7"},
        {"ticket": "x"},
        {"ticket": "daily-" + "0" * 16},
        {"rater": " "},
        {"note": "x" * 5001},
        {"mode": 1},
    ],
)
def test_invalid_action_is_rejected(client, fields):
    assert client.post_action("grade", **{"choice": "pass", **fields}).status == 400
    assert load_labeled_items() == []


def test_foreign_host_and_origin_are_rejected(client):
    own_host = f"127.0.0.1:{client.port}"
    for headers, status in [
        ({"Host": f"other.example:{client.port}"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content_Type": "text/plain"}, 415),
    ]:
        assert client.post_action("grade", headers, choice="pass").status == status
    assert client.post_action("grade", choice="pass", note="x" * 70_000).status == 413
    assert load_labeled_items() == []
    assert client.send_request("GET", "/report", Host="other.example").status == 403
    assert client.post_action("open", {"Origin": f"http://{own_host}"}).status == 200
    assert client.send_request("GET", "/", Host="localhost:9000").status == 200


def test_every_route_has_a_strict_content_security_policy(client):
    for path in ("/", "/report", "/review.js", "/site.css"):
        response = client.send_request("GET", path)
        policy = response.getheader("Content-Security-Policy")
        assert response.status == 200
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert ("unsafe-inline" in policy) == (path == "/report")


def test_token_is_required_on_every_route(monkeypatch):
    monkeypatch.setenv(server.TOKEN_VARIABLE, TOKEN)
    with serve_review(make_answer_rows(3)) as port:
        client = ReviewClient(port)
        for path in ("/", "/report", "/review.js", "/?token=", "/?token=%C3%A9", f"/?token={TOKEN}x"):
            assert client.send_request("GET", path).status == 403
        assert client.post_action("open").status == 403
        cookie = client.send_request("GET", f"/?token={TOKEN}").getheader("Set-Cookie")
        assert "HttpOnly" in cookie
        authorized_headers = {"Cookie": cookie.partition(";")[0], "Host": "team.example"}
        assert client.post_action("open", authorized_headers).status == 200
        assert (
            client.post_action("open", authorized_headers | {"Origin": "http://other.example"}).status == 403
        )


def test_non_loopback_address_gets_a_token():
    with patch.object(server, "_create_listener") as create_listener:
        for address, requires_token in (("0.0.0.0", True), ("192.0.2.1", True), ("::", True), ("::1", False)):
            create_listener.return_value.__enter__.return_value.getsockname.return_value = (address, 8765)
            with server.bind_server(address, 8765) as binding:
                assert ("?token=" in binding.url) == requires_token


def test_port_in_use_is_reported_or_skipped(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = occupied_socket.getsockname()[1]
        result = CliRunner().invoke(app, ["review", "--port", str(port)])
        assert result.exit_code == 2
        assert f"Port {port} is in use" in result.stderr
        monkeypatch.setattr(server, "DEFAULT_PORTS", [port, 0])
        with server.bind_server("127.0.0.1", None) as binding:
            assert binding.port != port
