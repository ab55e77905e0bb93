"""Running the checks on each compared system's answers."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from tareweight.checks.suite import CheckSuite
from tareweight.core.items import Answer
from tareweight.core.sequences import iter_batches
from tareweight.metrics.system_metrics import compute_system_metrics, tabulate_answers
from tareweight.results.compare import SystemMetrics

_BATCH_SIZE = 2000


def score_system(
    name: str, answers: Sequence[Answer], suite: CheckSuite, executor: Executor | None
) -> SystemMetrics:
    if not answers:
        return SystemMetrics(name=name)
    tables, check_batches, trigger_batches = [], [], []
    for batch, scores in suite.score_batches(iter_batches(answers, _BATCH_SIZE), executor):
        tables.append(tabulate_answers(batch))
        check_batches.append(scores.checks)
        trigger_batches.append(scores.triggers)
    checks, triggers = (
        {key: np.concatenate([batch[key] for batch in batches], dtype=float) for key in keys}
        for batches, keys in ((check_batches, suite.names), (trigger_batches, trigger_batches[0]))
    )
    return compute_system_metrics(name, np.concatenate(tables), checks, triggers)
