"""The choices that a human rater has on each criterion of an item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tareweight.config.models import Config
from tareweight.core.criteria import Criterion
from tareweight.core.errors import InputError
from tareweight.core.items import Answer, Pair
from tareweight.core.labels import Label, LabelSource
from tareweight.core.scales import NumericScale, PreferenceScale
from tareweight.core.verdicts import Grade, Order, Position, position_to_winner
from tareweight.judges.prompts import render_rubric
from tareweight.render.messages.review import describe_choices

# A human rater can choose a tie even where the judge cannot.
_POSITIONS: tuple[Position, ...] = ("1", "tie", "2")


@dataclass(frozen=True)
class CriterionPrompt:
    """One criterion of one item, as it is put to a rater."""

    criterion: Criterion  # with the scale of human raters
    rubric: str | None  # with the item's columns substituted
    choices: dict[str, Grade | float]  # the label value of each choice, by its name

    @property
    def name(self) -> str:
        return self.criterion.name

    def parse_choice(self, choice: str) -> Grade | float:
        """Return the value of one of `choices`, or on a numeric scale, of any number in its range."""
        scale = self.criterion.scale
        if choice in self.choices:
            return self.choices[choice]
        if isinstance(scale, NumericScale) and (grade := scale.parse_value(choice)):
            return grade
        subject = f"The grade of '{self.name}'" if self.name else "The grade"
        raise InputError(f"{subject} must be {describe_choices(scale)}, got {choice!r}.")

    def format_choice(self, value: Grade | float) -> str:
        if isinstance(value, Grade):
            return _format_grade(value)
        return next((choice for choice, winner in self.choices.items() if winner == value), "")

    def make_label(
        self, key: int, value: Grade | float, *, rater: str, source: LabelSource, note: str
    ) -> Label:
        return Label(
            key=key,
            value=value,
            criterion=self.name,
            rater=rater,
            source=source,
            note=note,
            rubric=self.criterion.rubric,
            was_verdict_visible=source == "view",
        )


def build_criterion_prompts(config: Config, item: Answer | Pair, order: Order) -> tuple[CriterionPrompt, ...]:
    """Return a prompt for each criterion. The answers of a pair `item` must already be in `order`."""
    prompts = []
    for name, judge in config.judges.items():
        choices: dict[str, Grade | float]
        if isinstance(item, Pair):
            criterion = replace(judge.build_criterion("pairwise", name), scale=PreferenceScale())
            choices = {position: position_to_winner(position, order) for position in _POSITIONS}
        else:
            criterion = replace(judge.build_criterion("rubric", name), scale=judge.human_grade_scale)
            choices = {_format_grade(grade): grade for grade in judge.human_grade_scale.values}
        prompts.append(CriterionPrompt(criterion, render_rubric(criterion, item), choices))
    return tuple(prompts)


def parse_choices(prompts: Sequence[CriterionPrompt], choices: Mapping[str, str]) -> dict[str, Grade | float]:
    """Return the value of each criterion by name. `choices` must have exactly those of `prompts`."""
    names = [prompt.name for prompt in prompts]
    if choices.keys() != set(names):
        raise InputError(f"`choices` must have the criteria {names}, got {list(choices)}. Reload the page.")
    return {prompt.name: prompt.parse_choice(choices[prompt.name]) for prompt in prompts}


def _format_grade(grade: Grade) -> str:
    cell = grade.to_cell()
    return cell if isinstance(cell, str) else f"{cell:g}"
