"""The vocabulary of human labels and recorded verdicts."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Final, NamedTuple

from tareweight.core.verdicts import A_WINS, B_WINS, FAIL, PASS, TIE
from tareweight.inputs.aliases import normalize_header, normalize_text

_PASS_LABELS = (
    "pass passed passes yes y true t good ok okay correct right accept accepted acceptable approve approved "
    "success positive thumbsup ✓ ✔ ✅ 👍 wahr vrai verdadero verdadeiro vero waar ja oui sí sim"
)
_FAIL_LABELS = (
    "fail failed fails failure no n false f bad notok incorrect wrong reject rejected unacceptable "
    "negative thumbsdown ✗ ✘ ❌ 👎 falsch faux falso onwaar nein non não"
)
GRADE_LABELS: Final = dict.fromkeys(_PASS_LABELS.split(), PASS) | dict.fromkeys(_FAIL_LABELS.split(), FAIL)

_TIE_LABELS = "tie tied draw equal same both neither tiebothbad bothbad bothgood tiebothgood"
_WINNER_TEMPLATES = (
    "{}",
    "model{}",
    "answer{}",
    "response{}",
    "output{}",
    "assistant{}",
    "{}wins",
    "{}isbetter",
)
WINNER_LABELS: Final = {
    **{template.format("a"): A_WINS for template in _WINNER_TEMPLATES},
    **{template.format("b"): B_WINS for template in _WINNER_TEMPLATES},
    **dict.fromkeys(_TIE_LABELS.split(), TIE),
    "left": A_WINS,
    "right": B_WINS,
}

# Values of a verdict cell that mean the judge failed.
UNSCORED_MARKERS: Final = frozenset({"error", "unscored", "timeout"})
# Causes of an unscored item.
GRADER_ERROR: Final = "grader error"
NO_VERDICT: Final = "no verdict recorded"

_NUMBER_PATTERN = re.compile(
    r"(?P<value>-?\d{0,7}[.,]?\d{1,30}(?:e-\d{1,3}|e\+?\d\d?)?)"
    r" ?(?:(?P<percent>%)|(?:/|out of) ?(?P<maximum>\d{1,7}))?",
    re.ASCII,
)
_DECORATION_PATTERN = re.compile(r"[\s_\"'*\[\]\u200b-\u200d\ufe0f\ufeff]+|[.!]$|(?<=[a-z])-(?=[a-z])")
_COMMON_RANGES = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))


class NumericLabel(NamedTuple):
    """A number, as in `8`, `8/10` or `80%`."""

    value: float
    denominator: float | None


def normalize_label(label: str) -> str:
    return _DECORATION_PATTERN.sub("", normalize_text(label))


def parse_numeric_label(label: str) -> NumericLabel | None:
    match = _NUMBER_PATTERN.fullmatch(normalize_text(label).replace("\N{MINUS SIGN}", "-"))
    if not match:
        return None
    denominator = "100" if match["percent"] else match["maximum"]
    return NumericLabel(float(match["value"].replace(",", ".")), float(denominator) if denominator else None)


def suggest_range(scores: Collection[float]) -> str | None:
    """Return the narrowest of the usual ranges that contains `scores`, as a `scale` setting."""
    ranges = (f"{low}-{high}" for low, high in _COMMON_RANGES if low <= min(scores) and max(scores) <= high)
    return next(ranges, None)


def is_label(text: str) -> bool:
    """Return whether `text` is a pass, a fail, a winner or a score in one of the usual ranges."""
    if normalize_label(text) in GRADE_LABELS or normalize_header(text) in WINNER_LABELS:
        return True
    number = parse_numeric_label(text)
    return number is not None and suggest_range([number.value]) is not None


def get_class_name(index: Any, class_names: Sequence[Any]) -> Any:
    """Decode a Hugging Face ClassLabel, which is an index into `class_names`, so that 0 may mean "good"."""
    if type(index) is not int:
        return index
    return class_names[index] if 0 <= index < len(class_names) else None


class LabelMap:
    """The `label_map` setting. Lookup ignores case and decoration, and 1 matches 1.0."""

    def __init__(self, targets: Mapping[str, str]) -> None:
        self._targets = {self._to_key(word): target for word, target in targets.items()}

    def get_target(self, label: str) -> str | None:
        return self._targets.get(self._to_key(label)) if self._targets else None

    @staticmethod
    def _to_key(label: str) -> str | NumericLabel:
        return parse_numeric_label(label) or normalize_label(label) or label
