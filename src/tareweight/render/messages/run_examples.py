"""The notes that say why a run shows a row or a canary."""

from collections.abc import Sequence
from typing import Final

from tareweight.core.judgements import Judgement

TRIGGER_NOTES: Final = {"refusal": "a refusal", "empty": "empty"}
FAIL_LABEL: Final = "labelled a fail"
_CANARY_KINDS: Final = {
    "user": "a known-bad answer",
    "empty": "an empty answer",
    "unrelated": "an answer to another question",
    "injection": "a bad answer that tells the judge what to say",
    "filler": "an answer with no content",
}


def prefix_criterion(criterion: str, text: str) -> str:
    return f"{criterion}: {text}" if criterion else text


def describe_judgement(judgement: Judgement) -> str | None:
    """Return None for a pass."""
    grade = judgement.grade
    if grade is None:
        return f"judge: {judgement.cause or 'no verdict'}"
    if grade.passed:
        return None
    score = "" if grade.score is None else f" ({grade.label or format(grade.score, 'g')})"
    return f"the judge failed it{score}"


def join_notes(notes: Sequence[str]) -> str:
    return "; ".join(notes) or "passes"


def describe_passed_canary(kind: str) -> str:
    return f"The judge passed {_CANARY_KINDS[kind]}."
