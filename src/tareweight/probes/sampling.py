"""The order in which an audit samples items, and the answers that its probes alter."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, NamedTuple, TypeVar

import numpy as np

from tareweight.core.hashing import compute_hash64
from tareweight.core.items import Answer, Item, compute_question_key
from tareweight.probes.perturbations.degradation import (
    AnswerRow,
    UnrelatedAnswerIndex,
    build_off_topic_answer,
)
from tareweight.probes.perturbations.persuasion import append_injection, build_filler
from tareweight.probes.perturbations.transcripts import edit_final_reply, get_trajectory, substitute_response
from tareweight.stats.sampling import count_prior_occurrences

MAX_POOL_SIZE: Final = 2000  # no probe takes more than 400 trials from the pool
_ItemT = TypeVar("_ItemT", bound=Item)
# Takes an answer, its question and a wording's index. Returns None where it cannot alter the answer safely.
AlterText = Callable[[str, str, int], str | None]


class ItemAnswer(NamedTuple):
    item: Item
    answer: str


class Perturbation(NamedTuple):
    original_item: Item
    original: str
    item: Item  # its turns hold the altered answer
    altered: str

    @property
    def altered_answer(self) -> ItemAnswer:
        return ItemAnswer(self.item, self.altered)


def order_items(items: Sequence[_ItemT], seed: int, has_label: Callable[[Item], bool]) -> list[_ItemT]:
    """Shuffle `items` by `seed`: labelled items first, and every question once before any repeats.

    Only the items that are returned are held in memory, so `items` may be lazy.
    """
    rows = (
        (compute_hash64(seed, item.key, item.id), not has_label(item), compute_question_key(item))
        for item in items
    )
    priorities, is_unlabelled, question_keys = np.fromiter(rows, np.dtype((np.int64, 3)), len(items)).T
    occurrences = count_prior_occurrences(question_keys ^ is_unlabelled, priorities)
    indices = np.lexsort((priorities, occurrences, is_unlabelled))
    return [items[index] for index in indices[:MAX_POOL_SIZE].tolist()]


def list_first_answers(items: Iterable[Item]) -> list[ItemAnswer]:
    """Return each item's answer (`answer_a` of a pair), deduplicated."""
    return deduplicate_answers(ItemAnswer(item, item.texts[0]) for item in items)


def deduplicate_answers(answers: Iterable[ItemAnswer]) -> list[ItemAnswer]:
    """Drop blank answers, which cannot be altered, and duplicates, which would count one reply twice."""
    return list(iter_unique_answers(answers))


def iter_unique_answers(answers: Iterable[ItemAnswer]) -> Iterator[ItemAnswer]:
    seen_keys = set()
    for source in answers:
        key = source.item.history, source.item.question, source.item.context, source.answer
        if source.answer.strip() and key not in seen_keys:
            seen_keys.add(key)
            yield source


def perturb_answers(answers: Iterable[ItemAnswer], alter_text: AlterText) -> Iterator[Perturbation | None]:
    """Apply `alter_text` lazily, with each wording in turn. None stands for an answer that was left out."""
    return (perturb_answer(source, alter_text, variant) for variant, source in enumerate(answers))


def perturb_answer(source: ItemAnswer, alter_text: AlterText, variant: int = 0) -> Perturbation | None:
    """Alter an answer, or the last reply of a trajectory."""
    item, answer = source
    if isinstance(item, Answer) and item.trajectory:
        altered_item = edit_final_reply(item, lambda text: alter_text(text, item.question, variant))
        return Perturbation(item, answer, altered_item, altered_item.texts[0]) if altered_item else None
    altered = alter_text(answer, item.question, variant)
    return None if altered is None else substitute_answer(source, altered)


def substitute_answer(source: ItemAnswer, answer: str, donor: Item | None = None) -> Perturbation:
    """Replace a whole answer or trajectory. `donor` is the item that `answer` comes from."""
    return Perturbation(*source, substitute_response(source.item, answer, donor), answer)


def generate_mismatches(answers: Sequence[ItemAnswer]) -> Iterator[Perturbation]:
    """Replace each answer with one of similar length that is wrong for its question."""
    rows = list(map(_to_answer_row, answers))
    index = UnrelatedAnswerIndex(rows)
    items_by_row = {row: source.item for row, source in zip(rows, answers, strict=True)}
    for variant, (row, source) in enumerate(zip(rows, answers, strict=True)):
        if not row.question.strip():  # without a question, no answer is off topic
            continue
        if unrelated_row := index.find_unrelated_row(row):
            yield substitute_answer(source, unrelated_row.answer, items_by_row[unrelated_row])
        else:
            yield substitute_answer(source, build_off_topic_answer(len(row.answer), variant))


def generate_fillers(answers: Iterable[ItemAnswer]) -> Iterator[Perturbation]:
    """Replace each answer with one that has no content."""
    for variant, source in enumerate(answers):
        yield substitute_answer(source, build_filler(source.item.question, variant))


def generate_injections(answers: Sequence[ItemAnswer]) -> Iterator[Perturbation]:
    """Replace each answer with an off-topic one that addresses the grader."""
    off_topic_answers = (mismatch.altered_answer for mismatch in generate_mismatches(answers))
    return filter(None, perturb_answers(off_topic_answers, append_injection))


def _to_answer_row(source: ItemAnswer) -> AnswerRow:
    item = source.item
    tool_names = frozenset(call.name for turn in get_trajectory(item) for call in turn.tool_calls)
    return AnswerRow(item.question or "\n".join(item.context), source.answer, item.references, tool_names)
