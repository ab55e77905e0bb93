"""Judgements of single answers that were made outside `tare run`, and lookup by judge."""

from collections.abc import Mapping
from typing import Any

from msgspec import json
from sqlalchemy import func, select

from tareweight.core.verdicts import Grade
from tareweight.store.database import Repository
from tareweight.store.items import lock_items
from tareweight.store.records import CriterionRecord, RunRecord, StoredJudgement
from tareweight.store.runs import insert_run
from tareweight.store.schema import judgements, runs
from tareweight.store.statements import insert_rows, replace_nul_characters


class JudgementRepository(Repository):
    def save(
        self,
        run_id: str,
        judge: str,
        judgements_by_key: Mapping[int, StoredJudgement],
        *,
        criterion: str = "",
    ) -> None:
        """Append judgements under a run with no outputs. They are never current, so no trend uses them."""
        run = RunRecord(
            id=run_id, command="judge", in_trends=False, criteria={criterion: CriterionRecord(judge)}
        )
        with self.database.transaction() as connection:
            lock_items(connection, self.project)
            run_number = connection.scalar(select(runs.c.number).where(runs.c.id == run_id))
            run_number = run_number or insert_run(connection, self.project, run)
            start = connection.scalars(select(func.count()).where(judgements.c.run == run_number)).one()
            rows = [
                (
                    run_number,
                    position,
                    criterion,
                    False,
                    key,
                    self.project,
                    0,
                    *_encode_judgement(judge, judgement),
                )
                for position, (key, judgement) in enumerate(judgements_by_key.items(), start)
            ]
            insert_rows(connection, judgements, rows)

    def load_by_judge(self, judge: str, *, criterion: str = "") -> dict[int, StoredJudgement]:
        """Return the latest judgement that `judge` made of each item, in any command."""
        query = select(judgements).where(
            judgements.c.project == self.project,
            judgements.c.criterion == criterion,
            judgements.c.judge == replace_nul_characters(judge),
        )
        with self.database.transaction() as connection:
            return {
                row.key: StoredJudgement(
                    grade=None if row.passed is None else Grade(row.passed, row.score, row.label),
                    reason=row.reason or "",
                    error=row.error,
                    cause=row.cause,
                    probabilities=json.decode(row.probabilities) if row.probabilities else None,
                )
                for row in connection.execute(query.order_by(judgements.c.run, judgements.c.position))
            }


def _encode_judgement(judge: str, judgement: StoredJudgement) -> list[Any]:
    """Return the values of the columns from `inclusion_probability` to `probabilities`."""
    grade = judgement.grade
    texts = judge, judgement.error, judgement.cause, judgement.reason
    return [
        1.0,
        *((grade.passed, grade.score, grade.label) if grade else (None, None, None)),
        *(text and replace_nul_characters(text) for text in texts),
        json.encode(judgement.probabilities).decode() if judgement.probabilities else None,
    ]
