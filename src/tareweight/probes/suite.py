"""Runs the registered probes together on one criterion, sharing their calls."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.items import Item
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest, bypass_cache_for_first
from tareweight.core.verdicts import Grade
from tareweight.probes.agreement import AgreementProbe
from tareweight.probes.base import Probe, SkipReason
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.designs.registry import build_recorded_sample, draw_live_sample
from tareweight.probes.registry import PROBES
from tareweight.probes.sequential import SequentialTest
from tareweight.probes.trials import JudgeFunction, Trial, judge_trials


@dataclass(frozen=True)
class ProbeSettings:
    criterion: Criterion
    judge: Judge
    limits: LimitsConfig
    seed: int
    required_sizes: Mapping[str, int] = field(default_factory=dict)  # by probe; see `SequentialTest`


@dataclass(frozen=True)
class ProbeRun:
    """Each registered probe is in either `tests` or `skip_reasons`, under its name."""

    sample: AuditSample
    tests: dict[str, SequentialTest]
    skip_reasons: dict[str, SkipReason]

    @property
    def judged_trials(self) -> list[Trial]:
        probe_trials = (trial for test in self.tests.values() for trial in test.judged_trials)
        return list(dict.fromkeys((*self.sample.judged_baselines, *probe_trials)))


class RequestPlan(NamedTuple):
    initial: list[JudgeRequest]
    maximum: list[JudgeRequest]  # if every sample grows to its maximum


def run_live_probes(
    items: Sequence[Item],
    settings: ProbeSettings,
    judge_requests: JudgeFunction,
    should_abort: Callable[[Sequence[Trial]], bool],
) -> ProbeRun:
    """Judge each probe's initial sample, then double the pending ones until one fails or all are decided.

    `should_abort` receives the judged trials after each round.
    """
    run = _start_live_run(items, settings, judge_requests)
    _judge_round(run, _grow_samples(run.tests.values()))
    while not should_abort(run.judged_trials) and (trials := _draw_next_round(run)):
        _judge_round(run, trials)
    return run


def run_probes_until_failure(
    items: Sequence[Item],
    settings: ProbeSettings,
    judge_requests: JudgeFunction,
    report_test: Callable[[ProbeRun, str], None],
) -> ProbeRun:
    """Run the probes one at a time, for a slow judge. `report_test` receives each one's name as it ends."""
    run = _start_live_run(items, settings, judge_requests)
    has_failure = False
    for name, test in list(run.tests.items()):
        if has_failure and test.probe.needs_live_judge:
            del run.tests[name]
            run.skip_reasons[name] = SkipReason.EARLIER_FAILURE
            continue
        if not test.trials:
            _judge_round(run, test.grow_sample())
        while not has_failure and test.decide_status().is_pending and test.is_estimate_failing():
            _judge_round(run, test.grow_sample())
        report_test(run, name)
        has_failure = has_failure or bool(_list_failed_tests(run))
    while trials := _draw_next_round(run):
        _judge_round(run, trials)
    return run


def _start_live_run(
    items: Sequence[Item], settings: ProbeSettings, judge_requests: JudgeFunction
) -> ProbeRun:
    sample = draw_live_sample(items, settings.criterion, _cache_requests(judge_requests), settings.seed)
    return _create_run(sample, settings, is_live=True)


def _judge_round(run: ProbeRun, trials: Sequence[Trial]) -> None:
    judge_trials(run.sample.judge_requests, trials)
    # Baselines that were judged for another probe count towards agreement at no cost.
    agreement_size = max(len(run.sample.judged_baselines), 1)
    judge_trials(run.sample.judge_requests, run.tests[AgreementProbe.name].grow_sample(agreement_size))


def _list_failed_tests(run: ProbeRun) -> list[SequentialTest]:
    deciding_tests = (test for test in run.tests.values() if not test.spec.is_advice)
    return [test for test in deciding_tests if test.decide_status().status == "fail"]


