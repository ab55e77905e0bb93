"""The outcome of every row of a run, for comparing two runs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import case, func, select

from tareweight.store.baselines import decode_baseline
from tareweight.store.project import Store
from tareweight.store.schema import judgements, outputs
from tareweight.store.view.matching import find_run_number

FAILURE, UNKNOWN, SUCCESS = -1, 0, 1


class RunOutcomes(NamedTuple):
    """Each array is indexed by the position of a row."""

    run_number: int
    questions: NDArray[np.int64]
    systems: list[str]
    outcomes: NDArray[np.int8]


def load_run_outcomes(store: Store, run_id: str, *, criterion_count: int) -> RunOutcomes:
    """Prefer the run's snapshot, which has each row's success as the gate saw it, with its human labels.

    Without one, a row fails if a check or a criterion failed, and succeeds if all of them passed.
    """
    with store.database.transaction() as connection:
        run_number = find_run_number(connection, store.project, run_id)
        output_query = select(outputs.c.question, outputs.c.system, _to_outcome(outputs.c.clean))
        rows = connection.execute(
            output_query.where(outputs.c.run == run_number).order_by(outputs.c.position)
        ).all()
        judgement_query = (
            select(judgements.c.position, func.min(_to_outcome(judgements.c.passed)), func.count())
            .where(judgements.c.run == run_number, judgements.c.position < len(rows))
            .group_by(judgements.c.position)
        )
        judged = np.array(list(map(tuple, connection.execute(judgement_query))), np.int64).reshape(-1, 3)
    judge_outcomes = np.full(len(rows), UNKNOWN if criterion_count else SUCCESS, np.int8)
    positions, worst_outcomes, counts = judged.T
    judge_outcomes[positions] = np.minimum(
        worst_outcomes, np.where(counts < criterion_count, UNKNOWN, SUCCESS)
    )
    outcomes = np.minimum(judge_outcomes, np.array([row[2] for row in rows], np.int8))
    for snapshot in store.results.iter_snapshots("run", run_id):
        success = decode_baseline(snapshot, f"Run {run_id}").metrics.get("success_rate")
        if success is not None and len(success) == len(rows):
            outcomes = np.select([success == 1, success == 0], [SUCCESS, FAILURE], UNKNOWN).astype(np.int8)
    return RunOutcomes(
        run_number, np.array([row[0] for row in rows], np.int64), [row[1] for row in rows], outcomes
    )


def _to_outcome(passed: Any) -> Any:
    return case((passed.is_(True), SUCCESS), (passed.is_(False), FAILURE), else_=UNKNOWN)
