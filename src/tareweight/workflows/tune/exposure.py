"""Which labels a tuned judge was fitted to, so that its calibration does not count them as evidence."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tareweight.config.judge import Judge
from tareweight.core.signature import JudgeSignature
from tareweight.workflows.calibrate.history import (
    AgreementSnapshot,
    TuningSnapshot,
    compute_unversioned_id,
    load_snapshots,
    summarize_history,
)
from tareweight.workflows.tune.candidate_pool import CandidatePool
from tareweight.workflows.tune.search import JudgeSearch
from tareweight.workflows.tune.selection import Selection

if TYPE_CHECKING:
    from tareweight.store.project import Store

_FITTED_STEPS = frozenset({"threshold", "panel", "cascade"})


def build_tuning_snapshot(
    search: JudgeSearch, criterion_name: str, get_signature: Callable[[Judge], JudgeSignature]
) -> TuningSnapshot:
    pool = search.pool
    snapshot = TuningSnapshot(criterion_name, tuned_keys=[item.key for item in pool.items])
    for selection in filter(None, (search.cheapest, search.best)):
        judge = Judge.model_validate(selection.tuned.judge)
        if judge.is_live and _FITTED_STEPS.intersection(selection.tuned.steps):
            judge_id = compute_unversioned_id(get_signature(judge))
            snapshot.held_out_errors[judge_id] = _list_held_out_errors(pool, selection)
    if rewrite := search.rewrite:
        snapshot.base_definition = get_signature(
            pool.columns[rewrite.base_column].candidate.judge
        ).definition_id
        snapshot.shown_keys = [pool.items[row].key for row in rewrite.shown_rows]
        snapshot.seen_keys = snapshot.tuned_keys[: rewrite.seen_row_count]
    return snapshot


def count_shown_disagreements(
    store: "Store", pool: CandidatePool, criterion_name: str, signature: JudgeSignature
) -> int:
    """Return how many of the pool's items a calibration showed as disagreements under another definition."""
    agreed = {item.key: True for item in pool.items}
    current = AgreementSnapshot(str(signature), agreed, definition=signature.definition_id)
    return len(summarize_history(load_snapshots(store, criterion_name), [], current).shown_before_edit)


def _list_held_out_errors(pool: CandidatePool, selection: Selection) -> list[int]:
    """A judge that passed out of sample needs no correction."""
    if selection.decision.verdict == "pass":
        return []
    return [pool.items[row].key for row in np.flatnonzero(selection.credits < 1)]
