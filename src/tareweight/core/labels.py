"""A human rater's verdict on an item."""

import time
from typing import Literal

from msgspec import Struct, field

from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.verdicts import Grade

LabelSource = Literal["file", "daily", "weekly", "calibration", "view"]


class Label(Struct, frozen=True, kw_only=True, gc=False):
    """One rater's `Grade` of an answer, or b's share of the win in a pair."""

    key: int
    value: Grade | float
    criterion: str = DEFAULT_CRITERION
    rater: str = ""
    source: LabelSource = "file"
    created_at: float = field(default_factory=time.time)
    inclusion_probability: float | None = None  # of being drawn for review, where it is known
    note: str = ""
    rubric: str | None = None  # the rubric in force when the label was given, where it is known
    was_verdict_visible: bool = False  # such a label is not blind, so it corrects no estimate
