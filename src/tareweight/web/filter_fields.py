"""The drop-down lists of the filter form."""

from collections.abc import Iterable
from typing import NamedTuple

from tareweight.store.view.filters import OUTPUT_FILTERS, Scope
from tareweight.web.view_helpers import format_time
from tareweight.workflows.view.item_list import FilterChoices

_MAX_OPTIONS = 300


class FilterField(NamedTuple):
    name: str
    title: str
    options: list[
        tuple[str, str]
    ]  # the value and its text; with none, the field is shown only when it is set


def list_filter_fields(choices: FilterChoices, scope: Scope) -> list[FilterField]:
    grades = (
        [("a", "A wins"), ("tie", "tie"), ("b", "B wins")]
        if scope == "pairs"
        else _to_options(["fail", "pass"])
    )
    disagreements = {
        "outputs": [("checks", "judge and checks")],
        "pairs": [("order", "the two orders")],
        "answers": [],
    }
    runs = [(run.id, f"{run.source or run.id} · {format_time(run.created_at)}") for run in choices.runs]
    slices = [f"{column}={value}" for column, values in choices.slices.items() for value in values]
    fields = [
        FilterField("run", "Run", runs[:_MAX_OPTIONS]),
        FilterField("week", "Week", _to_options(map(str, choices.weeks))),
        FilterField("system", "System", _to_options(choices.systems)),
        FilterField("slice", "Slice", _to_options(slices)),
        FilterField("outcome", "Outcome", [("failure", "failure"), ("success", "no failure")]),
        FilterField("check", "Failed check", _to_options(choices.checks)),
        FilterField("trigger", "Trigger", _to_options(choices.triggers)),
        FilterField("criterion", "Criterion", _to_options(choices.criteria)),
        FilterField("verdict", "Verdict", [*grades, *_to_options(["unscored", "judged"])]),
        FilterField("label", "Human label", [*grades, ("any", "labelled"), ("none", "unlabelled")]),
        FilterField("disagreement", "Disagreement", [("human", "judge and human"), *disagreements[scope]]),
        FilterField("calibration", "Calibration", []),
        FilterField("id", "Id", []),
    ]
    return [field for field in fields if scope == "outputs" or field.name not in OUTPUT_FILTERS]


def _to_options(values: Iterable[str]) -> list[tuple[str, str]]:
    return [(value, value) for value in values][:_MAX_OPTIONS]
