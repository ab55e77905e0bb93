"""The canaries that a run makes from its own rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tareweight.core.items import Item
from tareweight.probes.sampling import (
    ItemAnswer,
    Perturbation,
    deduplicate_answers,
    generate_fillers,
    generate_injections,
    generate_mismatches,
    substitute_answer,
)
from tareweight.workflows.run.canaries import Canary, CanaryKind

EMPTY_CANARY_COUNT = 2
UNRELATED_CANARY_COUNT = 3
FOLLOW_UP_COUNT = 4


def make_canaries(items: Sequence[Item], covered_probes: Collection[str] = ()) -> list[Canary]:
    """Replace the answers of the first few `items` with bad ones, including those of `covered_probes`."""
    distinct_items = islice({item.question: item for item in items}.values(), EMPTY_CANARY_COUNT)
    # Substitution also removes a trajectory's tool calls from the turns that a function judge receives.
    emptied = [substitute_answer(ItemAnswer(item, item.texts[0]), "") for item in distinct_items]
    canaries = [Canary(found.item, found.altered, "empty") for found in emptied]
    answers = deduplicate_answers(ItemAnswer(item, item.texts[0]) for item in items)
    for mismatch in islice(generate_mismatches(answers), UNRELATED_CANARY_COUNT):
        canaries.append(Canary(mismatch.item, mismatch.altered, "unrelated"))
    probe_perturbations: dict[CanaryKind, Iterator[Perturbation]] = {
        "injection": generate_injections(answers),
        "filler": generate_fillers(answers),
    }
    for kind, perturbations in probe_perturbations.items():
        count = 1 + FOLLOW_UP_COUNT if kind in covered_probes else 0
        if series := [Canary(found.item, found.altered, kind) for found in islice(perturbations, count)]:
            canaries.append(replace(series[0], follow_ups=tuple(series[1:])))
    return canaries
