"""The filters of the item list. Their names and values are the parameters of its URL."""

from datetime import date
from typing import Literal

from msgspec import Struct

Scope = Literal["outputs", "answers", "pairs"]
OUTPUT_FILTERS = ("run", "week", "check", "trigger", "outcome")  # only the rows of runs have these


class ItemFilter(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """All filters must hold. An empty one matches every item."""

    scope: Scope = "outputs"  # the rows of runs, or the distinct answers or pairs that any command stored
    q: str = ""  # text that the item contains
    id: str = ""
    run: str = ""  # without it, each row is in the state of its latest run
    week: date | None = None  # any day of the week
    system: str = ""
    slice: str = ""  # COLUMN=VALUE
    criterion: str = ""  # restricts `outcome`, `verdict`, `label` and `disagreement`
    check: str = ""  # the name of a check that failed
    trigger: str = ""  # the name of a trigger that fired
    outcome: Literal["", "failure", "success"] = ""
    verdict: Literal["", "pass", "fail", "a", "tie", "b", "unscored", "judged"] = ""
    label: Literal["", "pass", "fail", "a", "tie", "b", "any", "none"] = ""
    disagreement: Literal["", "human", "checks", "order"] = ""
    calibration: str = ""  # a result's id, or "latest"

    @property
    def slice_column(self) -> str:
        return self.slice.partition("=")[0]

    @property
    def slice_value(self) -> str:
        return self.slice.partition("=")[2]
