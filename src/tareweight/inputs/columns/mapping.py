"""The mapping of a table's columns to item fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tareweight.core.items import Answer, Pair
from tareweight.inputs.aliases import TEXT_FIELDS
from tareweight.inputs.batches import RecordBatchReader
from tareweight.inputs.columns.matching import ColumnPath, ItemKind

_COMMON_FIELDS = {
    "id",
    "question",
    "messages",
    "history",
    "context",
    "criterion",
    "reference",
    "reworded",
    "rater",
    "timestamp",
    "human",
}
VERDICT_METADATA_FIELDS = {
    "reason",
    "cause",
    "judge",
    "probabilities",
}  # mapped only if there is a verdict column
_NUMERIC_FIELDS = {"confidence", "cost", "latency", "input_tokens", "output_tokens"}
_ANSWER_FIELDS = {"answer", "system", "model", "verdict"}
_PAIR_FIELDS = {"answer_a", "answer_b", "model_a", "model_b", "winner", "order"}
FIELDS_BY_KIND: dict[ItemKind, set[str]] = {
    Answer: _COMMON_FIELDS | VERDICT_METADATA_FIELDS | _NUMERIC_FIELDS | _ANSWER_FIELDS,
    Pair: _COMMON_FIELDS | VERDICT_METADATA_FIELDS | _PAIR_FIELDS,
}


@dataclass(frozen=True)
class ColumnMapping:
    kind: ItemKind
    headers: frozenset[str]
    fields: dict[str, ColumnPath]
    extras: dict[str, ColumnPath]  # the columns of `Item.extra`
    criterion_columns: dict[str, dict[str, ColumnPath]]  # of a wide table, by criterion and field
    judge_columns: dict[str, ColumnPath]  # verdicts in a column that is named after their judge
    alpaca_eval_column: ColumnPath | None = None  # holds preferences from 1 to 2
    expects_verdicts: bool = False  # whether an empty verdict is unscored, as in a verdict file

    @property
    def label_columns(self) -> set[ColumnPath]:
        columns = {
            self.fields.get(field) for field in ("human", "verdict", "winner", *VERDICT_METADATA_FIELDS)
        }
        columns.update(
            *(wide.values() for wide in self.criterion_columns.values()), self.judge_columns.values()
        )
        return set(filter(None, columns))

    @property
    def has_text(self) -> bool:
        return not TEXT_FIELDS.isdisjoint(self.fields)

    @property
    def verdict_field(self) -> str:
        return "winner" if self.kind is Pair else "verdict"

    @cached_property
    def column_names(self) -> frozenset[str]:
        """The names under which the resulting items have values."""
        names = {*self.fields, *self.extras}.union(*self.criterion_columns.values())
        if "messages" in self.fields:
            names |= {"question", "history", "answer"} if self.kind is Answer else {"question", "history"}
        return frozenset(names)


MappingFactory = Callable[[RecordBatchReader, Sequence[str]], ColumnMapping]
