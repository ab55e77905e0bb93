"""The stored results that the report shows, and whether they still describe the judge in use."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, TypeVar

from msgspec import DecodeError, Struct, json

from tareweight.config.judge import Judge
from tareweight.core.results import Estimate, Result
from tareweight.render.messages.report import describe_unreadable_result
from tareweight.results.report import RunSummary
from tareweight.store.lockfile import LockEntry
from tareweight.store.records import RunRecord

if TYPE_CHECKING:
    from tareweight.store.project import Store

MAX_LISTED_RUNS = 10
_MAX_SCANNED_RESULTS = 50
_ResultT = TypeVar("_ResultT", bound=Result)


class _RunMetrics(Struct):
    success_rate: Estimate | None = None


def to_date(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()


@dataclass
class ResultLoader:
    """Decodes one criterion's results, and collects their dates and a warning for each that is unreadable."""

    store: "Store | None"
    criterion: str
    dates: dict[str, list[date]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    newest: Result | None = None
    _newest_time: float = 0.0

    def load_latest(self, result_type: type[_ResultT]) -> _ResultT | None:
        return next(iter(self.load_distinct(result_type, 1, type, scan_limit=1)), None)

    def load_distinct(
        self,
        result_type: type[_ResultT],
        limit: int,
        get_subject: Callable[[_ResultT], Hashable],
        *,
        scan_limit: int = _MAX_SCANNED_RESULTS,
    ) -> list[_ResultT]:
        """Return the newest result for each of up to `limit` subjects, such as two compared systems."""
        if self.store is None:
            return []
        command = result_type.command
        results_by_subject: dict[Hashable, _ResultT] = {}
        for stored in self.store.results.load(command, scan_limit, criterion=self.criterion):
            try:
                result = json.decode(stored.body, type=result_type)
            except DecodeError as error:
                self.warnings.append(describe_unreadable_result(command, stored.id, error))
                continue
            subject = get_subject(result)
            if subject not in results_by_subject and len(results_by_subject) < limit:
                results_by_subject[subject] = result
                self.dates.setdefault(command, []).append(to_date(stored.created_at))
            if stored.created_at > self._newest_time:
                self.newest, self._newest_time = result, stored.created_at
        return list(results_by_subject.values())


def summarize_runs(store: "Store", runs: Sequence[RunRecord]) -> list[RunSummary]:
    bodies = {stored.id: stored.body for stored in store.results.load("run", MAX_LISTED_RUNS)}
    return [
        RunSummary(
            id=run.id,
            date=to_date(run.created_at),
            source=run.source,
            verdict=run.verdict if run.id in bodies else None,
            items=run.row_count,
            success_rate=json.decode(bodies.get(run.id, "{}"), type=_RunMetrics).success_rate,
            in_weeks=run.in_trends,
        )
        for run in runs[:MAX_LISTED_RUNS]
    ]


def find_replacement(
    judge_text: str, recent_judges: Sequence[str], configured: Judge, lock_entries: Sequence[LockEntry]
) -> str | None:
    """Return the judge that has replaced the one named `judge_text`, or None if that one is still in use.

    Args:
        recent_judges: The judges of the criterion's stored results, newest first.
        configured: The config's judge, which may have been edited since the last command.
    """
    model = _get_model(judge_text)
    if configured.model and model != _get_model(f"{configured.provider}/{configured.name}"):
        return configured.model
    rubrics = {entry.signature.rubric for entry in lock_entries if str(entry.signature) == judge_text}
    if configured.is_configured and rubrics - {configured.resolved_rubric, None}:
        return f"{model} with an edited rubric"
    for recent in recent_judges:
        # One judge has a signature for pairs and another for single answers.
        if _is_pairwise(recent) == _is_pairwise(judge_text) or _get_model(recent) != model:
            return None if recent == judge_text else recent
    return None


def _get_model(judge_text: str) -> str:
    return judge_text.partition(" (")[0].partition(" as ")[0]


def _is_pairwise(judge_text: str) -> bool:
    return " (pairwise, " in judge_text
