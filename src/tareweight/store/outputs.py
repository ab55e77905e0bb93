"""Encoding a batch of a run as rows of `outputs` and `judgements`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import defstruct, json
from numpy.typing import NDArray
from sqlalchemy import Connection

from tareweight.store.items import save_bodies
from tareweight.store.records import JudgementColumns, OutputBatch, RunRecord
from tareweight.store.schema import judgements, outputs
from tareweight.store.statements import encode_array, get_flag_type, insert_columns, replace_nul_characters
from tareweight.store.supersession import RunRows, supersede_outputs
from tareweight.store.tags import OUTCOME_VALUES, Tag, TagKind, save_tag_sets

_SIMILARITY_DIGITS = 6
_OUTCOMES_BY_CODE = (False, True, None)


def append_outputs(
    connection: Connection, project: str, run: RunRecord, run_number: int, start: int, batch: OutputBatch
) -> None:
    """Store the items, outputs and judgements of `batch`, whose first row has the position `start`."""
    is_judged = {
        name: ~np.isnan(columns.inclusion_probabilities) for name, columns in batch.judgements.items()
    }
    timestamps = np.nan_to_num(batch.timestamps, nan=run.created_at)
    resolution = supersede_outputs(
        connection, run_number, RunRows(batch.keys, batch.occurrences, timestamps, is_judged)
    )
    flag_type = get_flag_type(connection)
    positions = np.arange(start, start + len(batch.keys))
    judge_sets = resolution.judge_sets.tolist()
    output_columns = {
        "run": run_number,
        "position": positions.tolist(),
        "is_current": encode_array(resolution.is_current, flag_type),
        "key": batch.keys.tolist(),
        "project": project,
        "occurrence": batch.occurrences.tolist(),
        "version": save_bodies(connection, project, batch.keys, batch.bodies, is_pair=False),
        "timestamp": encode_array(resolution.timestamps, float),
        "has_timestamp": encode_array(np.isfinite(batch.timestamps), flag_type),
        "question": batch.questions.tolist(),
        "id": _encode_texts(batch.ids),
        "system": _encode_texts(batch.systems),
        "cost": encode_array(batch.costs, float),
        "latency": encode_array(batch.latencies, float),
        "clean": encode_array(batch.clean, flag_type),
        "tag_set": _save_tags(connection, batch),
        "judge_set": judge_sets[0] if _is_constant(judge_sets) else judge_sets,
        "check_reasons": _encode_sparse_json(batch.check_reasons, range(len(positions))),
        "similarity": _encode_similarity(batch.similarity),
    }
    insert_columns(connection, outputs, output_columns)
    for criterion, is_row_judged in is_judged.items():
        indices = np.flatnonzero(is_row_judged)
        identity_columns = {
            "run": run_number,
            "position": positions[indices].tolist(),
            "project": project,
            "criterion": criterion,
            "is_current": encode_array(resolution.is_current[indices], flag_type),
            "key": batch.keys[indices].tolist(),
            "occurrence": batch.occurrences[indices].tolist(),
            "judge": replace_nul_characters(run.criteria[criterion].judge),
        }
        value_columns = _encode_judgements(batch.judgements[criterion], indices, flag_type)
        insert_columns(connection, judgements, identity_columns | value_columns)


def _encode_judgements(columns: JudgementColumns, indices: NDArray[Any], flag_type: type) -> dict[str, Any]:
    index_list = indices.tolist()
    return {
        "inclusion_probability": encode_array(columns.inclusion_probabilities[indices], float),
        "passed": encode_array(columns.passed[indices], flag_type),
        "score": encode_array(columns.scores[indices], float),
        "label": _encode_sparse_texts(columns.labels, index_list),
        "error": _encode_sparse_texts(columns.errors, index_list),
        "cause": _encode_sparse_texts(columns.causes, index_list),
        "reason": _encode_sparse_texts(columns.reasons, index_list),
        "probabilities": _encode_sparse_json(columns.probabilities, index_list),
    }


def _save_tags(connection: Connection, batch: OutputBatch) -> list[int]:
    """Store each distinct combination of tags once, and return each row's tag set."""
    choices: list[list[Tag]] = []  # for each column, its tag by code
    codes: list[NDArray[Any]] = []
    outcome_groups: dict[TagKind, Any] = {"check": batch.checks, "trigger": batch.triggers}
    for kind, columns in outcome_groups.items():
        for name, outcomes in columns.items():
            choices.append([Tag(kind, name, OUTCOME_VALUES[outcome]) for outcome in _OUTCOMES_BY_CODE])
            codes.append(np.nan_to_num(outcomes, nan=_OUTCOMES_BY_CODE.index(None)).astype(np.int32))
    for name, values in batch.slices.items():
        codes_by_value = {value: code for code, value in enumerate(dict.fromkeys(values))}
        choices.append([Tag("slice", name, value) for value in codes_by_value])
        codes.append(np.fromiter(map(codes_by_value.__getitem__, values), np.int32))
    combinations = np.zeros(len(batch.keys), np.int64)
    for column_choices, column_codes in zip(choices, codes, strict=True):
        if combinations.max() >= 2**31:  # renumber, so that the product cannot overflow
            combinations = np.unique(combinations, return_inverse=True)[1]
        combinations = combinations * len(column_choices) + column_codes
    _, first_indices, combination_indices = np.unique(combinations, return_index=True, return_inverse=True)
    tag_sets = [
        [
            column_choices[column_codes[index]]
            for column_choices, column_codes in zip(choices, codes, strict=True)
        ]
        for index in first_indices
    ]
    set_ids: list[int] = np.array(save_tag_sets(connection, tag_sets))[combination_indices].tolist()
    return set_ids


def _is_constant(values: Sequence[Any]) -> bool:
    return values[0] == values[-1] and values.count(values[0]) == len(values)


def _encode_texts(texts: Sequence[str]) -> list[str] | str:
    if _is_constant(texts):
        return replace_nul_characters(texts[0])
    return list(map(replace_nul_characters, texts) if "\0" in "".join(texts) else texts)


def _encode_sparse_texts(texts: Mapping[int, str], indices: Sequence[int]) -> list[str | None] | None:
    if not texts:
        return None
    return [text and replace_nul_characters(text) for text in map(texts.get, indices)]


def _encode_sparse_json(values: Mapping[int, Any], indices: Sequence[int]) -> list[str | None] | None:
    if not values:
        return None
    return [json.encode(value).decode() if value else None for value in map(values.get, indices)]


def _encode_similarity(similarity: Mapping[str, NDArray[np.float64]]) -> list[str] | None:
    """NaN, the score of a row with no reference, is encoded as null."""
    if not similarity:
        return None
    row_type = defstruct("Scores", list(similarity), gc=False)
    rows = map(row_type, *(scores.round(_SIMILARITY_DIGITS).tolist() for scores in similarity.values()))
    return json.Encoder().encode_lines(rows).decode().splitlines()
