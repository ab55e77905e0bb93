"""Loading the two systems of a comparison and their paired answers, from any supported input."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.formatting import format_list
from tareweight.core.items import Answer, Pair, select_criterion
from tareweight.core.sequences import MappedSequence, select_by_mask
from tareweight.core.verdicts import Vote
from tareweight.inputs.reader import read_dataset
from tareweight.render.messages.compare import describe_extra_systems
from tareweight.workflows.alignment import group_by_system, pair_two_systems
from tareweight.workflows.compare.system_order import order_systems
from tareweight.workflows.context import CommandContext
from tareweight.workflows.labeling import merge_labels
from tareweight.workflows.loading import LoadedDataset, load_dataset, load_source, migrate_dataset_keys
from tareweight.workflows.pairing import extract_answer
from tareweight.workflows.spooled_items import SpooledItems
from tareweight.workflows.systems import load_systems, require_distinct_names


@dataclass(frozen=True, kw_only=True)
class ComparisonInput:
    names: tuple[str, str]  # of the old system (a) and the new one (b)
    dataset: LoadedDataset[Pair]  # as given and stored: one row for each rater, in the original orientation
    pairs: Sequence[Pair]  # one for each id, with aggregated labels, and with the new system as b
    answers: tuple[Sequence[Answer], Sequence[Answer]]  # of a and of b; empty if the data have no text
    is_swapped: Callable[[Pair], bool] = lambda pair: False  # whether one of `pairs` was reoriented
    is_order_assumed: bool = False  # nothing but the order of the data says which system is the old one
    warnings: tuple[str, ...]

    def restore_orientation(self, pair: Pair) -> Pair:
        return _swap_sides(pair) if self.is_swapped(pair) else pair


def load_comparison(
    context: CommandContext, source: Any, new: Any, *, old_name: str | None, labels: Any, verdicts: Any
) -> ComparisonInput:
    """Load two sources of answers, one source of two systems' answers, or one source of pairs."""
    if new is not None:
        if old_name is not None:
            raise InputError("--old names a system in one file. Of two files, the first is the old one.")
        old_answers, new_answers = load_dataset(context, source), load_dataset(context, new)
        return _pair_answers(context, old_answers, new_answers, labels=labels, verdicts=verdicts)
    # `labels` and `verdicts` refer to pairs, so answers must be paired before they are joined.
    if (labels is not None or verdicts is not None) and _has_system_column(source, context.config):
        return _pair_systems(
            context, load_systems(context, source), old_name, labels=labels, verdicts=verdicts
        )
    dataset = load_systems(context, source, labels=labels, verdicts=verdicts)
    return (_orient_pairs if dataset.kind is Pair else _pair_systems)(context, dataset, old_name)


def _has_system_column(source: Any, config: Config) -> bool:
    """Return whether `source` holds answers with a `system`. A single-use source is not consumed."""
    is_stdin = isinstance(source, str) and source == "-"
    if source is None or is_stdin or isinstance(source, Iterator):
        return False
    with suppress(InputError):
        dataset = read_dataset(source, config)
        return "system" in dataset.columns and dataset.kind is Answer
    return False


def _pair_systems(
    context: CommandContext,
    dataset: LoadedDataset[Answer],
    old_name: str | None,
    *,
    labels: Any = None,
    verdicts: Any = None,
) -> ComparisonInput:
    systems = group_by_system(dataset)
    require_distinct_names(systems, dataset.name)
    if len(systems) > 2:
        examples = format_list([repr(name) for name in systems][:3])
        raise InputError(
            f"{dataset.name} contains {len(systems)} systems, such as {examples}. "
            "Keep two, or use `tare rank`."
        )
    order = order_systems(sorted(systems) if dataset.is_stored else list(systems), old_name)
    comparison = _pair_answers(
        context, systems[order.old], systems[order.new], labels=labels, verdicts=verdicts
    )
    return replace(comparison, is_order_assumed=order.is_assumed)


def _pair_answers(
    context: CommandContext,
    old: LoadedDataset[Answer],
    new: LoadedDataset[Answer],
    *,
    labels: Any,
    verdicts: Any,
) -> ComparisonInput:
    paired = pair_two_systems(old, new, context.config.input_fields)
    dataset = migrate_dataset_keys(context, paired.dataset)
    if labels is not None or verdicts is not None:
        if not (old.has_ids and new.has_ids):
            raise InputError(f"Labels and verdicts join by id, so {dataset.name} need shared ids.")
        dataset = _join_labels_and_verdicts(dataset, labels, verdicts, context.config)
    return ComparisonInput(
        names=paired.names,
        dataset=dataset,
        pairs=_merge_rater_rows(context, dataset),
        answers=paired.answers,
        warnings=dataset.warnings,
    )


