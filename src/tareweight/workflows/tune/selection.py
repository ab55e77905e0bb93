"""From the finalists' verdicts to the best judge and the cheapest good one, with out-of-sample metrics."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tareweight.config.models import Config
from tareweight.core.results import Estimate
from tareweight.metrics.agreement import measure_pass_fail, measure_preferences
from tareweight.metrics.calibration import MIN_LABEL_COUNT, CalibrationDecision, decide_calibration
from tareweight.metrics.tuning.fitting import Fit, cross_validate, fit_best, fit_cheapest
from tareweight.metrics.tuning.recipes import Recipe, predict_verdicts
from tareweight.metrics.tuning.verdict_table import VerdictTable
from tareweight.results.calibrate import AgreementMetrics
from tareweight.results.tune import TunedJudge
from tareweight.stats.intervals import FloatArray, estimate_bounded_mean
from tareweight.workflows.tune.candidate_pool import CandidatePool
from tareweight.workflows.tune.judge_blocks import build_judge_block, list_steps

MIN_POOLING_GAIN = 0.005


@dataclass(frozen=True)
class Selection:
    tuned: TunedJudge
    columns: list[int]  # of its members, in the pool
    decision: CalibrationDecision
    credits: FloatArray  # out of sample, for each row of the pool; NaN on the rows that chose it


@dataclass(frozen=True)
class Selector:
    pool: CandidatePool
    finalists: list[int]
    config: Config
    first_row: int = 0  # the rows before it chose the finalists, so they do not measure them
    allows_composites: bool = True

    def select_best(self) -> Selection:
        return self.evaluate_fit(partial(fit_best, allows_panel=self.allows_composites))

    def select_cheapest(self, best: Selection) -> Selection:
        """Keep a cheaper recipe only if, out of sample, it is not worse than the best single candidate."""
        single = self.evaluate_fit(partial(fit_best, allows_panel=False))
        cheaper = self.evaluate_fit(partial(fit_cheapest, allows_cascade=self.allows_composites))
        difference = estimate_difference(self.pool, cheaper.credits, single.credits)
        is_worse = difference is None or difference.high < 0
        options = [best, single] if is_worse else [best, single, cheaper]
        viable = [option for option in options if option.decision.verdict != "fail"] or [best]
        return min(viable, key=_get_cost_rank)

    def evaluate_fit(self, fit: Fit, min_label_count: int = MIN_LABEL_COUNT) -> Selection:
        """Cross-validate all of `fit`, its own choices included, and then fit it on every row."""
        table = self.pool.build_table(self.finalists)
        decisions = cross_validate(table, fit).decisions
        decisions[: self.first_row] = np.nan
        recipe = fit(table)
        metrics = measure_votes(self.pool, decisions[:, None])
        credits = 1 - np.abs(decisions - table.labels)
        tuned = replace(
            self._describe_recipe(recipe, table),
            agreement=metrics.agreement,
            kappa=metrics.kappa,
            failure_recall=metrics.failure_recall,
        )
        columns = [self.finalists[member] for member in recipe.members]
        return Selection(
            tuned, columns, decide_calibration(metrics, self.config.limits, min_label_count), credits
        )

    def _describe_recipe(self, recipe: Recipe, table: VerdictTable) -> TunedJudge:
        candidates = [self.pool.columns[column].candidate for column in self.finalists]
        judges = [candidate.judge for candidate in candidates]
        pools_orders = table.is_pairwise and self._needs_pooling(recipe, table)
        cost = float(predict_verdicts(recipe, table).costs.mean())
        stage_names = (
            " + ".join(candidates[column].name for column in stage.weights) for stage in recipe.stages
        )
        return TunedJudge(
            name=" > ".join(stage_names),
            judge=build_judge_block(recipe, judges, self.config.judge, pools_orders=pools_orders),
            steps=list_steps(recipe, judges, pools_orders=pools_orders),
            cost_per_item=None if np.isnan(cost) else cost,
        )

    def _needs_pooling(self, recipe: Recipe, table: VerdictTable) -> bool:
        """A lone judge stays as given if its two orders agree, or if pooling them gains nothing."""
        verdicts = self.pool.columns[self.finalists[recipe.members[0]]]
        if not verdicts.candidate.judge.is_configured:
            return False
        first_order, second_order = verdicts.order_votes.T
        pooled_credits = table.compute_credits(predict_verdicts(recipe, table).decisions[:, None])
        gain = float(np.mean(pooled_credits - table.compute_credits(verdicts.votes[:, None])))
        return (
            gain > MIN_POOLING_GAIN
            or float(np.mean(np.abs(first_order - second_order) == 1)) > self.config.limits.swap
        )


def measure_votes(pool: CandidatePool, votes: FloatArray) -> AgreementMetrics:
    """Measure as `tare calibrate` would. `votes` has a column for each order, and may cover a prefix."""
    rows = slice(len(votes))
    labels, weights, questions = pool.labels[rows], pool.weights[rows], pool.questions[rows]
    if pool.columns[0].criterion.mode == "pairwise":
        return measure_preferences(labels, votes, weights, questions)
    is_scored = ~np.isnan(votes[:, 0])
    return measure_pass_fail(labels[is_scored], votes[is_scored, 0], weights[is_scored], questions[is_scored])


def estimate_difference(pool: CandidatePool, credits: FloatArray, reference: FloatArray) -> Estimate | None:
    """Return the paired difference in agreement, on the rows where both are known."""
    rows = slice(len(credits))
    return estimate_bounded_mean(
        credits - reference[rows], weights=pool.weights[rows], clusters=pool.questions[rows], span=(-1, 1)
    )


def _get_cost_rank(selection: Selection) -> tuple[float, int]:
    """Where prices are unknown, fewer members cost less."""
    cost = selection.tuned.cost_per_item
    return (np.inf, len(selection.columns)) if cost is None else (cost, 0)
