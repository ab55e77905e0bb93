import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.core.error_codes import ErrorCode
from tareweight.core.scales import CategoricalScale, NumericScale
from tareweight.core.verdicts import Grade
from tareweight.judges.parsing.parser import parse_response
from tests.support.replies import CASES, SCALES, check_parser_invariants, get_verdict, parse_as
from tests.support.shared import get_shared_path, read_shared_rows

CANONICAL_VERDICTS = [
    *(("pairwise", text, text.lower()) for text in ("1", "2", "TIE")),
    *(("rubric", text, text.lower()) for text in ("PASS", "FAIL")),
    *(("score", str(score), score) for score in range(1, 11)),
]
ORDERED_LABELS = CategoricalScale(("wrong", "correct in part", "correct"), pass_index=2)


@pytest.mark.parametrize(("scale_name", "text", "expected"), CASES)
def test_edge_case_responses(scale_name, text, expected):
    assert get_verdict(parse_as(scale_name, text)) == expected
    assert get_verdict(parse_as(scale_name, text.replace("\n", "\r\n"))) == expected
    check_parser_invariants(scale_name, text)


def test_real_response_formats():
    cases = [json.loads(line) for line in get_shared_path("replies.jsonl").read_text("utf-8").splitlines()]
    actual = [get_verdict(parse_as(case["mode"], case["reply"], case["finish_reason"])) for case in cases]
    assert actual == [case["expect"] for case in cases]


def test_parsed_verdicts_never_contradict_published_verdicts():
    agreement_counts = Counter()
    for row in read_shared_rows("vicuna80/verdicts")[::4]:
        winner = parse_as("pairwise", row["raw"]).to_vote(row["order"]).winner
        if winner is not None:
            agreement_counts[winner == {"a": 0, "tie": 0.5, "b": 1}.get(row["winner"])] += 1
    assert agreement_counts[True] > 1500
    assert agreement_counts[False] == 0


@pytest.mark.parametrize(
    ("text", "finish_reason", "error", "cause"),
    [
        ("Fine.\nPASS", "length", ErrorCode.REPLY_TRUNCATED, "the reply was cut off at the token limit"),
        ("Fine.\nPASS", "MAX_TOKENS", ErrorCode.REPLY_TRUNCATED, "the reply was cut off at the token limit"),
        (
            "PASS",
            "content_filter: RECITATION",
            ErrorCode.REPLY_FILTERED,
            "a content filter stopped the reply",
        ),
        ("PASS", "refusal", ErrorCode.REFUSAL, "the judge refused"),
        ("PASS", "error", ErrorCode.REPLY_UNFINISHED, "the reply was not finished"),
        (None, "stop", ErrorCode.EMPTY_REPLY, "the reply was empty"),
        ("It is hard to say.", None, ErrorCode.NO_VERDICT, "the reply gave no verdict"),
        ("Verdict: unsure", "stop", ErrorCode.VERDICT_OFF_SCALE, "the verdict was not PASS or FAIL"),
        ("PASS\nFAIL", "stop", ErrorCode.CONFLICTING_VERDICTS, "the reply gave conflicting verdicts"),
    ],
)
def test_unscored_judgement_has_an_error_code_and_the_response_text(text, finish_reason, error, cause):
    judgement = parse_as("rubric", text, finish_reason)
    assert (judgement.value, judgement.reason) == (None, text or "")
    assert (judgement.error, judgement.cause) == (error, cause)


@pytest.mark.parametrize(
    ("scale_name", "expected"),
    [("pairwise", "1, 2 or TIE"), ("no_ties", "1 or 2"), ("score", "a number from 1 to 10")],
)
def test_off_scale_cause_names_the_accepted_values(scale_name, expected):
    assert parse_as(scale_name, "12").cause == f"the verdict was not {expected}"


@pytest.mark.parametrize(
    "text",
    [
        "The Ｄate is “wrong”.\nFAIL",
        "<think>PASS</think>\nThe Ｄate is “wrong”.\n\n**Verdict: FAIL**",
        "FAIL\n\nThe Ｄate is “wrong”.",
        '{"reason": "The Ｄate is “wrong”.", "verdict": "FAIL"}',
    ],
)
def test_reason_is_the_verbatim_justification(text):
    assert parse_as("rubric", text).reason == "The Ｄate is “wrong”."


def test_score_passes_at_pass_at():
    grades = [parse_response(text, "stop", NumericScale(1, 10, pass_at=8)).grade for text in ("7.5", "8")]
    assert grades == [Grade(False, 7.5), Grade(True, 8)]


@pytest.mark.parametrize(
    ("minimum", "maximum", "text", "expected_score"),
    [
        (1, 5, "Score: 4/5", 4),
        (1, 5, "It has one slip, so 4/5", 4),
        (1, 5, "Score (1-5): 4", 4),
        (1, 5, "Score: 4 (out of 5)", 4),
        (1, 5, '{"score": 4, "max_score": 5}', 4),
        (1, 5, "Score: 4/10", None),
        (1, 5, "Score (1-10): 4", None),
        (1, 5, "Score: 4 (out of 10)", None),
        (1, 5, '{"score": 4, "max_score": 25}', None),
        (1, 5, "Score: 6", None),
        (1, 10, '{"score": 4, "max_score": 110}', None),
        (0, 1, "Good.\n0.85", 0.85),
        (0, 1, "Score: 0", 0),
        (0, 1, "Score: 1/10", None),
        (0, 100, "Score: 100/100", 100),
        (-2, 2, "Score: -1", -1),
    ],
)
def test_numeric_grammar_follows_the_range(minimum, maximum, text, expected_score):
    grade = parse_response(text, "stop", NumericScale(minimum, maximum, pass_at=maximum)).grade
    assert (grade and grade.score) == expected_score


@pytest.mark.parametrize(
    ("text", "expected_label"),
    [
        ("It names the date.\nCORRECT", "correct"),
        ("**Verdict:** Correct in part", "correct in part"),
        ('{"grade": "wrong"}', "wrong"),
        ("Verdict: correct or wrong", None),
        ("Verdict: correct, wrong", None),
        ("It is not correct.", None),
        ("PASS", None),
    ],
)
def test_categorical_grammar_follows_the_labels(text, expected_label):
    grade = parse_response(text, "stop", ORDERED_LABELS).grade
    assert (grade and grade.label) == expected_label


@given(
    st.sampled_from(CANONICAL_VERDICTS),
    st.lists(st.sampled_from(["Answer 1", "2", "a tie", "PASS", "FAIL", "9/10"])),
)
def test_verdicts_mentioned_in_the_justification_are_ignored(case, mentions):
    scale_name, verdict, expected = case
    justification = f"It is about {' and '.join(mentions)} at most."
    for text in (f"{justification}\n{verdict}", f"{justification}\n\n**Verdict:** {verdict}."):
        assert get_verdict(parse_as(scale_name, text)) == expected
    assert get_verdict(parse_as(scale_name, justification)) is None


@given(st.sampled_from(list(SCALES)), st.lists(st.sampled_from([text for _, text, _ in CASES]) | st.text()))
def test_invariants_hold_for_any_response(scale_name, fragments):
    check_parser_invariants(scale_name, "".join(fragments))


def test_deeply_nested_and_very_long_responses():
    assert parse_as("score", '{"a": ' * 50_000 + "1" + "}" * 50_000).error
    assert parse_as("score", "Score: " + "9" * 100_000).error
    assert parse_as("score", '{"score": ' + "9" * 100_000 + "}").error
    assert get_verdict(parse_as("score", "It goes on and on. " * 20_000 + "\n\nScore: 3")) == 3
