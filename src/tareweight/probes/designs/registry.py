"""The design of each judge mode, and the construction of an audit's sample."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Final

from tareweight.core.criteria import Criterion
from tareweight.core.items import Item, compute_question_key
from tareweight.core.verdicts import Mode
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.designs.pairwise import PairwiseSample
from tareweight.probes.designs.rubric import RubricSample
from tareweight.probes.sampling import order_items
from tareweight.probes.trials import JudgeFunction, Trial, judge_trials

_SAMPLE_TYPES: Final[dict[Mode, type[AuditSample]]] = {"pairwise": PairwiseSample, "rubric": RubricSample}


def draw_live_sample(
    items: Sequence[Item], criterion: Criterion, judge_requests: JudgeFunction, seed: int
) -> AuditSample:
    """Order `items` by `seed`, and judge the initial baselines."""
    sample_type = _SAMPLE_TYPES[criterion.mode]
    trial_type = sample_type.trial_type
    baselines = [trial_type.build_baseline(item) for item in order_items(items, seed, trial_type.has_label)]
    judge_trials(judge_requests, baselines[: sample_type.initial_baseline_count])
    return sample_type(criterion, baselines, judge_requests)


def build_recorded_sample(items: Iterable[Item], criterion: Criterion) -> AuditSample:
    """Wrap the recorded verdicts of all `items`, holding the text of only one item for each pattern."""
    sample_type = _SAMPLE_TYPES[criterion.mode]
    trial_type = sample_type.trial_type
    trials: dict[Hashable, Trial] = {}
    for item in items:
        pattern = trial_type.get_recorded_pattern(item)
        if trial := trials.get(pattern):
            trial.question_keys.append(compute_question_key(item))
        else:
            trials[pattern] = trial_type.from_recorded(item)
    return sample_type(criterion, list(trials.values()), lambda _: [])
