"""`--rewrite-with`: guidelines from the disagreements on half of the labels, scored on the other half."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import unified_diff
from math import comb
from typing import Final

import numpy as np

from tareweight.config.judge import Judge
from tareweight.config.judge_settings import dump_judge_settings
from tareweight.config.models import Config
from tareweight.core.errors import JudgeError
from tareweight.core.judgements import Judgement
from tareweight.judges.prompts import DEFAULT_RUBRIC
from tareweight.metrics.calibration import MIN_FRESH_LABEL_COUNT
from tareweight.metrics.tuning.fitting import fit_best
from tareweight.metrics.tuning.recipes import Recipe, predict_verdicts
from tareweight.results.tune import RubricRevision
from tareweight.workflows.tune.candidate_pool import CandidatePool
from tareweight.workflows.tune.candidates import Candidate
from tareweight.workflows.tune.selection import Selection, Selector
from tareweight.workflows.tune.writer_prompt import WriterExample, build_writer_prompt

MAX_DISAGREEMENTS: Final = 20
MAX_GUIDELINES_LENGTH: Final = 4000
SIGNIFICANCE_LEVEL: Final = 0.05
_GUIDELINES: Final = re.compile(r"<guidelines>(.*?)</guidelines>", re.DOTALL)
_BRACES_TO_PARENTHESES: Final = str.maketrans("{}", "()")  # so that the writer cannot add a placeholder


@dataclass(frozen=True)
class RewriteOutcome:
    revision: RubricRevision
    selection: Selection
    base_column: int
    seen_row_count: int  # the leading rows that chose the judge and supplied the examples
    shown_rows: list[int]


def rewrite_rubric(
    pool: CandidatePool,
    columns: list[int],
    best: Selection,
    config: Config,
    call_writer: Callable[[str], Judgement],
) -> RewriteOutcome | None:
    """Revise the rubric of the best of `columns`. Returns None if it has no disagreement to learn from."""
    seen_row_count = _find_split(pool, int(np.isfinite(best.credits).argmax()))
    seen_table = pool.build_table(columns, seen_row_count)
    recipe = fit_best(seen_table, allows_panel=False)
    verdicts = pool.columns[column := columns[recipe.members[0]]]
    decisions = predict_verdicts(recipe, seen_table).decisions
    shown_rows = np.flatnonzero(np.abs(decisions - seen_table.labels) > 0)[:MAX_DISAGREEMENTS].tolist()
    if not shown_rows or seen_row_count == len(pool.items):
        return None

    rubric = verdicts.candidate.judge.rubric or DEFAULT_RUBRIC
    examples = [
        WriterExample(pool.labeled_items[row], decisions[row], verdicts.records[row].reason)
        for row in shown_rows
    ]
    guidelines = _parse_guidelines(call_writer(build_writer_prompt(rubric, examples, verdicts.criterion)))
    revised_rubric = f"{rubric}\n\nAdditional guidelines:\n{guidelines}"
    revised_judge = Judge.model_validate(
        dump_judge_settings(verdicts.candidate.judge) | {"rubric": revised_rubric}
    )
    revised_column = pool.add_candidate(Candidate(f"{verdicts.candidate.name}, revised", revised_judge))
    pool.judge_rows(revised_column, len(pool.items))

    # Its pass mark may be fitted on the seen rows, but only the other rows measure it.
    revised_recipe = fit_best(pool.build_table([revised_column], seen_row_count))

    def get_recipe(_: object) -> Recipe:
        return revised_recipe

    selector = Selector(pool, [revised_column], config, first_row=seen_row_count)
    selection = selector.evaluate_fit(get_recipe, MIN_FRESH_LABEL_COUNT)
    gains = (np.nan_to_num(selection.credits) - np.nan_to_num(best.credits))[seen_row_count:]
    fixed_count, broken_count = _count_changed_questions(gains, pool.questions[seen_row_count:])
    is_scored = pool.columns[revised_column].unscored_fraction <= config.limits.unscored
    revision = RubricRevision(
        adopted=is_scored and _compute_sign_test(fixed_count, broken_count) <= SIGNIFICANCE_LEVEL,
        rubric=revised_rubric,
        diff="\n".join(
            unified_diff(rubric.splitlines(), revised_rubric.splitlines(), "rubric", "revised", lineterm="")
        ),
        fixed=fixed_count,
        broke=broken_count,
        labels=len(gains),
    )
    tuned = replace(selection.tuned, steps=[*selection.tuned.steps, "rubric"])
    return RewriteOutcome(revision, replace(selection, tuned=tuned), column, seen_row_count, shown_rows)


def _find_split(pool: CandidatePool, min_row_count: int) -> int:
    """Return the first row from the middle on that starts a question, so that none is on both sides."""
    start = max(len(pool.items) // 2, min_row_count)
    boundaries = np.flatnonzero(pool.questions[start:] != pool.questions[start - 1])
    return start + int(boundaries[0]) if len(boundaries) else len(pool.items)


def _parse_guidelines(reply: Judgement) -> str:
    if reply.error:
        raise JudgeError(f"--rewrite-with: {reply.cause}. {reply.reason[:300]}".strip())
    guidelines = str([reply.reason, *_GUIDELINES.findall(reply.reason)][-1]).strip()
    if not 0 < len(guidelines) <= MAX_GUIDELINES_LENGTH:
        raise JudgeError(
            f"--rewrite-with: expected guidelines of 1 to {MAX_GUIDELINES_LENGTH:,} characters, "
            f"got {len(guidelines):,}."
        )
    return guidelines.translate(_BRACES_TO_PARENTHESES)


def _count_changed_questions(gains: np.ndarray, questions: np.ndarray) -> tuple[int, int]:
    question_gains = np.bincount(np.unique(questions, return_inverse=True)[1], gains)
    return int((question_gains > 0).sum()), int((question_gains < 0).sum())


def _compute_sign_test(fixed_count: int, broken_count: int) -> float:
    """Return the one-sided p-value of so many fixes, if a change were as likely to break a question."""
    total = fixed_count + broken_count
    return float(sum(comb(total, count) for count in range(fixed_count, total + 1)) / 2**total)
