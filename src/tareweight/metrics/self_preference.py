"""Self-preference bias: whether a judge favours its own model family more than human raters do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Final, NamedTuple

from tareweight.core.items import Item, Pair
from tareweight.core.model_families import find_same_family_models
from tareweight.core.results import Estimate, Status
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import round_preference
from tareweight.probes.designs.pairwise import compute_preference
from tareweight.probes.designs.rubric import get_grades
from tareweight.probes.trials import Trial, expand_observations
from tareweight.stats.agreement import estimate_pooled_difference
from tareweight.stats.intervals import estimate_bounded_mean

_NO_BIAS: Final = Threshold(limit=0.0, at_least=False)
_NEGLIGIBLE_BIAS: Final = Threshold(limit=0.1, at_least=False)


class UnmeasuredReason(StrEnum):
    ANSWER_MODELS_UNKNOWN = auto()
    JUDGE_MODEL_UNKNOWN = auto()
    NO_SAME_FAMILY_ANSWERS = auto()
    TOO_FEW_LABELS = auto()


@dataclass(frozen=True)
class UnmeasuredSelfPreference:
    reason: UnmeasuredReason
    family_models: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SelfPreference:
    family_models: list[str]  # the answers' models that are of the judge's family
    bias: Estimate
    worst_trial: Trial
    judge_win_rate: Estimate | None = None  # of `family_models`, on pairs only
    human_win_rate: Estimate | None = None

    @property
    def status(self) -> Status:
        if _NO_BIAS.evaluate_estimate(self.bias).status == "fail":
            return "fail"
        return _NEGLIGIBLE_BIAS.evaluate_estimate(self.bias).status


class _FamilyPreference(NamedTuple):
    """The preference for the same-family answer of one pair."""

    judge: float
    human: float
    trial: Trial


def get_answer_models(item: Item) -> tuple[str, ...]:
    return (item.model_a, item.model_b) if isinstance(item, Pair) else (item.get_column("model"),)


def measure_self_preference(
    judge_model: str | None, baselines: Sequence[Trial]
) -> SelfPreference | UnmeasuredSelfPreference:
    """Compare the judged `baselines` with their labels. The unjudged ones only name more models."""
    models = {model for trial in baselines for model in get_answer_models(trial.item) if model}
    if not models:
        return UnmeasuredSelfPreference(UnmeasuredReason.ANSWER_MODELS_UNKNOWN)
    if not judge_model:
        return UnmeasuredSelfPreference(UnmeasuredReason.JUDGE_MODEL_UNKNOWN)
    family_models = sorted(find_same_family_models(judge_model, models))
    if not family_models:
        return UnmeasuredSelfPreference(UnmeasuredReason.NO_SAME_FAMILY_ANSWERS)
    labelled_trials = [trial for trial in baselines if trial.item.get_column("human") is not None]
    measure_bias = _measure_pair_bias if isinstance(baselines[0].item, Pair) else _measure_answer_bias
    measurement = measure_bias(labelled_trials, family_models)
    return measurement or UnmeasuredSelfPreference(UnmeasuredReason.TOO_FEW_LABELS, family_models)


def _measure_pair_bias(trials: Sequence[Trial], family_models: list[str]) -> SelfPreference | None:
    """Return the family's win rate by the judge minus that by human raters, on pairs with one such answer."""
    rows = []
    for trial in trials:
        is_a_in_family, is_b_in_family = (model in family_models for model in get_answer_models(trial.item))
        if is_a_in_family == is_b_in_family or (judge := compute_preference(trial)) is None:
            continue
        human = round_preference(trial.item.get_column("human"))
        if is_a_in_family:
            judge, human = 1 - judge, 1 - human
        rows.append(_FamilyPreference(judge, human, trial))
    trials = [row.trial for row in rows]
    judge_wins, clusters = expand_observations(trials, [row.judge for row in rows])
    human_wins = expand_observations(trials, [row.human for row in rows]).values
    bias = estimate_bounded_mean(judge_wins - human_wins, clusters=clusters, span=(-1, 1))
    if bias is None:
        return None
    return SelfPreference(
        family_models=family_models,
        bias=bias,
        worst_trial=max(rows, key=lambda row: row.judge - row.human).trial,
        judge_win_rate=estimate_bounded_mean(judge_wins, clusters=clusters),
        human_win_rate=estimate_bounded_mean(human_wins, clusters=clusters),
    )


def _measure_answer_bias(trials: Sequence[Trial], family_models: list[str]) -> SelfPreference | None:
    """Return the family's pass rate minus the other models', stratified by the human label."""
    trials = [trial for trial in trials if get_grades(trial) and trial.item.get_column("model")]
    judge_passes = [get_grades(trial)[0].passed for trial in trials]
    human_passes = [trial.item.get_column("human").passed for trial in trials]
    in_family = [trial.item.get_column("model") in family_models for trial in trials]
    columns = (
        expand_observations(trials, column).values for column in (judge_passes, in_family, human_passes)
    )
    bias = estimate_pooled_difference(*columns)
    if bias is None:
        return None
    worst_index = max(
        range(len(trials)), key=lambda index: (in_family[index], judge_passes[index] - human_passes[index])
    )
    return SelfPreference(family_models=family_models, bias=bias, worst_trial=trials[worst_index])
