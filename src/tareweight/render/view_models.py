"""The layout of a result, shared by the terminal, Markdown and HTML."""

from typing import Literal

from msgspec import Struct, field

from tareweight.core.formatting import Unit, format_estimate, format_interval, format_value
from tareweight.core.results import Estimate, Example

_DEFAULT_EXAMPLE_COUNT = 3
_EXPANDED_EXAMPLE_COUNT = 50


class EstimateCell(Struct, frozen=True):
    """An estimate in a table. HTML also plots it, with a mark at `limit`."""

    estimate: Estimate
    unit: Unit = "share"
    limit: float | None = None
    axis_range: tuple[float, float] | None = None  # of a score: its scale

    @property
    def value(self) -> str:
        return format_value(self.estimate.value, self.unit)

    @property
    def interval(self) -> str:
        return format_interval(self.estimate, self.unit)

    def __str__(self) -> str:
        return format_estimate(self.estimate, self.unit)


class StatusCell(Struct, frozen=True):
    """A status in a table, coloured by its meaning."""

    status: Literal[
        "pass",
        "fail",
        "inconclusive",
        "skipped",
        "advice",
        "worse",
        "drift",
        "ungated",
        "invalid",
        "interrupted",
    ]

    def __str__(self) -> str:
        return self.status


Cell = str | EstimateCell | StatusCell


class TableBlock(Struct, frozen=True):
    title: str
    header: tuple[str, ...]
    rows: list[tuple[Cell, ...]]
    is_confusion_matrix: bool = False
    row_urls: list[str] = field(default_factory=list)  # each row's page in `tare view`


class TextBlock(Struct, frozen=True):
    """A titled paragraph, with the items that illustrate it."""

    title: str
    text: str = ""
    examples: list[Example] = field(default_factory=list)
    is_expanded: bool = False  # the examples are the main content, so a terminal shows many
    total_count: int = 0  # the number of such items, where `examples` are only some of them

    @property
    def visible_examples(self) -> list[Example]:
        return self.examples[: _EXPANDED_EXAMPLE_COUNT if self.is_expanded else _DEFAULT_EXAMPLE_COUNT]


Block = TableBlock | TextBlock
