import json
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.core.errors import InputError
from tests.support.checking import get_outcome, get_outcomes, get_reason

SCHEMA = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"type": "integer"}, "on": {"format": "date"}},
}


def test_json_syntax_is_strict():
    assert get_outcomes("json", "[1, NaN]", '{"t": -Infinity}', '{"t": "NaN"}') == ["fail", "fail", "pass"]
    invalid_documents = [
        "",
        "{'a': 1}",
        "[1,]",
        "{} {}",
        '{"a": 01}',
        '"a\nb"',
        '"\\x"',
        "[1] // one",
        '"\ud800"',
    ]
    assert set(get_outcomes("json", *invalid_documents)) == {"fail"}
    assert set(get_outcomes("json", " null\n", "1e999", "9" * 5000, '"é"')) == {"pass"}


@given(st.lists(st.sampled_from([*'[]{},:"\\ \n-.e01a', "true", "null", '"k"', "\\u00e9"]), max_size=8))
def test_outcome_matches_the_standard_library_parser(tokens):
    text = "".join(tokens)
    try:
        json.loads(text)
    except ValueError:
        assert get_outcome("json", text) == "fail"
    else:
        assert get_outcome("json", text) == "pass"


@pytest.mark.parametrize("check", ["json", {"json": {"schema": {"items": {"$ref": "#"}}}}])
def test_nesting_beyond_max_depth_is_unscored(check):
    answers = [
        "[" * 200 + "]" * 200,
        "[" * 99_999 + "]" * 99_999,
        "[" * 99_999,
        json.dumps(["[" * 500, *[[]] * 500]),
    ]
    assert get_outcomes(check, *answers) == ["pass", "unscored", "fail", "pass"]


@pytest.mark.parametrize(
    ("answer", "whole", "anywhere"),
    [
        ('```json\n{"a": 1}\n```', "pass", "pass"),
        ('\n```JSON\r\n{"a": 1}\r\n```\n', "pass", "pass"),
        ("~~~\n[1]\n~~~", "pass", "pass"),
        ('```json{"a": 1}```', "pass", "pass"),
        ("```true```", "pass", "pass"),
        ('```json\n{"a": "use ```sh\\nls\\n``` here"}\n```', "pass", "pass"),
        ('Here:\n```json\n{"a": 1}\n```\nDone.', "fail", "pass"),
        ("```sh\ncurl\n```\n```json\n[]\n```", "fail", "pass"),
        ("```json\n[]\n```\n```json\n[\n```", "fail", "fail"),
        ('```json\n{"a": 1', "fail", "fail"),
        ("```json\n```", "fail", "fail"),
        ("```python\n[1]\n```", "fail", "fail"),
    ],
)
def test_fence_mode_selects_the_validated_text(answer, whole, anywhere):
    assert get_outcome("json", answer) == whole
    assert get_outcome({"json": {"fences": "anywhere"}}, answer) == anywhere
    assert get_outcome({"json": {"fences": "never"}}, answer) == "fail"


def test_schema_is_read_from_a_file_or_inline():
    Path("s.json").write_text(json.dumps(SCHEMA), encoding="utf-8-sig")
    answers = ('{"id": 1}', '{"id": "1"}', "{}", '{"id": 1, "on": "soon"}', '{"id": 1e999}')
    for check in ({"json": "s.json"}, {"json": {"schema": "s.json"}}, {"json": {"schema": SCHEMA}}):
        assert get_outcomes(check, *answers) == ["pass", "fail", "fail", "fail", "unscored"]
    assert get_reason(check, '{"id": "1"}') == 'does not fit the schema at $.id: "1" is not of type "integer"'


def test_backtracking_schema_pattern_is_unscored():
    assert (
        get_outcome({"json": {"schema": {"pattern": r"^(a|aa)+\1$"}}}, json.dumps("a" * 80 + "b"))
        == "unscored"
    )


def test_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(InputError, match="never fetched"):
            get_outcome(
                {"json": {"schema": {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/s.json"}}}, "1"
            )
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        ("{", "is not JSON"),
        ("[]", "must be a JSON object"),
        ('{"type": "text"}', "not valid"),
        ('{"$ref": "#/$defs/missing"}', "not valid"),
        ('{"$ref": "missing.json"}', "cannot read"),
    ],
)
def test_invalid_schema_raises_input_error(content, message):
    if content:
        Path("s.json").write_text(content)
    with pytest.raises(InputError, match=f"checks: json: .*{message}"):
        get_outcome({"json": {"schema": "s.json"}}, "1")


@pytest.mark.parametrize("reference", ["parts/address.json", "https://example.invalid/other/city"])
def test_schema_with_a_remote_id_refers_to_local_files(tmp_path, reference):
    files = {
        "order.json": {"$id": "https://example.invalid/schemas/order.json", "$ref": reference},
        "parts/address.json": {"$ref": "../city.json"},
        "city.json": {"$id": "https://example.invalid/other/city", "required": ["city"]},
    }
    (tmp_path / "parts").mkdir()
    for name, schema in files.items():
        (tmp_path / name).write_text(json.dumps(schema))
    assert get_outcomes({"json": "order.json"}, '{"city": "Oslo"}', "{}") == ["pass", "fail"]
