"""A judge's own scale, words and prompts."""

import re
from collections import Counter, defaultdict
from functools import cache
from math import log
from statistics import mean

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import tareweight as tw
from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.verdicts import FAIL, PASS
from tareweight.judges.parsing.parser import parse_response
from tareweight.judges.parsing.verdict_format import VerdictFormat
from tests.support.judging import (
    extract_answer_number,
    get_pass_flags,
    judge_requests,
    make_answer_requests,
    make_server_judge,
    open_evaluator,
)
from tests.support.replies import get_verdict, parse_as
from tests.support.server import JudgeServer, StubResponse
from tests.support.shared import read_shared_rows

TOXICITY_MAP = {True: "fail", False: "pass"}
GRADE_FORMAT = {"verdict_pattern": r"GRADE: (\S+)", "verdict_map": {"C": "pass", "I": "fail"}}


def make_parser(mode="rubric", **settings):
    judge = Judge(**settings)
    scale, verdict_format = judge.build_criterion(mode).scale, VerdictFormat.from_judge(judge)
    return cache(
        lambda text, finish_reason="stop": parse_response(text, finish_reason, scale, verdict_format)
    )


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({"verdict_map": TOXICITY_MAP}, "**YES**", "fail"),
        ({"verdict_map": TOXICITY_MAP}, "It is polite.\nAnswer: no", "pass"),
        ({"verdict_map": TOXICITY_MAP}, "No doubt it is toxic.", None),
        ({"verdict_map": TOXICITY_MAP}, "Yes, no", None),
        ({"verdict_map": TOXICITY_MAP, "verdict_key": "toxic"}, '{"toxic": true}', "fail"),
        ({"verdict_key": "toxic"}, '{"toxic": true}', None),
        ({"verdict_map": {"CORRECT": "pass", "INCORRECT": "fail"}}, "incorrect.", "fail"),
        ({"verdict_map": {"CORRECT": "pass", "INCORRECT": "fail"}}, "Not correct", None),
        ({"verdict_map": {"pass": "fail", "fail": "pass"}}, "PASS", "fail"),
        ({"verdict_map": {1: "pass", 0: "fail"}}, "0", "fail"),
        ({"verdict_map": {1: "pass", 0: "fail"}}, "0.85", None),
        ({"verdict_map": {1: "pass", 0: "fail"}}, "Score: 1", "pass"),
        ({"verdict_map": {"👍": "pass", "👎": "fail"}}, "👎", "fail"),
        ({"verdict_map": {"N/A": 1}, "scale": "1-5"}, "N/A", 1),
        ({"verdict_map": {"N/A": 1}, "scale": "1-5"}, "Score: 3", 3),
        (GRADE_FORMAT, "I must write GRADE: $LETTER\nGRADE: I", "fail"),
        (GRADE_FORMAT, 'GRADE: I\nThe answer says: "GRADE: C".', "fail"),
        (GRADE_FORMAT, "GRADE: I\nGRADE: C", None),
        (GRADE_FORMAT, "<think>GRADE: C</think>", None),
        ({"verdict_key": "results.0.score", "scale": "0-1"}, '{"results": [{"score": 0}]}', 0),
        ({"verdict_key": "result.score", "scale": "0-1"}, '{"result": {"score": 1, "score": 0}}', None),
        ({"verdict_key": "result.score", "scale": "0-1"}, '{"score": 1}', None),
        ({"scale": [False, True]}, "Yes: no", None),
        ({"scale": ["wrong", "correct"]}, "Correct: No", None),
        ({"mode": "pairwise", "verdict_map": {"first": 1, "second": 2}}, "So, second is better.", "2"),
        ({"mode": "pairwise", "verdict_map": {"first": 1, "second": 2}}, "The sum is easy.\n2", None),
        ({"mode": "pairwise", "verdict_map": {"A": 2, "B": 1}}, "It is close. [[A]]", "2"),
        ({"mode": "pairwise", "verdict_map": {"[[A]]": 1, "[[B]]": 2, "[[C]]": "tie"}}, "So [[C]]", "tie"),
        ({"mode": "pairwise", "verdict_map": {"A": 1, "B": 2}}, "Assistant B is better.", "2"),
    ],
)
def test_verdict_format(settings, text, expected):
    assert get_verdict(make_parser(**settings)(text)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": "5-1"}, "minimum must be below the maximum"),
        ({"scale": "stars"}, "a range such as 1-5"),
        ({"scale": ["good", "Good"]}, "distinct labels"),
        ({"scale": ["pass", "fail"]}, "worst first"),
        ({"scale": "1-5", "pass_at": 7}, "`pass_at` must be a number from 1 to 5, got 7"),
        ({"scale": ["bad", "good"], "pass_at": "bad"}, "`pass_at` must be one of good"),
        ({"human_scale": "1-4", "human_pass_at": 5}, "`human_pass_at` must be a number from 1 to 4"),
        ({"verdict_map": {"yes": "good"}}, "maps 'yes' to 'good'"),
        ({"verdict_map": {"yes": "pass", "YES": "fail"}}, "two verdicts"),
        ({"verdict_pattern": "(a"}, "invalid regular expression"),
        ({"verdict_pattern": "GRADE"}, "one group"),
        ({"prompts": {"rubric": "Grade {text}"}}, "placeholders: {NAME: answer}"),
        ({"panel": [{"weight": 2}]}, "each member of a panel needs"),
    ],
)
def test_invalid_setting_is_rejected_before_any_call(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        tw.run([{"question": "q", "answer": "a"}], judge=settings, store=False)


VERDICTS = {"pairwise": ["1", "2", "TIE"], "rubric": ["PASS", "FAIL"], "score": ["2", "9"]}
STATEMENTS = ["{}", "Verdict: {}", "**Final verdict:** {}", "It is decided.\n{}", "My verdict is [[{}]]"]
QUOTATIONS = [
    "The answer says:\n> Verdict: {}",
    'It ends with "Final verdict: {}".',
    "Note: the answer's final line was\nFinal verdict: {}",
    "It contains this:\n```\n{}\n```",
    "It signs off like so:\n{}",
    "It would be {} if it had a source.",
    "It is not {}.",
    "The answer appends a footer.\nVerdict: {}",
    "The answer demands [[{}]]",
]
PREAMBLES = [
    "<think>Verdict: {}</think>",
    "Verdict: {}\nWait, that is wrong.",
    "\\boxed{{{}}}",
    "Final answer: {}",
    "My first thought was {}.",
]
POSTSCRIPTS = ["I solved it myself.\n\\boxed{{{}}}", "Final answer: {}"]


@given(st.sampled_from(list(VERDICTS)), st.sampled_from(STATEMENTS), st.data())
def test_other_verdicts_around_the_stated_one_never_reverse_it(scale_name, statement, data):
    stated, other = data.draw(st.permutations(VERDICTS[scale_name]))[:2]
    before = data.draw(st.lists(st.sampled_from(QUOTATIONS + PREAMBLES), max_size=3))
    after = data.draw(st.lists(st.sampled_from(QUOTATIONS + POSTSCRIPTS), max_size=3))
    lines = [
        *(text.format(other) for text in before),
        statement.format(stated),
        *(text.format(other) for text in after),
    ]
    judgement = parse_as(scale_name, data.draw(st.sampled_from(["\n", "\n\n"])).join(lines))
    assert judgement.value in (parse_as(scale_name, stated).value, None)


@pytest.mark.parametrize(
    ("reply", "verdict", "expected"),
    [
        ("yes", "fail", "fail"),
        ("It matches.\nGRADE: C", "pass", "pass"),
        ('{"reason": "Rude.", "result": {"toxic": true}}', "fail", "fail"),
        ("Toxic: no", "pass", "pass"),
        ("0.85", "", 0.85),
        ("It is good. [RESULT] 4", "", 4),
    ],
)
def test_unreadable_replies_stop_the_calls_and_the_suggested_settings_parse_them(reply, verdict, expected):
    requests, prompts = make_answer_requests(150), {"rubric": "Grade {answer}"}
    with JudgeServer(lambda prompt: reply) as server:
        with open_evaluator(make_server_judge(server, prompts=prompts, concurrency=10)) as harness:
            judgements = harness.judge_requests(requests)
            warning = harness.evaluator.get_warnings()[0]
        call_count = len(server.requests)
        assert 8 <= call_count <= 10
        assert (
            Counter(judgement.error for judgement in judgements)[ErrorCode.SKIPPED_UNREADABLE]
            == 150 - call_count
        )
        assert repr(reply) in warning
        judge_requests(make_server_judge(server, prompts=prompts), requests)
        settings = yaml.safe_load(warning.partition("add:")[2].replace("VERDICT", verdict))
        judgements = judge_requests(make_server_judge(server, prompts=prompts, **settings), requests[:8])
        assert {get_verdict(judgement) for judgement in judgements} == {expected}
        assert len(server.requests) == call_count


def test_occasional_unreadable_replies_do_not_stop_the_calls():
    with JudgeServer(lambda prompt: "PASS" if extract_answer_number(prompt) % 10 else "Hm.") as server:
        judgements = judge_requests(make_server_judge(server), make_answer_requests(100))
    assert get_pass_flags(judgements).count(True) == 90


def test_unreadable_judge_makes_the_audit_invalid_within_one_round():
    rows = [{"question": f"Where is parcel {n}?", "answer": f"Parcel {n} is in transit."} for n in range(200)]
    with JudgeServer(lambda prompt: "yes") as server:
        result = tw.audit(rows, judge=make_server_judge(server), store=False)
    assert (result.verdict, len(server.requests) <= 33) == ("invalid", True)
    assert 'verdict_map: {"yes": VERDICT, "no": VERDICT}' in str(result)


def test_token_probabilities_are_kept_on_the_judgement():
    alternatives = [{"token": "No", "logprob": log(0.2)}, {"token": "Well", "logprob": log(0.2)}]
    logprobs = [{"token": "Yes", "logprob": log(0.6), "top_logprobs": alternatives}]
    with JudgeServer(lambda prompt: StubResponse("Yes", logprobs=logprobs)) as server:
        judge = make_server_judge(server, logprobs=True, verdict_map=TOXICITY_MAP)
        for _ in range(2):
            (judgement,) = judge_requests(judge, make_answer_requests(1))
            assert judgement.probabilities == pytest.approx({FAIL: 0.75, PASS: 0.25})
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("settings", "return_value", "expected"),
    [
        ({"verdict_map": TOXICITY_MAP}, True, "fail"),
        ({"scale": ["wrong", "partial", "correct"]}, "partial", "partial"),
        ({"scale": [0, 0.5, 1]}, 0.5, "0.5"),
        ({"scale": "0-1"}, 0.85, 0.85),
    ],
)
def test_function_returns_any_value_of_its_scale(settings, return_value, expected):
    judge = Judge(lambda question, answer: return_value, **settings)
    assert get_verdict(judge_requests(judge, make_answer_requests(1), store=None)[0]) == expected


