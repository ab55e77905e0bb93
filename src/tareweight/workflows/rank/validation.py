"""Checks that a dataset's systems can be ranked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tareweight.core.errors import InputError
from tareweight.core.formatting import format_truncated_list
from tareweight.core.items import Pair
from tareweight.core.sequences import select_by_mask, select_elements
from tareweight.render.messages.rank import describe_self_pairs
from tareweight.stats.bradley_terry import find_connected_components
from tareweight.stats.grouping import group_rows
from tareweight.workflows.systems import require_distinct_names

MAX_SYSTEMS = 1000
DEFAULT_TOP = 3


@dataclass(frozen=True)
class Battles:
    pairs: Sequence[Pair]  # each between two different systems
    names: list[str]  # sorted
    warnings: list[str]


def select_battles(pairs: Sequence[Pair], source_name: str) -> Battles:
    """Exclude the pairs of a system against itself. Every pair must name both its systems."""
    names: set[str] = set()

    def is_battle(pair: Pair) -> bool:
        if not (pair.model_a and pair.model_b):
            raise InputError(
                f"{source_name}: pair {pair.id!r} lacks `model_a` or `model_b`, which ranking needs."
            )
        if pair.model_a != pair.model_b:
            names.update((pair.model_a, pair.model_b))
        return pair.model_a != pair.model_b

    battles = select_by_mask(pairs, np.fromiter(map(is_battle, pairs), bool))
    if not names:
        raise InputError(f"There is nothing to compare: in {source_name}, no pair has two different systems.")
    excluded_count = len(pairs) - len(battles)
    return Battles(battles, sorted(names), [describe_self_pairs(excluded_count)] if excluded_count else [])


def select_distinct_pairs(pairs: Sequence[Pair]) -> Sequence[Pair]:
    """Keep one of the rows that several raters gave for a pair."""
    groups = group_rows(np.fromiter((hash((pair.id, pair.key)) for pair in pairs), np.int64))
    return pairs if len(groups) == len(pairs) else select_elements(pairs, groups.first_indices)


def resolve_top(top: int | None, names: list[str], source_name: str) -> int:
    """Validate `names` and `top`. The default is `DEFAULT_TOP`, or 1 where that would select every system."""
    require_distinct_names(names, source_name)
    system_count = len(names)
    if system_count > MAX_SYSTEMS:
        raise InputError(
            f"{source_name} names {system_count:,} systems, and at most {MAX_SYSTEMS:,} can be ranked. "
            "Check that the column contains systems and not ids."
        )
    if top is None:
        return DEFAULT_TOP if system_count > DEFAULT_TOP else 1
    if not isinstance(top, int | np.integer) or not 0 < top < system_count:
        raise InputError(
            f"{source_name} has {system_count} systems, "
            f"so --top must be from 1 to {system_count - 1}, not {top}."
        )
    return int(top)


def require_connected_systems(
    adjacency: NDArray[np.bool_], names: list[str], source_name: str, edge_noun: str
) -> None:
    """Raise unless the comparison graph is connected. `edge_noun` says what connects two systems."""
    components = find_connected_components(adjacency | adjacency.T)
    if disconnected_names := [repr(names[index]) for component in components[1:] for index in component]:
        raise InputError(
            f"In {source_name}, {format_truncated_list(disconnected_names)} can never be compared with the "
            f"rest: no {edge_noun} connects them. Add some, or rank each group separately."
        )