def _select_growing_tests(run: ProbeRun) -> list[SequentialTest]:
    pending_tests = [test for test in run.tests.values() if test.decide_status().is_pending]
    if failed_tests := _list_failed_tests(run):
        # One failure decides the audit, but the right remedy depends on its confounder.
        confounders = {test.probe.confounder for test in failed_tests}
        return [test for test in pending_tests if test.probe.name in confounders]
    return (
        [test for test in pending_tests if test.is_estimate_failing()]
        or pending_tests
        or [test for test in run.tests.values() if test.needs_more_trials]
    )


def _draw_next_round(run: ProbeRun) -> list[Trial]:
    """Return the new trials of the probes that must grow, or none if the audit is decided."""
    while tests := _select_growing_tests(run):
        # A source that has just run out gives no new trial, but changes its probe's decision.
        if unjudged_trials := [trial for trial in _grow_samples(tests) if not trial.judgements]:
            return unjudged_trials
    return []


def run_recorded_probes(items: Iterable[Item], settings: ProbeSettings) -> ProbeRun:
    """Run the probes that need no calls on the recorded verdicts of all `items`."""
    run = _create_run(build_recorded_sample(items, settings.criterion), settings, is_live=False)
    for test in run.tests.values():
        test.grow_sample(len(run.sample.baselines) + 1)  # more than exist, so that the source is exhausted
    return run


def plan_probe_requests(items: Sequence[Item], settings: ProbeSettings) -> RequestPlan:
    """Return the requests that `run_live_probes` would start with, and the most that it could send."""
    requests: list[JudgeRequest] = []

    def record_requests(new_requests: list[JudgeRequest]) -> list[Judgement]:
        requests.extend(new_requests)
        return [_estimate_judgement(request, settings.criterion) for request in new_requests]

    run = _start_live_run(items, settings, record_requests)
    _judge_round(run, _grow_samples(run.tests.values()))
    initial_requests = list(requests)
    _judge_round(run, [trial for test in run.tests.values() for trial in test.grow_sample(test.max_size)])
    return RequestPlan(initial_requests, requests)


def _estimate_judgement(request: JudgeRequest, criterion: Criterion) -> Judgement:
    """Stand in for a grade, which selects the answers to alter: the human label, or else an even split."""
    if criterion.mode == "pairwise":
        return Judgement()
    label = request.item.get_column("human")
    is_passed = label.passed if label else request.item.key % 2 == 0
    grades = cast(Sequence[Grade], criterion.scale.values)
    return Judgement(next((grade for grade in grades if grade.passed == is_passed), grades[0]))


def _create_run(sample: AuditSample, settings: ProbeSettings, *, is_live: bool) -> ProbeRun:
    run = ProbeRun(sample, {}, {})
    for probe in PROBES:
        if skip_reason := _get_skip_reason(probe, settings, is_live=is_live):
            run.skip_reasons[probe.name] = skip_reason
        else:
            spec = probe.build_spec(settings.criterion.mode, settings.limits)
            trials = probe.generate_trials(sample)
            run.tests[probe.name] = SequentialTest(
                probe, spec, trials, is_live, settings.required_sizes.get(probe.name, 0)
            )
    return run


def _get_skip_reason(probe: Probe, settings: ProbeSettings, *, is_live: bool) -> SkipReason | None:
    if probe.needs_live_judge and not is_live:
        return SkipReason.NEEDS_LIVE_JUDGE
    return probe.get_skip_reason(settings.criterion, settings.judge)


def _grow_samples(tests: Iterable[SequentialTest]) -> list[Trial]:
    return [trial for test in tests for trial in test.grow_sample()]


def _cache_requests(judge_requests: JudgeFunction) -> JudgeFunction:
    """Send each distinct request once. The first bypasses the response cache, to reveal the model version."""
    judgements: dict[tuple[int, tuple[str, ...], int], Judgement] = {}

    def judge_new_requests(requests: list[JudgeRequest]) -> list[Judgement]:
        keys = [(request.item.key, request.answers, request.repeat_index) for request in requests]
        new_requests = {
            key: request for key, request in zip(keys, requests, strict=True) if key not in judgements
        }
        batch = list(new_requests.values())
        if not judgements:
            batch = bypass_cache_for_first(batch)
        judgements.update(zip(new_requests, judge_requests(batch), strict=True))
        return [judgements[key] for key in keys]

    return judge_new_requests
