"""The search for the best judge that also passes the audit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.errors import TareError
from tareweight.core.judgements import Judgement
from tareweight.results.audit import AuditResult
from tareweight.results.tune import JudgeQuality
from tareweight.workflows.tune.candidate_pool import CandidatePool
from tareweight.workflows.tune.race import run_race
from tareweight.workflows.tune.rewriting import RewriteOutcome, rewrite_rubric
from tareweight.workflows.tune.selection import Selection, Selector

# A panel pools both orders and outvotes errors, so a member may fail these alone.
_FINDINGS_OF_THE_WHOLE = frozenset({"swap", "agreement", "null", "cost"})
_QualityT = TypeVar("_QualityT", bound=JudgeQuality)


@dataclass
class JudgeSearch:
    pool: CandidatePool
    config: Config
    audit_judge: Callable[[Judge], AuditResult]
    call_writer: Callable[[str], Judgement] | None
    has_rounds: bool
    audits_cheapest: bool

    best: Selection | None = None
    cheapest: Selection | None = None
    rewrite: RewriteOutcome | None = None
    finalists: list[int] = field(default_factory=list)
    errors: dict[int, TareError] = field(default_factory=dict)
    unscored_columns: set[int] = field(default_factory=set)
    audits: dict[int, AuditResult] = field(default_factory=dict)  # of single candidates, by column
    rejected_columns: set[int] = field(default_factory=set)  # for a failed audit

    def find_judges(self) -> None:
        """Race, fit and audit, and repeat without any candidate that fails its audit."""
        all_columns, allows_composites = range(len(self.pool.columns)), True
        while True:
            excluded = {*self.rejected_columns, *self.errors, *self.unscored_columns}
            columns = [column for column in all_columns if column not in excluded]
            race = run_race(self.pool, columns, self.config.limits.unscored, has_rounds=self.has_rounds)
            self.finalists, self.best, self.cheapest = race.finalists, None, None
            self.errors |= race.errors
            self.unscored_columns |= race.unscored_columns
            if not self.finalists or self.pool.is_budget_exhausted:
                return
            selector = Selector(
                self.pool, self.finalists, self.config, race.selection_row_count, allows_composites
            )
            self.best = self._audit_selection(self._apply_revision(selector.select_best()))
            failing: Selection | None = self.best
            if self.best.tuned.audit != "fail":
                self.cheapest = selector.select_cheapest(self.best)
                if self.audits_cheapest and self.cheapest is not self.best:
                    self.cheapest = self._audit_selection(self.cheapest)
                failing = self.cheapest if self.cheapest.tuned.audit == "fail" else None
            if self.pool.is_budget_exhausted:  # an unfinished audit or revision decides nothing
                self.best = self.cheapest = None
                return
            if failing is None:
                return
            culprits = self._find_culprits(failing)
            self.rejected_columns |= culprits
            allows_composites = allows_composites and bool(culprits)

    def _apply_revision(self, best: Selection) -> Selection:
        """Return the revised judge if it gains on unseen labels and passes its audit, and else `best`."""
        columns = [column for column in self.finalists if self.pool.columns[column].candidate.judge.model]
        if self.call_writer and columns and self.rewrite is None:
            self.rewrite = rewrite_rubric(self.pool, columns, best, self.config, self.call_writer)
        if self.rewrite is None or not self.rewrite.revision.adopted:
            return best
        revised = self._audit_selection(self.rewrite.selection)
        is_adopted = revised.tuned.audit != "fail"
        revision = replace(self.rewrite.revision, adopted=is_adopted)
        self.rewrite = replace(self.rewrite, revision=revision, selection=revised)
        return revised if is_adopted else best

    def _audit_selection(self, selection: Selection) -> Selection:
        """Recorded verdicts cannot be probed, and a judge that fails calibration is not worth the calls."""
        is_live = all(self.pool.columns[column].evaluator for column in selection.columns)
        if selection.tuned.audit or not is_live or selection.decision.verdict == "fail":
            return selection
        audit = self.audit_judge(Judge.model_validate(selection.tuned.judge))
        if len(selection.columns) == 1:
            self.audits[selection.columns[0]] = audit
        return replace(selection, tuned=attach_audit(selection.tuned, audit))

    def _find_culprits(self, selection: Selection) -> set[int]:
        if len(selection.columns) == 1:
            return set(selection.columns)
        for column in selection.columns:
            self.audits[column] = self.audit_judge(self.pool.columns[column].candidate.judge)
        return {
            column
            for column in selection.columns
            if set(list_failures(self.audits[column])) - _FINDINGS_OF_THE_WHOLE
        }


def list_failures(audit: AuditResult) -> list[str]:
    return [
        name for name, finding in audit.findings.items() if finding.status == "fail" and not finding.advice
    ]


def attach_audit(quality: _QualityT, audit: AuditResult | None) -> _QualityT:
    if audit is None:
        return quality
    return replace(quality, audit=audit.verdict, audit_failures=list_failures(audit))
