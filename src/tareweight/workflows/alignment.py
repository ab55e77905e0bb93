"""Joining several systems' answers to the same questions. The join holds hashes, and no text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct, structs

from tareweight.core.errors import InputError
from tareweight.core.formatting import format_truncated_list
from tareweight.core.hashing import compute_hash64
from tareweight.core.items import EVIDENCE_FIELDS, Answer, Pair
from tareweight.core.sequences import MappedSequence, select_elements
from tareweight.metrics.labels import aggregate_labels
from tareweight.render.messages.systems import describe_question_matching, describe_unmatched_rows
from tareweight.stats.grouping import group_rows
from tareweight.stats.sampling import BoolArray, IntArray, count_prior_occurrences, hash_keys
from tareweight.workflows.loading import LoadedDataset
from tareweight.workflows.pairing import build_pair, strip_system_prompt
from tareweight.workflows.spooled_items import SpooledItems

_HASH_COLUMNS = np.dtype([(name, np.int64) for name in ("row", "name", "question")])


class Alignment(Struct, frozen=True):
    """Rows of mutually comparable answers, stored consecutively. Each row has at least two systems."""

    answers: Sequence[Answer]
    system_indices: IntArray  # of each answer
    row_sizes: IntArray
    warnings: list[str]

    @property
    def row_starts(self) -> IntArray:
        return np.cumsum(self.row_sizes) - self.row_sizes


class _IndexedAnswers(Struct, frozen=True):
    answers: Sequence[Answer]  # with each answer's rater rows merged
    join_keys: IntArray
    question_hashes: IntArray  # 0 where there is no question


class PairedSystems(Struct, frozen=True):
    names: tuple[str, str]  # of the old system and the new one
    dataset: LoadedDataset[Pair]
    answers: tuple[Sequence[Answer], Sequence[Answer]]  # each system's, in the order of the pairs


def pair_two_systems(
    old: LoadedDataset[Answer], new: LoadedDataset[Answer], input_fields: Sequence[str]
) -> PairedSystems:
    """Join two datasets, each of which must contain the answers of one system."""
    for dataset in (old, new):
        if dataset.kind is not Answer:
            raise InputError(
                f"{dataset.name} already contains pairs. Give it alone, or give two files of answers."
            )
        if len(systems := {answer.system for answer in dataset.items}) > 1:
            raise InputError(
                f"{dataset.name} contains {len(systems)} systems. Each of the two files must contain one."
            )
    alignment = align_answers([old, new], input_fields)
    old_answers, new_answers = (
        select_elements(alignment.answers, range(side, len(alignment.answers), 2)) for side in (0, 1)
    )
    candidate_names = (old_answers[0].system, new_answers[0].system), (old.name, new.name), ("old", "new")
    old_name, new_name = next((a, b) for a, b in candidate_names if a and b and a != b)

    def build_named_pair(a: Answer, b: Answer) -> Pair:
        pair = build_pair(a, b, input_fields)
        pair.model_a, pair.model_b = pair.model_a or old_name, pair.model_b or new_name
        return pair

    pairs = LoadedDataset(
        f"{old.name} and {new.name}",
        Pair,
        SpooledItems(Pair, map(build_named_pair, old_answers, new_answers)),
        recorded_judge=old.recorded_judge,
        warnings=(*old.warnings, *new.warnings, *alignment.warnings),
        evidence_fields=tuple(
            name for name in EVIDENCE_FIELDS if name in old.evidence_fields + new.evidence_fields
        ),
    )
    return PairedSystems((old_name, new_name), pairs, (old_answers, new_answers))


def group_by_system(dataset: LoadedDataset[Answer]) -> dict[str, LoadedDataset[Answer]]:
    """Split `dataset` by `system`. Ids count as join keys only if some id occurs in several systems."""
    indices_by_name: dict[str, int] = {}
    rows = (
        (indices_by_name.setdefault(answer.system, len(indices_by_name)), hash(answer.id))
        for answer in dataset.items
    )
    system_indices, id_hashes = np.fromiter(rows, np.dtype((np.int64, 2)), len(dataset.items)).T
    if len(indices_by_name) < 2:
        system = dataset.items[0].system
        description = f"only the system {system!r}" if system else "no `system` column"
        raise InputError(
            f"There is nothing to compare: {dataset.name} has {description}. "
            "Name each answer's system in that column, or give one file for each system."
        )
    groups = group_rows(system_indices)
    if "" in indices_by_name:
        unnamed_answer = dataset.items[groups.first_indices[indices_by_name[""]]]
        raise InputError(f"{dataset.name}: row {unnamed_answer.id!r} has no `system`, but other rows do.")
    has_shared_ids = dataset.has_ids and _find_ambiguous_keys(id_hashes, system_indices).any()
    return {
        system: replace(
            dataset,
            name=f"{dataset.name} ({system})",
            items=select_elements(dataset.items, indices),
            has_ids=bool(has_shared_ids),
        )
        for system, indices in zip(
            indices_by_name, np.split(groups.indices, groups.starts[1:-1]), strict=True
        )
    }


def align_answers(systems: Sequence[LoadedDataset[Answer]], input_fields: Sequence[str]) -> Alignment:
    """Join rows by id if all `systems` have ids, and otherwise by question; never by position."""
    names_without_ids = [dataset.name for dataset in systems if not dataset.has_ids]
    key_name = "question" if names_without_ids else "id"
    tables = [_index_answers(dataset, input_fields, by_id=not names_without_ids) for dataset in systems]
    answer_counts = np.array([len(table.answers) for table in tables])
    groups = group_rows(np.concatenate([table.join_keys for table in tables]))
    system_indices = np.repeat(np.arange(len(tables)), answer_counts)[groups.indices]
    answer_indices = groups.indices - (np.cumsum(answer_counts) - answer_counts)[system_indices]
    answers_by_system = [table.answers for table in tables]

    def get_answer(system_index: int, answer_index: int) -> Answer:
        return answers_by_system[system_index][answer_index]

    answers = MappedSequence(get_answer, system_indices, answer_indices)
    questions = np.concatenate([table.question_hashes for table in tables])[groups.indices]
    row_starts = np.repeat(groups.starts[:-1], groups.sizes)
    conflicts = np.flatnonzero(
        (questions != questions[row_starts]) & (questions != 0) & (questions[row_starts] != 0)
    )
    if len(conflicts):
        first, second = (
            systems[system_indices[index]].name for index in (row_starts[conflicts[0]], conflicts[0])
        )
        raise InputError(
            f"The id {answers[conflicts[0]].id!r} has different questions in {first} and {second}."
        )
    is_matched = np.repeat(groups.sizes > 1, groups.sizes)
    if not is_matched.any():
        names = format_truncated_list([dataset.name for dataset in systems])
        raise InputError(f"{names} have no {key_name} in common, so no answers can be compared.")

    warnings = []
    if 0 < len(names_without_ids) < len(systems):
        warnings.append(describe_question_matching(names_without_ids[0]))
    unmatched = np.flatnonzero(~is_matched)
    for system_index, first_index, count in zip(
        *np.unique(system_indices[unmatched], return_index=True, return_counts=True), strict=True
    ):
        example = getattr(answers[unmatched[first_index]], key_name)
        warnings.append(describe_unmatched_rows(systems[system_index].name, key_name, int(count), example))
    system_indices = system_indices[is_matched]
    answers = MappedSequence(get_answer, system_indices, answer_indices[is_matched])
    return Alignment(answers, system_indices, groups.sizes[groups.sizes > 1], warnings)


def _index_answers(
    dataset: LoadedDataset[Answer], input_fields: Sequence[str], *, by_id: bool
) -> _IndexedAnswers:
    def hash_answer(answer: Answer) -> tuple[int, int, int]:
        if not (by_id or answer.question):
            raise InputError(
                f"{dataset.name} needs ids or questions, to join its rows with the other systems'."
            )
        name = answer.id if by_id else answer.question
        # Questions may differ in whitespace. The hash of an empty string is 0.
        return hash((answer.id, answer.key)), hash(name), hash(" ".join(answer.question.split()))

    hashes = np.fromiter(map(hash_answer, dataset.items), _HASH_COLUMNS, len(dataset.items))
    answers, rater_rows = dataset.items, group_rows(hashes["row"])
    if len(rater_rows) < len(answers):
        hashes = hashes[rater_rows.first_indices]
        answers = MappedSequence(
            lambda index: _merge_rater_rows([dataset.items[row] for row in rater_rows.get_rows(index)]),
            range(len(rater_rows)),
        )
    names, contexts = hashes["name"], np.zeros(len(hashes), np.int64)
    for index in np.flatnonzero(_find_ambiguous_keys(names, np.arange(len(names)))).tolist():
        contexts[index] = _hash_context(answers[index], input_fields)
    # "Tell me more" in two different chats is two questions. Exact repeats are matched in order.
    keys = hash_keys(names, contexts * _find_ambiguous_keys(names, contexts))
    return _IndexedAnswers(answers, hash_keys(keys, count_prior_occurrences(keys)), hashes["question"].copy())


def _find_ambiguous_keys(keys: IntArray, values: IntArray) -> BoolArray:
    """Return which rows have a key that occurs with several `values`."""
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return (np.bincount(inverse, values != values[first_indices][inverse]) > 0)[inverse]


def _hash_context(answer: Answer, input_fields: Sequence[str]) -> int:
    history = strip_system_prompt(answer.history)
    return compute_hash64(history, answer.question, *map(answer.get_column, input_fields))


def _merge_rater_rows(rows: list[Answer]) -> Answer:
    """Merge rows with the same id and content into one answer, with the aggregate of their labels."""
    return structs.replace(rows[0], human=aggregate_labels([row.human for row in rows if row.human]))
