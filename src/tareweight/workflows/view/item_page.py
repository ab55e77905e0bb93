"""Everything that the store holds about one item, and the labels that are given on its page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.items import Answer, Pair
from tareweight.store.item_results import ItemJudgement, load_item_judgements
from tareweight.store.project import Store
from tareweight.store.records import LabelRevision
from tareweight.store.view.matching import RowReference
from tareweight.store.view.rows import ItemRow, Occurrence, list_occurrences, load_rows
from tareweight.workflows.review.content import ItemContent, build_content
from tareweight.workflows.review.grading import CriterionPrompt, build_criterion_prompts
from tareweight.workflows.view.prompts import Prompt, rebuild_prompts

MAX_EARLIER_JUDGEMENTS = 20


class PromptedJudgement(NamedTuple):
    judgement: ItemJudgement
    prompts: list[Prompt] | None  # see `rebuild_prompts`


@dataclass(frozen=True)
class ItemPage:
    row: ItemRow
    content: ItemContent
    judgements: list[PromptedJudgement]  # the row's own
    other_judgements: list[PromptedJudgement]  # from other runs and commands, newest first
    label_history: list[LabelRevision]  # newest first
    criteria: tuple[CriterionPrompt, ...]
    occurrences: list[Occurrence]


def load_item_page(store: Store, config: Config, key: int, run_id: str, position: int | None) -> ItemPage:
    """Load the item as the row at `position` of run `run_id`, or by default as its latest row."""
    occurrences = list_occurrences(store, key)
    occurrence = next((found for found in occurrences if run_id in ("", found.run_id)), None)
    reference = RowReference(key, 0, 0)
    if occurrence:
        reference = RowReference(key, occurrence.run, occurrence.position if position is None else position)
    rows = load_rows(store, [reference], as_of_run=True)
    if not rows or rows[0].reference.key != key:
        raise InputError("There is no such item in this store. Its key changes with its content.")
    row, item = rows[0], rows[0].item
    own = list(row.judgements.values())
    others = [judgement for judgement in load_item_judgements(store, key) if judgement not in own]
    own_prompted, other_prompted = (
        [PromptedJudgement(judgement, rebuild_prompts(store, config, item, judgement)) for judgement in group]
        for group in (own, others[:MAX_EARLIER_JUDGEMENTS])
    )
    return ItemPage(
        row=row,
        content=build_content(item, item.extra or {}),
        judgements=own_prompted,
        other_judgements=other_prompted,
        label_history=store.labels.load_history(key)[::-1],
        criteria=build_criterion_prompts(config, item, "ab") if item.texts else (),
        occurrences=occurrences,
    )


def save_viewed_labels(
    store: Store, config: Config, key: int, choices: Mapping[str, str], *, rater: str, note: str
) -> None:
    """Save a label for each criterion in `choices`. No blind label is replaced."""
    item: Answer | Pair | None = store.items.find([key]).get(key)
    if item is None:
        raise InputError("There is no such item in this store, so nothing was saved.")
    prompts = {prompt.name: prompt for prompt in build_criterion_prompts(config, item, "ab")}
    if not choices or not choices.keys() <= prompts.keys():
        raise InputError(f"`choices` must have some of the criteria {list(prompts)}, got {list(choices)}.")
    store.labels.save(
        prompts[name].make_label(
            key, prompts[name].parse_choice(choice), rater=rater, source="view", note=note
        )
        for name, choice in choices.items()
    )
