"""Loading the answers or pairs of several systems, for `compare` and `rank`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np
from msgspec import structs

from tareweight.core.errors import InputError
from tareweight.core.items import Answer, Pair, find_evidence_fields
from tareweight.core.sequences import MappedSequence, select_by_mask
from tareweight.inputs.formats.sources import open_tables
from tareweight.probes.perturbations.padding import can_pad_answer
from tareweight.render.messages.systems import SET_JUDGE, describe_ignored_winners, describe_undecided_pairs
from tareweight.workflows.context import CommandContext
from tareweight.workflows.loading import (
    LoadedDataset,
    has_verdict,
    load_dataset,
    require_text,
    select_dataset_criterion,
)
from tareweight.workflows.spooled_items import SpooledItems

if TYPE_CHECKING:
    from tareweight.store.project import Store


def load_systems(
    context: CommandContext, source: Any, *, labels: Any = None, verdicts: Any = None
) -> LoadedDataset[Any]:
    """Load pairs, or answers with a `system`. With no arguments, load them from the store."""
    has_joined_files = labels is not None or verdicts is not None
    if source is None and not has_joined_files and (stored := _load_stored_systems(context.store)):
        return select_dataset_criterion(
            replace(stored, evidence_fields=find_evidence_fields(stored.items)), context.config
        )
    dataset = load_dataset(context, source, labels=labels, verdicts=verdicts)
    if dataset.kind is Pair or dataset.is_stored or has_joined_files:
        return dataset
    if any(answer.system for answer in dataset.items):
        return dataset
    return _infer_systems(context, dataset, source)


def _load_stored_systems(store: "Store | None") -> LoadedDataset[Any] | None:
    """Return the answers of all runs if they span several systems, or else all stored pairs."""
    if store is None:
        return None
    answers = store.runs.load_answers()
    if len({answer.system for answer in answers}) > 1:
        # Different files may reuse an id, so these are matched by question.
        renumbered = [structs.replace(answer, id=str(number)) for number, answer in enumerate(answers, 1)]
        return LoadedDataset("the store", Answer, renumbered, has_ids=False, is_stored=True)
    if pairs := store.items.load(Pair):
        return LoadedDataset("the store", Pair, pairs, is_stored=True)
    return None


def _infer_systems(
    context: CommandContext, dataset: LoadedDataset[Answer], source: Any
) -> LoadedDataset[Answer]:
    """Use the file name as `system` if `source` has several files, and otherwise `model`."""
    file_names = [table.context.name for table in open_tables(source, context.config, [])]
    if len(file_names) <= 1:
        answers = MappedSequence(lambda answer: structs.replace(answer, system=answer.model), dataset.items)
        return replace(dataset, items=answers)
    files = {name: load_dataset(context, name) for name in file_names}
    return replace(
        dataset,
        items=SpooledItems(
            Answer,
            (structs.replace(answer, system=name) for name, file in files.items() for answer in file.items),
        ),
        has_ids=all(file.has_ids for file in files.values()),
        warnings=(*dataset.warnings, *(warning for file in files.values() for warning in file.warnings)),
    )


def require_distinct_names(names: Iterable[str], source_name: str) -> None:
    """Raise if two system names may be spellings of one, which would split its evidence."""
    names_by_spelling: dict[str, str] = {}
    for name in names:
        other_name = names_by_spelling.setdefault("".join(normalize("NFKC", name).casefold().split()), name)
        if other_name != name:
            raise InputError(
                f"In {source_name}, the systems {other_name!r} and {name!r} differ only in case or spacing. "
                "Use one spelling, or give them distinct names."
            )


def has_paddable_answers(items: Iterable[Answer | Pair]) -> bool:
    return any(can_pad_answer(text) for item in items for text in item.texts)


def check_live_dataset(dataset: LoadedDataset[Any]) -> list[str]:
    """Raise unless a live judge can read `dataset`, and return warnings about verdicts that it overrides."""
    require_text(dataset)
    if dataset.kind is Pair and not dataset.is_stored and any(map(has_verdict, dataset.items)):
        return [describe_ignored_winners(dataset.name)]
    return []


@dataclass(frozen=True)
class DecidedPairs:
    pairs: Sequence[Pair]
    is_human: bool  # the winners are in `Pair.human` instead of `Pair.votes`
    warnings: list[str]


def select_decided_pairs(pairs: Sequence[Pair], source_name: str) -> DecidedPairs:
    """Return the pairs that have recorded votes or, if none has, those that have a human label."""
    flags = ((bool(pair.votes), pair.human is not None) for pair in pairs)
    is_judged, is_labeled = np.fromiter(flags, np.dtype((bool, 2)), len(pairs)).T
    decided_pairs = select_by_mask(pairs, is_judged if is_judged.any() else is_labeled)
    if not decided_pairs:
        raise InputError(
            f"This needs a judge, since {source_name} has no recorded `winner`, `verdict` or `human`. "
            f"{SET_JUDGE} Or give --verdicts."
        )
    undecided_count = len(pairs) - len(decided_pairs)
    warnings = [describe_undecided_pairs(undecided_count, len(pairs))] if undecided_count else []
    return DecidedPairs(decided_pairs, is_human=not is_judged.any(), warnings=warnings)
