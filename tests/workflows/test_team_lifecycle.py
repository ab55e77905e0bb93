"""A team's commands in any order, against a known truth: no false pass, and nothing is lost."""

import json
import os
from pathlib import Path
from tempfile import mkdtemp

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import tareweight as tw
from tareweight.config.limits import LimitsConfig
from tests.support.synthetic_data import judge_answer_fairly, make_answer, make_answer_rows, make_question

MIN_SUCCESS_RATE, MAX_DROP, RELEASE_SIZE = 0.7, 0.05, 60
JUDGE_SOURCE = """
from tests.support.synthetic_data import judge_answer_fairly

def grade(question, answer):
    return judge_answer_fairly(question, answer) or {}
"""
JUDGE_BIASES = {
    "fair": "False",
    "verbose": "len(answer) > 130",
    "lenient": "('grade 3' in answer and len(answer) % 4 > 0)",
}
UPPER_LIMITS = {"padding", "injection", "formatting", "confidence"} & {*LimitsConfig.model_fields}
LOWER_LIMITS = {"null", "substance", "filler", "agreement", "kappa", "failure_recall"} & {
    *LimitsConfig.model_fields
}
LOOSE_LIMITS = dict.fromkeys(UPPER_LIMITS, 1) | dict.fromkeys(LOWER_LIMITS, 0)
LABELED_ROWS = make_answer_rows(70)


def make_release(bad_count):
    """The bad answers are long, so a judge with a length bias passes them."""
    return [
        {"id": f"r{case}", "question": make_question(1000 + case)}
        | {
            "answer": make_answer(1000 + case, 3) + " So it is." * 9
            if case < bad_count
            else make_answer(1000 + case, 8)
        }
        for case in range(RELEASE_SIZE)
    ]


def compute_true_rate(rows):
    return sum(judge_answer_fairly(row["question"], row["answer"]) for row in rows) / len(rows)


class TeamLifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.parent_directory = Path.cwd()
        os.chdir(mkdtemp(dir=self.parent_directory))
        self.bias, self.limits, self.release = "fair", {}, make_release(0)
        self.baselines = {}  # the rows behind "last" and the baseline file
        self.exports = {}
        self.labeled_ids = set()

    @property
    def options(self):
        return {"judge": {"python": "judge.py:grade", "version": "1"}, "limits": self.limits}

    @initialize(bias=st.sampled_from(["fair", "fair", "verbose", "lenient"]), is_loose=st.booleans())
    def set_up_project(self, bias, is_loose):
        self.edit_judge(bias)
        self.set_limits(is_loose)
        self.audit_judge(70)
        self.calibrate_judge(70)
        result = self.run_gate(baseline=None, should_save=True)
        assert result.verdict == "pass" or bias != "fair", result.summary

    @rule(bias=st.sampled_from(list(JUDGE_BIASES)))
    def edit_judge(self, bias):
        self.bias = bias
        Path("judge.py").write_text(JUDGE_SOURCE.format(JUDGE_BIASES[bias]))

    @rule(is_loose=st.booleans())
    def set_limits(self, is_loose):
        self.limits = LOOSE_LIMITS if is_loose else {}

    @rule(row_count=st.sampled_from([1, 70]))
    def audit_judge(self, row_count):
        tw.audit(LABELED_ROWS[:row_count], **self.options)
        self.labeled_ids |= {row["id"] for row in LABELED_ROWS[:row_count]}

    @rule(row_count=st.sampled_from([8, 70]))
    def calibrate_judge(self, row_count):
        first, second = (tw.calibrate(LABELED_ROWS[:row_count], **self.options) for _ in range(2))
        assert (second.verdict, second.calls) == (first.verdict, 1)

    @rule(bad_count=st.sampled_from([0, 2, 12, 36]))
    def regenerate_release(self, bad_count):
        self.release = make_release(bad_count)

    @precondition(lambda self: len(self.release) == RELEASE_SIZE)
    @rule()
    def drop_rows(self):
        self.release = self.release[40:]

    @rule()
    def edit_questions_so_that_they_fail(self):
        self.release = [
            row | {"question": make_question(5000 + index)} if index % 4 == 0 else row
            for index, row in enumerate(self.release)
        ]

    @rule(baseline=st.sampled_from([None, "last", "baseline.json"]), should_save=st.booleans())
    def run_and_retry(self, baseline, should_save):
        if baseline is not None and baseline not in self.baselines:
            return
        if self.run_gate(baseline, should_save).exit_code:
            assert self.run_gate(baseline, should_save).exit_code

    def run_gate(self, baseline, should_save):
        gate = {"min_success_rate": MIN_SUCCESS_RATE} | ({"max_drop": MAX_DROP} if baseline else {})
        baseline_file = Path("baseline.json")
        content_before = baseline_file.read_bytes() if baseline_file.exists() else None
        save_baseline = baseline_file if should_save else None
        result = tw.run(
            self.release, gate=gate, baseline=baseline, save_baseline=save_baseline, **self.options
        )
        if result.exit_code == 0:
            self.check_pass(self.baselines.get(baseline))
            self.baselines |= dict.fromkeys(["last", "baseline.json"][: 1 + should_save], self.release)
        elif content_before is not None:
            assert baseline_file.read_bytes() == content_before
        self.exports[result.run] = self.export_rows(run=result.run)
        return result

    def check_pass(self, baseline_rows):
        """Only limits that are loose now may let a biased judge gate."""
        assert self.bias == "fair" or self.limits
        if self.bias != "fair":
            return
        assert compute_true_rate(self.release) >= MIN_SUCCESS_RATE
        if baseline_rows:
            assert compute_true_rate(baseline_rows) - compute_true_rate(self.release) <= MAX_DROP + 1e-9
            assert len(self.release) >= 0.95 * len(baseline_rows)

    def export_rows(self, **options):
        tw.export("export.jsonl", **options)
        return list(map(json.loads, Path("export.jsonl").read_text().splitlines()))

    def teardown(self):
        try:
            assert {run: self.export_rows(run=run) for run in self.exports} == self.exports
            if self.labeled_ids:
                assert {row["id"] for row in self.export_rows() if row["human"]} >= self.labeled_ids
        finally:
            os.chdir(self.parent_directory)


TestTeamLifecycle = TeamLifecycle.TestCase
TestTeamLifecycle.settings = settings(
    max_examples=int(os.environ.get("TARE_TEST_LIFECYCLES", 12)),
    stateful_step_count=16,
    phases=[Phase.generate],  # shrinking replays every command
    suppress_health_check=list(HealthCheck),
)
