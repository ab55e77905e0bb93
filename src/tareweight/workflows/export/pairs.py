"""Stored pairs as batches of an export's columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tareweight.core.items import Pair
from tareweight.core.preferences import ORDERS, resolve_winner
from tareweight.core.verdicts import Vote
from tareweight.store.export import iter_comparisons, iter_pairs
from tareweight.store.project import Store
from tareweight.workflows.export.columns import (
    Cells,
    Columns,
    add_criterion_suffix,
    serialize_verdict,
    to_columns,
)
from tareweight.workflows.export.items import build_batch, iter_sorted_batches, list_recorded_verdicts
from tareweight.workflows.export.labels import LabelColumns


def iter_pair_batches(store: Store, label_columns: LabelColumns) -> Iterator[Columns]:
    comparisons: dict[int, dict[str, Any]] = defaultdict(dict)
    for row in iter_comparisons(store):
        comparisons[row.key][row.criterion] = row
    for pairs in iter_sorted_batches(iter_pairs(store), Pair):
        keys = [pair.key for pair in pairs]
        columns = to_columns([_build_pair_cells(pair, comparisons[pair.key]) for pair in pairs])
        columns |= label_columns.build_columns(keys, [pair.id for pair in pairs], [""] * len(pairs))
        yield build_batch(pairs, columns)


def _build_pair_cells(pair: Pair, comparisons: Mapping[str, Any]) -> Cells:
    recorded_votes = {name: record.votes for name, record in list_recorded_verdicts(pair).items()}
    cells: Cells = {}
    for criterion in dict.fromkeys([*recorded_votes, *comparisons]):
        comparison = comparisons.get(criterion)
        votes = _select_votes(recorded_votes.get(criterion, ()), comparison)
        cells |= add_criterion_suffix(
            _build_vote_cells(votes) | {"judge": comparison and comparison.judge}, criterion
        )
    return cells


def _build_vote_cells(votes: Sequence[Vote]) -> Cells:
    """A pair is unscored if either order is, since the other alone may reflect position bias."""
    is_scored = all(vote.winner is not None for vote in votes)
    cells: Cells = {"winner": serialize_verdict(resolve_winner(votes)) if is_scored else None}
    for vote in votes:
        cells[f"winner_{vote.order}"] = serialize_verdict(vote.winner)
        cells[f"reason_{vote.order}"] = vote.reason
        cells[f"cause_{vote.order}"] = vote.cause
    return cells


def _select_votes(recorded_votes: Sequence[Vote], comparison: Any) -> Sequence[Vote]:
    """Return the votes of the current comparison, or the pair's recorded ones if they agree with it."""
    if comparison is None:
        return recorded_votes
    columns = comparison._mapping
    recorded_winners = {vote.order: vote.winner for vote in recorded_votes}
    if recorded_votes and all(recorded_winners.get(order) == columns[order] for order in ORDERS):
        return recorded_votes
    return [
        Vote(order, columns[order], columns[f"reason_{order}"] or "", columns[f"cause_{order}"])
        for order in ORDERS
        if columns[order] is not None or columns[f"cause_{order}"]
    ]
