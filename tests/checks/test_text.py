import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.checks.tokenization import count_words
from tareweight.core.errors import InputError
from tareweight.core.transcripts import Turn
from tests.support.checking import get_outcome, get_outcomes, get_reason, make_batch, score_batch


def test_regex_check_tests_presence_or_absence():
    assert get_outcomes({"regex": '"order_id"'}, '{"order_id": 1}', "order_id") == ["pass", "fail"]
    assert get_outcomes({"regex": r"#\d{4}\b"}, "see #1234.", "#12345") == ["pass", "fail"]
    assert get_outcomes({"regex": "^"}, "") == ["pass"]
    absence_check = {"regex": {"pattern": "sk-[a-z]+", "absent": True, "ignore_case": True}}
    assert get_outcome(absence_check, "no key") == "pass"
    assert get_reason(absence_check, "use SK-ABC") == "has 'SK-ABC', which matches sk-[a-z]+"


def test_backtracking_regex_leaves_only_that_answer_unscored():
    outcomes = get_outcomes({"regex": r"^(a|aa)+$"}, *["a" * 80 + "b"] * 50, "aaa", "b")
    assert outcomes == ["unscored"] * 50 + ["pass", "fail"]


def test_contains_check_supports_all_any_and_none():
    assert get_outcomes({"contains": ["30", "days"]}, "30 days", "30 Days") == ["pass", "fail"]
    assert get_outcomes({"contains": 30}, "30 days", "a month") == ["pass", "fail"]
    assert get_outcome({"contains": "STRASSE", "ignore_case": True}, "Straße") == "pass"
    assert get_outcome({"contains": "café"}, "cafe\u0301") == "pass"
    combined_check = {"contains": {"any": ["yes", "no"], "none": "maybe"}}
    assert get_outcomes(combined_check, "no", "hm", "yes, maybe") == ["pass", "fail", "fail"]
    assert get_outcomes("contains", "It is Paris.", "Rome", reference="Paris") == ["pass", "fail"]


def test_placeholders_are_filled_from_row_columns():
    check = {"contains": "order {order}."}
    assert get_outcomes(check, "Your order 17.", "Your order 18.", extra={"order": 17.0}) == ["pass", "fail"]
    assert get_outcome(check, "order {question}.", extra={"order": "{question}"}) == "pass"
    assert get_outcome(check, "order .", extra={"order": ""}) == "unscored"
    assert get_reason(check, "order") == "the row has no order"


def test_equals_check_ignores_outer_whitespace():
    assert get_outcomes("equals", " Paris\n", "paris", "Paris.", reference="Paris") == [
        "pass",
        "fail",
        "fail",
    ]
    assert get_outcome("equals", "Paris") == "unscored"
    assert get_outcomes({"equals": ["yes", 0]}, "yes", "0", "no") == ["pass", "pass", "fail"]
    assert get_outcomes({"equals": '{"a": 1}'}, '{"a": 1}') == ["pass"]


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("", 0),
        ("It's a well-known\nfact.", 4),
        ("η γάτα πίνει", 3),
        ("बिल्ली दूध पीती है", 4),
        ("고양이가 우유를 마신다", 3),
        ("小猫在窗边睡觉。", 7),
        ("我用 Python 3，很好", 6),
        ("ฉันชอบกินข้าว", 3),
    ],
)
def test_count_words_supports_any_script(text, expected_count):
    assert count_words(text) == expected_count


@given(st.text("ab 猫é\n", max_size=14), st.integers(0, 7))
def test_word_limits_are_inclusive(text, limit):
    assert (get_outcome({"max_words": limit}, text) == "pass") == (count_words(text) <= limit)
    assert (get_outcome({"min_words": limit}, text) == "pass") == (count_words(text) >= limit)


@pytest.mark.parametrize(
    "thinking",
    [
        "<think>it could be 13.</think>\n",
        " <THINKING>13</THINKING><think>13</think>",
        "it could be 13.\n</think>\n\n",
        "[THINK]13[/THINK]",
        "<|channel|>analysis<|message|>13<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
def test_thinking_is_not_the_answer(thinking):
    assert get_outcome({"contains": 13}, f"{thinking}Twelve.") == "fail"
    assert get_outcome({"contains": 13, "column": "answer"}, f"{thinking}Twelve.") == "pass"
    sql_check = {"sql": "CREATE TABLE t (a)"}
    for check, answer in [
        ({"max_words": 1}, "Twelve."),
        ({"equals": "Twelve."}, "Twelve."),
        (lambda answer: answer == "Twelve.", "Twelve."),
        ("json", "[12]"),
        (sql_check, "SELECT a FROM t"),
    ]:
        assert get_outcome(check, thinking + answer) == "pass"
    scores = score_batch(make_batch(f"{thinking}Twelve.", reference="Twelve."), similarity=["rouge", "bleu"])
    assert scores.similarity["rouge1"] == scores.similarity["bleu"] == 1


def test_mentioned_thinking_tag_is_part_of_the_answer():
    for answer in ("13 uses </think> tags", "13:\n<think>\nx\n</think>\nas shown"):
        assert get_outcome({"contains": 13}, answer) == "pass"


def test_check_for_leaked_thinking_sees_it():
    for check in ({"contains": {"none": "<think>"}}, {"regex": {"pattern": "</?think>", "absent": True}}):
        assert get_outcomes(check, "<think>a</think>b", "b") == ["fail", "pass"]


def test_any_of_several_references_counts():
    references = {"reference": "the shop opens at nine", "other_references": ("doors unlock early", " ")}
    answers = ("the shop opens at nine", "doors unlock early", "closed")
    for check in ("equals", "contains", lambda answer, reference: answer == reference):
        assert get_outcomes(check, *answers, **references) == ["pass", "pass", "fail"]
    assert get_outcomes({"contains": {"none": "{reference}"}}, *answers, **references) == [
        "fail",
        "fail",
        "pass",
    ]
    scores = score_batch(make_batch(*answers, **references), similarity=["bleu", "rouge"]).similarity
    assert scores["bleu"].tolist() == scores["rougeL"].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"contains": "second", "column": "context"}, "pass"),
        ({"regex": {"pattern": "^tool: 7$", "column": "messages"}}, "pass"),
        ({"json": {"column": "plan", "schema": {"required": ["steps"]}}}, "pass"),
        ({"sql": {"schema": "CREATE TABLE t (a)", "column": "query"}}, "fail"),
        ({"max_words": 2, "column": "query"}, "fail"),
        ({"equals": "x", "column": "no_such_column"}, "unscored"),
    ],
)
def test_text_check_reads_another_column(check, expected):
    extra = {"plan": {"steps": []}, "query": "SELECT b FROM t"}
    columns = {"context": ("first", "second"), "messages": (Turn("tool", "7"),), "extra": extra}
    assert get_outcome(check, None, **columns) == expected


@given(
    st.lists(
        st.sampled_from(["a", "-", r"\d", r"\.", "[a-c]", "[c-a]", "{2}", "+", "é"]), min_size=1, max_size=4
    ),
    st.text("abé1٣.-", max_size=6),
)
def test_pattern_without_backtracking_matches_like_any_other(parts, answer):
    def get_result(pattern):
        try:
            return get_outcome({"regex": pattern}, answer)
        except InputError:
            return "invalid"

    assert get_result("".join(parts)) == get_result(f"(?:{''.join(parts)})")
