"""The `gate` config as a list of limits, and what a run needs in order to measure each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tareweight.config.gate import GateConfig
from tareweight.config.models import Config
from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.errors import InputError, suggest_closest_match
from tareweight.core.formatting import Unit
from tareweight.core.thresholds import Threshold
from tareweight.metrics.baseline_rows import get_score_metric
from tareweight.metrics.baseline_samples import is_sampled_metric
from tareweight.metrics.score_table import ScoreTable

_TOLERANCE = 1e-7  # baselines hold float32 values


@dataclass(frozen=True)
class GateLimit:
    metric: str  # the limit's `name` in a result, such as "success_rate" or "checks.json"
    config_key: str  # within `gate`
    threshold: Threshold
    unit: Unit
    group: Mapping[str, str] = field(default_factory=dict)  # the system or slice, as {column: value}

    @property
    def criterion(self) -> str | None:
        kind, _, name = self.metric.removeprefix("drop.").partition(".")
        return name if name and kind in ("criteria", "mean_score") else None

    def select_group(self, group: Mapping[str, str]) -> "GateLimit":
        return replace(self, group=group)


def make_limit(metric: str, config_key: str, limit: float, unit: Unit = "share") -> GateLimit:
    """Make a lower limit if `config_key` starts with `min_`, and otherwise an upper limit."""
    tolerance = _TOLERANCE * limit if unit == "usd" else _TOLERANCE
    threshold = Threshold(limit=limit, at_least=config_key.startswith("min_"), tolerance=tolerance)
    return GateLimit(metric, config_key, threshold, unit)


def list_limits(gate: GateConfig, scored_criteria: Collection[str] = (DEFAULT_CRITERION,)) -> list[GateLimit]:
    """Return the limits on a system's own metrics, in reporting order: not those on drops or slices.

    `scored_criteria` are those to which `min_mean_score` applies.
    """
    limits = []

    def add_limit(metric: str, config_key: str, limit: float | None, unit: Unit = "share") -> None:
        if limit is not None:
            limits.append(make_limit(metric, config_key, limit, unit))

    add_limit("success_rate", "min_success_rate", gate.min_success_rate)
    add_limit("pass_rate", "min_pass_rate", gate.min_pass_rate)
    for criterion in scored_criteria:
        add_limit(get_score_metric(criterion), "min_mean_score", gate.min_mean_score, "number")
    for criterion, limit in gate.min_criteria.items():
        add_limit(f"criteria.{criterion}", "min_criteria", limit)
    for check_name, limit in gate.min_checks.items():
        add_limit(f"checks.{check_name}", "min_checks", limit)
    for trigger_name, limit in gate.max_triggers.items():
        add_limit(f"triggers.{trigger_name}", "max_triggers", limit)
    add_limit("cost_per_success", "max_cost_per_success", gate.max_cost_per_success, "usd")
    add_limit("latency.median", "max_latency_median", gate.max_latency_median, "seconds")
    add_limit("latency.p95", "max_latency_p95", gate.max_latency_p95, "seconds")
    add_limit("items", "min_items", gate.min_items, "number")
    return limits


def list_scored_criteria(config: Config) -> list[str]:
    """Return the criteria whose verdicts are scores."""
    return [name for name, judge in config.judges.items() if judge.grade_scale.score_range]


def get_gated_metrics(gate: GateConfig | None) -> set[str]:
    """Return the metrics that have a limit, by their names in a baseline."""
    metrics = [limit.metric for limit in list_limits(gate)] if gate else []
    return {"mean_latency" if metric.startswith("latency.") else metric for metric in metrics}


def requires_verdicts(gate: GateConfig) -> bool:
    """Return whether the judge's verdicts can affect any limit."""
    if gate.max_drop is not None or gate.min_slice_success_rate is not None:
        return True
    return any(map(is_sampled_metric, get_gated_metrics(gate)))


def validate_limits(gate: GateConfig, table: ScoreTable, config: Config) -> None:
    """Raise `InputError` for a limit on a metric that this run cannot measure."""
    for name in gate.min_checks:
        _require_name(name, table.checks, "min_checks", "check", "checks")
    for name in gate.min_criteria:
        _require_name(name, config.criteria, "min_criteria", "criterion", "criteria")
    limits = list_limits(gate, ())
    if gate.min_slice_success_rate is not None:
        if not table.slices:
            raise InputError("gate.min_slice_success_rate requires `by`, the columns to slice by.")
        limits.append(make_limit("success_rate", "min_slice_success_rate", gate.min_slice_success_rate))
    for limit in limits:
        if requirement := _find_missing_input(limit.metric, table):
            raise InputError(f"gate.{limit.config_key} requires {requirement}.")
    if gate.min_mean_score is not None:
        _validate_mean_score(gate.min_mean_score, table, list_scored_criteria(config))


def _require_name(name: str, names: Collection[str], config_key: str, noun: str, block: str) -> None:
    if name not in names:
        hint = suggest_closest_match(name, names) if names else f"Add it under `{block}`."
        raise InputError(f"gate.{config_key}: there is no {noun} named '{name}'. {hint}")


def _validate_mean_score(limit: float, table: ScoreTable, scored_criteria: Collection[str]) -> None:
    if not scored_criteria or not all(table.criteria[name].has_judge for name in scored_criteria):
        raise InputError("gate.min_mean_score requires a judge with a numeric `scale`.")
    for name in scored_criteria:
        minimum, maximum = table.criteria[name].score_range
        if not minimum <= limit <= maximum:
            scale = f"the scale of '{name}'" if name else "the judge's scale"
            raise InputError(
                f"gate.min_mean_score must be within {scale}, {minimum:g} to {maximum:g}, got {limit:g}."
            )


def _find_missing_input(metric: str, table: ScoreTable) -> str | None:
    kind, _, name = metric.partition(".")
    if kind in ("success_rate", "cost_per_success"):
        if not table.success_outcomes.defines_success:
            return "a check, a judge or random labels"
        if ungraded_name := _find_ungraded_criterion(table):
            return f"a judge or labels for every criterion, and '{ungraded_name}' lacks them"
    if kind == "pass_rate" and not table.has_judge:
        return "a judge"
    if kind == "criteria" and not table.isolate_criterion(name).success_outcomes.defines_success:
        return f"a judge or labels for '{name}'"
    if kind == "cost_per_success" and np.isnan(table.cost).all():
        return "a `cost` column"
    if kind == "latency" and np.isnan(table.latency).all():
        return "a `latency` column"
    return None


def _find_ungraded_criterion(table: ScoreTable) -> str | None:
    """Return a criterion that success would leave out, although it covers another."""
    is_corrected = bool(table.outcomes.is_labeled.any())
    for name, scores in table.criteria.items():
        has_enough_labels = scores.has_labels if is_corrected else not np.isnan(scores.label).any()
        if (table.has_judge or is_corrected) and not (scores.has_judge or has_enough_labels):
            return name
    return None
