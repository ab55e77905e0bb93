"""Read-only sequences that compute their elements on access, so that a large dataset is never in memory."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar, overload

T = TypeVar("T")


class LazySequence(Sequence[T]):
    """Each access may return a new object, so a change to an element is not kept."""

    @abstractmethod
    def _get_element(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return list(map(self._get_element, range(len(self))[index]))
        return self._get_element(range(len(self))[index])


class MappedSequence(LazySequence[T]):
    """`function` applied to the corresponding elements of `sources`, which have equal lengths."""

    def __init__(self, function: Callable[..., T], *sources: Any) -> None:
        self._function, self._sources = function, sources
        self._length = len(sources[0])

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return map(self._function, *self._sources)

    def _get_element(self, index: int) -> T:
        return self._function(*[source[index] for source in self._sources])


def select_elements(elements: Sequence[T], indices: Any) -> Sequence[T]:
    """Return the elements at `indices`, a sequence or array of non-negative integers."""
    get_element = elements._get_element if isinstance(elements, LazySequence) else elements.__getitem__
    return MappedSequence(get_element, indices)


def select_by_mask(elements: Sequence[T], mask: Any) -> Sequence[T]:
    """Return the elements where the array `mask` is true. Keeping all preserves their faster iteration."""
    return elements if mask.all() else select_elements(elements, mask.nonzero()[0])


def iter_batches(elements: Iterable[T], batch_size: int) -> Iterator[list[T]]:
    iterator = iter(elements)
    while batch := list(islice(iterator, batch_size)):
        yield batch
