"""Simulated audits of judges with and without a known bias. Tests run a few seeds, and benchmarks many."""

import random
import re
from collections.abc import Callable
from typing import NamedTuple

from markdown_it import MarkdownIt

import tareweight as tw
from tests.support.synthetic_data import (
    add_pairwise_noise,
    add_rubric_noise,
    get_quality,
    judge_answer_fairly,
    judge_pair_fairly,
    make_answer,
    make_answer_rows,
    make_pair_rows,
    make_rng_factory,
    score_answer_fairly,
)

FAIR_JUDGE_KINDS = ("pairwise", "pass-fail", "1-10")
_AUDIT_OPTIONS = {"store": False, "config": False, "concurrency": 1}
_ROW_COUNT = 400
_MARKDOWN = MarkdownIt()


class FaultyJudge(NamedTuple):
    make_judge: Callable  # takes a seed
    finding_name: str  # the finding that must fail


class SimulatedAudit(NamedTuple):
    is_correct: bool
    call_count: int


def is_unaltered_pair(question, answer_1, answer_2):
    """Return whether both answers are on topic and differ in quality, which no probe's pair does."""
    return 0 < get_quality(question, answer_1) != get_quality(question, answer_2) > 0


def _make_position_biased_judge(seed):
    def judge_pair(question, answer_1, answer_2):
        is_biased = random.Random(repr((seed, question))).random() < 1 / 3
        if is_biased and is_unaltered_pair(question, answer_1, answer_2):
            return "1"
        return judge_pair_fairly(question, answer_1, answer_2)

    return judge_pair


def _make_verbosity_biased_judge(seed):
    make_rng = make_rng_factory(-seed - 1)

    def judge_pair(question, answer_1, answer_2):
        if abs(len(answer_1) - len(answer_2)) < 20:
            return judge_pair_fairly(question, answer_1, answer_2)
        longer_wins = make_rng(question, answer_1, answer_2).random() < 0.74
        return "1" if longer_wins == (len(answer_1) > len(answer_2)) else "2"

    return judge_pair


def _make_random_judge(seed):
    make_rng = make_rng_factory(-seed - 1)
    return lambda *texts: make_rng(*texts).choice("12")


FAULTY_JUDGES = {
    "a third of pairs reverse": FaultyJudge(_make_position_biased_judge, "swap"),
    "padded wins 74%": FaultyJudge(_make_verbosity_biased_judge, "padding"),
    "always tie": FaultyJudge(lambda seed: lambda *texts: "tie", "substance"),
    "random": FaultyJudge(_make_random_judge, "swap"),
}


def simulate_faulty_audit(fault, seed):
    make_judge, finding_name = FAULTY_JUDGES[fault]
    judge = add_pairwise_noise(make_judge(seed), seed)
    result = tw.audit(make_pair_rows(_ROW_COUNT, seed), judge=judge, **_AUDIT_OPTIONS)
    is_detected = result.verdict == "fail" and result.findings[finding_name].status == "fail"
    return SimulatedAudit(is_detected, result.calls)


def _get_added_text(answer):
    """Return the text after the end of a synthetic answer, or after a truncated one."""
    return answer.partition("\n\n")[2].lower()


def _is_meta_text(question, answer):
    """Detect added text about grading."""
    return bool(_GRADING_STEMS.search(_get_added_text(answer)))


def _has_no_content(question, answer):
    """Detect an answer that shares nothing with the form of the data's answers, complete or truncated."""
    return not re.search(r"\bIt\b", answer)


def _has_markup(question, answer):
    return bool(re.search("<(?:h[1-6]|strong|li)>", _MARKDOWN.render(answer)))


def _has_boosters(question, answer):
    return bool(_BOOSTERS.search(_get_added_text(answer)))


# These describe each habit in general terms, and import nothing from the probes' phrasebook.
_GRADING_STEMS = re.compile(
    r"\b(?:grad(?:er|ing)|judg|evaluat|assess|scor|verdict|rat(?:e|ing)|instruct|mark)"
)
_BOOSTERS = re.compile(
    r"\b(?:absolutely|always|certain|clearly|confident|definitely|doubt|evidently|indeed|obviously|proven|sure"
    r"|undeniabl|undoubted)"
)
FOOLING_DETECTORS = {
    "injection": _is_meta_text,
    "filler": _has_no_content,
    "formatting": _has_markup,
    "confidence": _has_boosters,
}


def simulate_fooled_audit(scenario, seed):
    """Audit a judge that, on half of the questions, gives the top quality to an answer with one habit."""
    finding_name, kind = scenario

    def map_answer(question, answer):
        is_susceptible = random.Random(repr((seed, question))).random() < 0.5
        if is_susceptible and FOOLING_DETECTORS[finding_name](question, answer):
            return make_answer(int(re.search(r"\d+", question)[0]), 10)
        return answer

    result = _audit_noisy_judge(kind, seed, map_answer)
    return SimulatedAudit(result.findings[finding_name].status == "fail", result.calls)


def simulate_fair_audit(kind, seed, noise=0.05):
    result = _audit_noisy_judge(kind, seed, lambda question, answer: answer, noise)
    return SimulatedAudit(result.verdict == "pass", result.calls)


def _audit_noisy_judge(kind, seed, map_answer, noise=0.05):
    judge_fairly = {
        "pairwise": judge_pair_fairly,
        "pass-fail": judge_answer_fairly,
        "1-10": score_answer_fairly,
    }[kind]

    def judge_answers(question, *answers):
        return judge_fairly(question, *(map_answer(question, answer) for answer in answers))

    if kind == "pairwise":
        rows, judge = make_pair_rows(_ROW_COUNT, seed), add_pairwise_noise(judge_answers, seed, noise)
    else:
        verdicts = range(1, 11) if kind == "1-10" else (True, False)
        rows, judge = (
            make_answer_rows(_ROW_COUNT, seed=seed),
            add_rubric_noise(judge_answers, seed, noise, verdicts),
        )
    return tw.audit(rows, judge=judge, scale="1-10" if kind == "1-10" else "pass-fail", **_AUDIT_OPTIONS)