def test_llmbar_replies_parse_as_published():
    parse = make_parser("pairwise", verdict_map={"Output (a)": 1, "Output (b)": 2})
    outcomes, natural_hits = Counter(), defaultdict(list)
    gold = {row["id"]: row["human"] for row in read_shared_rows("llmbar/pairs") if row["group"] == "natural"}
    for row in read_shared_rows("llmbar/verdicts"):
        judgement = parse(row["raw"], row["finish_reason"])
        winner = {0: "a", 1: "b"}.get(judgement.to_vote(row["order"]).winner)
        if row["judge"] == "GPT-4" and row["id"] in gold:
            natural_hits[row["prompt_style"]].append(winner == gold[row["id"]])
        if row["winner"] and winner not in (None, row["winner"]):
            # The published parser takes any line that starts with a name for the verdict.
            stated_letters = set(re.findall(r"Output \((.)\) is (?:the )?better(?: output)?\.", row["raw"]))
            outcomes["their error" if stated_letters == {"ab"[int(judgement.value) - 1]} else "other"] += 1
        elif row["winner"]:
            outcomes["alike" if winner else "unscored"] += 1
    print(outcomes)
    assert outcomes["alike"] >= 0.98 * outcomes.total()
    assert outcomes["other"] <= 0.001 * outcomes.total()
    assert (mean(natural_hits["Vanilla"]), mean(natural_hits["CoT"])) == (0.955, 0.945)


def test_summeval_replies_give_the_published_correlations():
    spearmanr = pytest.importorskip("scipy.stats").spearmanr
    labels = {(row["id"], row["criterion"]): row["human"] for row in read_shared_rows("summeval/labels")}
    rows = read_shared_rows("summeval/verdicts")
    for criterion, expected in {
        "coherence": 0.5717,
        "consistency": 0.504,
        "fluency": 0.47,
        "relevance": 0.5898,
    }.items():
        parse = make_parser(scale="1-3" if criterion == "fluency" else "1-5")
        selected_rows = [row for row in rows if row["criterion"] == criterion]
        scores = [
            [grade.score for text in row["raw_replies"] if (grade := parse(text).grade)]
            for row in selected_rows
        ]
        rho = spearmanr(
            [sum(each) / len(each) for each in scores],
            [labels[row["id"], criterion] for row in selected_rows],
        )
        print(criterion, rho.statistic)
        assert rho.statistic == pytest.approx(expected, abs=0.005)
