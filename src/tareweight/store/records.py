"""The values that the store takes and returns. Importing them does not import SQLAlchemy."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade

Columns = dict[str, NDArray[Any]]


class CriterionRecord(Struct, frozen=True):
    """How a run judged one criterion. `judge` is the signature as text, or a recorded judge's name."""

    judge: str
    rubric: str | None = None
    signature: Any = None  # stored as JSON, and loaded as JSON values
    score_range: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    id: str
    command: str = "run"
    created_at: float = field(default_factory=time.time)
    source: str = ""  # the name of the data
    verdict: str | None = None
    in_trends: bool = True
    criteria: dict[str, CriterionRecord] = field(default_factory=dict)  # empty if nothing was judged
    row_count: int = 0  # set by the store


@dataclass(frozen=True, kw_only=True)
class JudgementColumns:
    """One criterion's judgements of a batch. A row was judged if its inclusion probability is not NaN."""

    inclusion_probabilities: NDArray[np.float64]
    passed: NDArray[np.float64]
    scores: NDArray[np.float64]
    labels: Mapping[int, str] = field(default_factory=dict)
    reasons: Mapping[int, str] = field(default_factory=dict)
    errors: Mapping[int, str] = field(default_factory=dict)
    causes: Mapping[int, str] = field(default_factory=dict)
    probabilities: Mapping[int, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class OutputBatch:
    """Consecutive rows of a run, by column. NaN is a missing value, and an integer key is a row's index."""

    keys: NDArray[np.int64]
    occurrences: NDArray[np.int64]
    questions: NDArray[np.int64]
    ids: Sequence[str]
    systems: Sequence[str]
    bodies: Sequence[bytes]  # each item as JSON
    timestamps: NDArray[np.float64]
    costs: NDArray[np.float64]
    latencies: NDArray[np.float64]
    clean: NDArray[np.float64]
    checks: Mapping[str, NDArray[np.float64]]
    triggers: Mapping[str, NDArray[np.float64]]
    similarity: Mapping[str, NDArray[np.float64]]
    check_reasons: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    slices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    judgements: Mapping[str, JudgementColumns] = field(default_factory=dict)  # by criterion


class StoredJudgement(NamedTuple):
    grade: Grade | None
    reason: str = ""
    error: str | None = None
    cause: str | None = None
    probabilities: Mapping[str, float] | None = None


class StoredResult(NamedTuple):
    id: str
    created_at: float
    body: str  # the result as JSON
    verdict: str | None
    judge: str | None


class LabelRevision(NamedTuple):
    """A withdrawal's `label` has the value that was withdrawn, and the time of the withdrawal."""

    label: Label
    is_current: bool
    is_withdrawal: bool


class LabelCounts(NamedTuple):
    labelled: int
    failed: int


class LaterRows(NamedTuple):
    """The rows of one run whose timestamps are after some time."""

    run_id: str
    row_count: int
    latest_timestamp: float


class Keying(NamedTuple):
    """What content keys cover beside the conversation and the answers."""

    input_fields: tuple[str, ...]
    evidence_fields: tuple[str, ...]


class RowMove(NamedTuple):
    old_key: int
    new_key: int
    id: str
    system: str


@dataclass(frozen=True)
class TrendColumns:
    """The current outputs, by column. NaN is a missing value."""

    columns: Columns
    tag_columns: (
        Columns  # `checks.NAME`, `triggers.NAME` and `slices.NAME`, indexed by the column `tag_index`
    )
    judges: list[str]  # the column `judge` is an index into this list, or -1
    slice_values: dict[str, list[str]]  # the column `slices.NAME` is an index into NAME's list, or -1

    def take(self, indices: NDArray[Any]) -> Columns:
        """Return every column, the tag columns included, of the rows at `indices`."""
        selected = {name: column[indices] for name, column in self.columns.items()}
        tag_indices = selected.pop("tag_index")
        return selected | {name: column[tag_indices] for name, column in self.tag_columns.items()}
