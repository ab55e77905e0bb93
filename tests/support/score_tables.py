"""Score tables that are built directly, with no judge or input file."""

import numpy as np

from tareweight.metrics.score_table import CriterionScores, Grouping, ScoreTable, Stratum


def make_table(passed, *, score=None, score_range=(1.0, 10.0), inclusion_probability=None, **overrides):
    """Make a table of clean rows, by default all judged. NaN in `passed` is unscored or unsampled."""
    row_count = len(passed)
    scores = CriterionScores(
        has_judge=True,
        inclusion_probability=np.ones(row_count) if inclusion_probability is None else inclusion_probability,
        passed=np.array(passed, dtype=float),
        score=np.full(row_count, np.nan) if score is None else score,
        score_range=score_range,
        label=np.full(row_count, np.nan),
    )
    fields = {
        **{name: np.arange(row_count) for name in ("content_key", "question_key", "identity_hash")},
        **{name: np.full(row_count, np.nan) for name in ("timestamp", "cost", "latency", "confidence")},
        "repeat_index": np.zeros(row_count, dtype=np.int64),
        "systems": Grouping(np.zeros(row_count, dtype=np.int64), [""]),
        "slices": {},
        "has_random_labels": False,
        "checks": {},
        "triggers": {name: np.zeros(row_count) for name in ("refusal", "hedge", "empty")},
        "similarity": {},
        "is_non_answer": np.zeros(row_count, dtype=bool),
        "stratum": np.full(row_count, Stratum.DEFAULT),
        "criteria": {"": scores},
    }
    return ScoreTable(**fields | overrides)
