"""The grading buttons of a criterion, and their keyboard shortcuts."""

from dataclasses import dataclass

from tareweight.core.scales import PASS_FAIL, NumericScale, PreferenceScale
from tareweight.core.verdicts import Grade
from tareweight.workflows.review.grading import CriterionPrompt


@dataclass(frozen=True)
class ChoiceButton:
    choice: str  # a key of `CriterionPrompt.choices`
    title: str
    keys: tuple[str, ...]  # what to type, or the lower-case name of a key; the first is displayed
    style: str = ""  # a class in site.css


_PAIR_BUTTONS = (
    ChoiceButton("1", "Answer 1", ("1", "arrowleft"), "position"),
    ChoiceButton("tie", "Tie", ("t",)),
    ChoiceButton("2", "Answer 2", ("2", "arrowright"), "position"),
)
_PASS_FAIL_BUTTONS = (
    ChoiceButton("fail", "Fail", ("f", "arrowleft"), "fail"),
    ChoiceButton("pass", "Pass", ("p", "arrowright"), "pass"),
)


def build_choice_buttons(prompt: CriterionPrompt) -> tuple[ChoiceButton, ...]:
    """A score is typed as it is written, and an ordered label as its rank."""
    scale = prompt.criterion.scale
    if isinstance(scale, PreferenceScale):
        return _PAIR_BUTTONS
    if scale == PASS_FAIL:
        return _PASS_FAIL_BUTTONS
    buttons = []
    for choice, grade in prompt.choices.items():
        assert isinstance(grade, Grade)
        number = f"{grade.score:g}"
        has_zero_shortcut = number == "10" and scale.name == "1-10"
        buttons.append(
            ChoiceButton(choice, choice, (number, "0") if has_zero_shortcut else (number,), grade.name)
        )
    return tuple(buttons)


def accepts_any_number(prompt: CriterionPrompt) -> bool:
    """Return whether the scale has scores between its buttons, as 0-1 and 0-100 have."""
    scale = prompt.criterion.scale
    return isinstance(scale, NumericScale) and len(scale.values) != scale.maximum - scale.minimum + 1
