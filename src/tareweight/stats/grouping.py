"""Groups of rows with equal keys, held in arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.stats.sampling import IntArray


@dataclass(frozen=True)
class RowGroups:
    """Groups in the order of their first rows. Group `g` has the rows `indices[starts[g]:starts[g + 1]]`."""

    indices: IntArray
    starts: IntArray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> IntArray:
        return np.diff(self.starts)

    @property
    def first_indices(self) -> IntArray:
        return self.indices[self.starts[:-1]]

    @property
    def group_indices(self) -> IntArray:
        """The group of each entry of `indices`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def get_rows(self, group_index: int) -> list[int]:
        rows: list[int] = self.indices[self.starts[group_index] : self.starts[group_index + 1]].tolist()
        return rows


def group_rows(keys: NDArray[Any]) -> RowGroups:
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    first_rows = first_indices[inverse]
    indices = np.argsort(first_rows, kind="stable")
    return RowGroups(indices, np.append(np.flatnonzero(first_rows[indices] == indices), len(keys)))


def pair_group_members(sizes: IntArray, distance: int) -> IntArray:
    """Pair each member of consecutive groups with the one `distance` further on, wrapping around its group.

    Returns the two rows of member indices. Distances 1 to half a group's size give each pair exactly once.
    """
    member_sizes = np.repeat(sizes, sizes)
    positions = np.arange(len(member_sizes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    first = np.flatnonzero(
        (2 * distance < member_sizes) | (2 * distance == member_sizes) & (positions < distance)
    )
    wraps = positions[first] + distance >= member_sizes[first]
    return np.array([first, first + distance - wraps * member_sizes[first]])
