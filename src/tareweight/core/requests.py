"""What a workflow sends to an evaluator."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tareweight.core.items import Item
from tareweight.core.verdicts import Mode


class JudgeRequest(Struct, frozen=True, gc=False):
    """One answer to grade, or two to choose between, in the order presented.

    `item` supplies the question and the criterion's input fields. A probe passes other `answers` than the
    item's own.
    """

    item: Item
    answers: tuple[str, ...]
    repeat_index: int = 0  # requests that differ only in this are sent and cached separately
    bypass_cache: bool = False
    system_prompt: str | None = None  # set by the evaluator, for the provider

    @property
    def mode(self) -> Mode:
        return "pairwise" if len(self.answers) == 2 else "rubric"

    def to_row(self) -> dict[str, Any]:
        """Return the item's row for a function judge, with the answer that is being graded."""
        row = self.item.to_row()
        return row if self.mode == "pairwise" else {**row, "answer": self.answers[0]}


def bypass_cache_for_first(requests: Sequence[JudgeRequest]) -> list[JudgeRequest]:
    """Make the first request a live call, which reveals the model version that the cache is keyed on."""
    return [*(replace(request, bypass_cache=True) for request in requests[:1]), *requests[1:]]