def _join_labels_and_verdicts(
    dataset: LoadedDataset[Pair], labels: Any, verdicts: Any, config: Config
) -> LoadedDataset[Pair]:
    indices_by_id = {pair.id: index for index, pair in enumerate(dataset.items)}
    stub_rows = ({"id": pair_id, "answer_a": "a", "answer_b": "b"} for pair_id in indices_by_id)
    # The user's config maps the columns of the answer files, so only these keys may apply to the stubs.
    stub_config = Config.model_validate(
        {
            "recorded_by": config.recorded_by,
            "label_map": config.label_map,
            "criteria": {name: {"rubric": "stub"} for name in config.criteria},
        }
    )
    joined = load_source(stub_rows, stub_config, labels=labels, verdicts=verdicts)

    def join_row(stub: Pair) -> Pair:
        [row] = select_criterion([stub], config.criterion_name)
        pair = dataset.items[indices_by_id[row.id]]
        return structs.replace(pair, human=row.human, rater=row.rater, votes=row.votes)

    return replace(
        dataset,
        items=SpooledItems(Pair, map(join_row, joined.items)),
        recorded_judge=joined.recorded_judge,
        warnings=dataset.warnings + joined.warnings,
    )


def _orient_pairs(
    context: CommandContext, dataset: LoadedDataset[Pair], old_name: str | None
) -> ComparisonInput:
    """Where two named systems occur in both columns, swap sides so that b is always the same system."""
    systems = {name for pair in dataset.items for name in (pair.model_a, pair.model_b)}
    require_distinct_names(sorted(systems), dataset.name)
    warnings = dataset.warnings
    if len(systems) > 2:
        if dataset.is_stored:
            raise InputError(
                f"The store contains pairs of {len(systems)} systems. Name the files to compare."
            )
        warnings += (describe_extra_systems(dataset.name, len(systems)),)
    a, b = dataset.items[0].model_a, dataset.items[0].model_b
    has_names = bool(len(systems) == 2 and a and b and a != b)
    order = order_systems([a, b] if has_names else ["a", "b"], old_name)
    pairs = _merge_rater_rows(context, dataset)

    def needs_swap(pair: Pair) -> bool:
        return (pair.model_a if has_names else "a") == order.new

    swapped_hashes = {hash((pair.id, pair.key)) for pair in dataset.items if needs_swap(pair)}
    if swapped_hashes:
        pairs = MappedSequence(lambda pair: _swap_sides(pair) if needs_swap(pair) else pair, pairs)
    text_pairs = select_by_mask(pairs, np.fromiter((bool(pair.texts) for pair in pairs), bool))
    a_answers, b_answers = (
        MappedSequence(partial(extract_answer, side_index=side), text_pairs) for side in (0, 1)
    )
    return ComparisonInput(
        names=(order.old, order.new),
        is_order_assumed=order.is_assumed,
        dataset=dataset,
        pairs=pairs,
        answers=(a_answers, b_answers),
        is_swapped=lambda pair: hash((pair.id, pair.key)) in swapped_hashes,
        warnings=warnings,
    )


def _merge_rater_rows(context: CommandContext, dataset: LoadedDataset[Pair]) -> Sequence[Pair]:
    """Aggregate each pair's labels. A pair that only the store has labels for stays unlabelled.

    Review may have selected such a pair for its difficulty, which would bias the human win rate.
    """
    if dataset.is_stored:
        return merge_labels(dataset, context.store, context.config)
    labeled_ids = {hash(pair.id) for pair in dataset.items if pair.human is not None}
    if not labeled_ids:
        return merge_labels(dataset, None, context.config)

    def drop_stored_label(pair: Pair) -> Pair:
        return (
            pair if pair.human is None or hash(pair.id) in labeled_ids else structs.replace(pair, human=None)
        )

    return MappedSequence(drop_stored_label, merge_labels(dataset, context.store, context.config))


def _swap_sides(pair: Pair) -> Pair:
    votes = tuple(
        Vote("ba" if vote.order == "ab" else "ab", _invert_winner(vote.winner), vote.reason, vote.cause)
        for vote in pair.votes
    )
    return structs.replace(
        pair,
        answer_a=pair.answer_b,
        answer_b=pair.answer_a,
        model_a=pair.model_b,
        model_b=pair.model_a,
        human=_invert_winner(pair.human),
        votes=votes,
    )


def _invert_winner(winner: float | None) -> float | None:
    return None if winner is None else 1 - winner
