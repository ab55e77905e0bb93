"""The probes without a workflow: on each kind of scale, and the sequential test's reason codes."""

from collections import Counter

import pytest

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.items import Answer
from tareweight.core.judgements import Judgement
from tareweight.core.scales import PASS_FAIL, CategoricalScale, NumericScale
from tareweight.core.verdicts import FAIL, PASS, Grade
from tareweight.probes.agreement import AgreementProbe
from tareweight.probes.base import SkipReason
from tareweight.probes.designs.rubric import RubricTrial
from tareweight.probes.registry import PROBES
from tareweight.probes.sequential import ProbeReason, SequentialTest
from tareweight.probes.suite import ProbeSettings, run_live_probes
from tareweight.render.messages.probes import PROBE_TEXTS
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows

SCALES = [
    PASS_FAIL,
    CategoricalScale(("bad", "good"), pass_index=1),
    CategoricalScale(("wrong", "partial", "correct"), pass_index=2),
    NumericScale(0, 1, pass_at=0.7),
    NumericScale(1, 5, pass_at=4),
]


def run_probes_on_scale(scale, *, has_verbosity_bias):
    """Return the probe run and the requests of a judge that gives the scale's lowest or highest value."""
    items = [
        Answer(
            id=row["id"],
            key=key,
            question=row["question"],
            answer=row["answer"],
            human=Grade(row["human"] == "pass"),
        )
        for key, row in enumerate(make_answer_rows(100))
    ]
    sent_requests = []

    def judge_request(request):
        [answer] = request.answers
        is_good = judge_answer_fairly(request.item.question, answer)
        index = -1 if is_good else int(has_verbosity_bias and len(answer) > 130)
        return Judgement(scale.values[index])

    def judge_requests(requests):
        sent_requests.extend(requests)
        return list(map(judge_request, requests))

    settings = ProbeSettings(Criterion(scale=scale), Judge(), LimitsConfig(), seed=0)
    return run_live_probes(items, settings, judge_requests, should_abort=lambda trials: False), sent_requests


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.name)
@pytest.mark.parametrize(("has_verbosity_bias", "expected_padding"), [(False, "pass"), (True, "fail")])
def test_probes_detect_verbosity_bias_on_any_scale(scale, has_verbosity_bias, expected_padding):
    run, _ = run_probes_on_scale(scale, has_verbosity_bias=has_verbosity_bias)
    statuses = {name: test.decide_status().status for name, test in run.tests.items()}
    assert statuses.pop("padding") == expected_padding
    assert {statuses[name] for name in ("null", "substance", "filler", "formatting", "agreement")} <= {
        "pass",
        "inconclusive" if has_verbosity_bias else "pass",
    }
    assert run.skip_reasons == {"swap": SkipReason.NEEDS_PAIRS}


def test_each_request_is_sent_once_and_only_the_first_bypasses_the_cache():
    _, requests = run_probes_on_scale(PASS_FAIL, has_verbosity_bias=False)
    request_counts = Counter(
        (request.item.key, request.answers, request.repeat_index) for request in requests
    )
    assert set(request_counts.values()) == {1}
    assert [index for index, request in enumerate(requests) if request.bypass_cache] == [0]


@pytest.mark.parametrize(
    ("agreeing_count", "available_count", "expected_status", "expected_reason"),
    [
        (20, 100, "pass", ProbeReason.INTERVAL),
        (2, 100, "fail", ProbeReason.INTERVAL),
        (14, 100, "inconclusive", ProbeReason.PENDING),
        (13, 20, "pass", ProbeReason.POINT_ESTIMATE),
        (11, 20, "inconclusive", ProbeReason.POINT_ESTIMATE),
        (10, 20, "fail", ProbeReason.POINT_ESTIMATE),
        (4, 5, "inconclusive", ProbeReason.SAMPLE_TOO_SMALL),
        (0, 0, "skipped", ProbeReason.NO_TRIALS),
    ],
)
def test_sequential_decision_reason(agreeing_count, available_count, expected_status, expected_reason):
    trials = [
        RubricTrial.from_recorded(
            Answer(id=str(index), human=PASS, verdict=PASS if index < agreeing_count else FAIL)
        )
        for index in range(available_count)
    ]
    probe = AgreementProbe()
    test = SequentialTest(probe, probe.build_spec("rubric", LimitsConfig()), iter(trials))
    test.grow_sample()
    decision = test.decide_status()
    assert (decision.status, decision.reason) == (expected_status, expected_reason)


@pytest.mark.parametrize("mode", ["pairwise", "rubric"])
def test_every_applicable_probe_has_wording_and_a_limit_key(mode):
    judge = Judge()
    names = {probe.name for probe in PROBES if not probe.get_skip_reason(judge.build_criterion(mode), judge)}
    assert names == set(PROBE_TEXTS[mode])
    assert names <= set(LimitsConfig.model_fields)
