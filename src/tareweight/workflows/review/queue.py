"""A review queue: its draws, its labels, and the updates of their inclusion probabilities."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from tareweight.config.models import Config
from tareweight.core.hashing import compute_hash64
from tareweight.core.labels import Label
from tareweight.store.labels import LabelRepository
from tareweight.store.project import Store
from tareweight.store.queues import QueueEntry, QueueRepository, lock_queue
from tareweight.workflows.calibrate.history import load_label_target
from tareweight.workflows.review.draws import Draw, draw_by_priority, draw_disputed_items
from tareweight.workflows.review.history import load_review_labels
from tareweight.workflows.review.inclusion_probabilities import (
    EXHAUSTED_THRESHOLD,
    compute_draw_probability,
    compute_effective_threshold,
    compute_label_probabilities,
)
from tareweight.workflows.review.queue_kinds import QUEUE_SPECS, QueueKind, get_current_period, get_queue_name
from tareweight.workflows.review.sampling_frame import (
    SamplingFrame,
    build_calibration_frame,
    iter_daily_frames,
)


@dataclass(frozen=True)
class LabelQuota:
    """The labels so far, against the number that the calibration of `criterion` requires."""

    criterion: str
    label_count: int
    fail_count: int | None  # None for pairs
    min_labels: int
    min_fails: int

    @property
    def missing_count(self) -> int:
        """The fewest additional labels that could meet the quota."""
        missing_fail_count = 0 if self.fail_count is None else self.min_fails - self.fail_count
        return max(self.min_labels - self.label_count, missing_fail_count, 0)


@dataclass(frozen=True)
class ReviewQueue:
    """A locked queue. `repository` and `labels` share its transaction."""

    store: Store
    config: Config
    kind: QueueKind
    has_pairs: bool
    repository: QueueRepository
    labels: LabelRepository

    @property
    def is_exhausted(self) -> bool:
        """Whether the latest draw took all remaining items."""
        return self.repository.threshold == EXHAUSTED_THRESHOLD

    def get_label_quota(self) -> LabelQuota:
        """Return the quota of the criterion that lacks the most labels."""
        quotas = []
        for name in self.config.judges:
            counts = self.labels.count_calibration_labels(pairs=self.has_pairs, criterion=name)
            target = load_label_target(self.store, name, is_pairwise=self.has_pairs)
            fail_count = None if self.has_pairs else counts.failed
            quotas.append(
                LabelQuota(name, counts.labelled, fail_count, target.label_count, target.fail_count)
            )
        return max(quotas, key=lambda quota: quota.missing_count)

    def load_review_labels(self, keys: Collection[int] | None = None) -> list[Label]:
        return load_review_labels(self.labels, self.config, keys)

    def list_entries(self) -> list[QueueEntry]:
        """Return the entries of the current period, except those that were labelled in another queue."""
        entries = self.repository.load_current_entries()
        open_keys = [entry.key for entry in entries if entry.state == "open"]
        labeled_keys = {label.key for label in self.load_review_labels(open_keys)}
        return [entry for entry in entries if entry.state != "adopted" and entry.key not in labeled_keys]

    def list_open_entries(self) -> list[QueueEntry]:
        return [entry for entry in self.list_entries() if entry.state == "open"]

    def refresh_entries(self, size: int | None = None, *, refill: bool = False, redraw: bool = False) -> None:
        """Draw `size` items if a new period has begun.

        Args:
            size: The number of items, or None for the default of this kind of queue.
            refill: Also draw if the latest draw exhausted the stored items, or too few of its entries remain.
            redraw: Also replace the entries that are not taken, except in a daily queue that is started.
        """
        period = get_current_period(self.kind, self.repository.period)
        size = size or QUEUE_SPECS[self.kind].default_size
        if period != self.repository.period or not self.repository.threshold:
            self._draw_entries(period, size)
        elif refill or redraw:
            entries = self.list_entries()
            taken_count = sum(entry.is_taken for entry in entries)
            # Labels from other queues may have left too few entries.
            is_depleted = taken_count == len(entries) < QUEUE_SPECS[self.kind].min_size
            if self.is_exhausted or is_depleted:
                self._draw_entries(period, max(size - taken_count, 0) if self.kind == "daily" else size)
            elif redraw and not taken_count:
                self._draw_entries(period, size)
            elif redraw and self.kind != "daily" and taken_count < len(entries):
                self._draw_entries(period, len(entries) - taken_count)

    def extend_entries(self, size: int | None = None) -> None:
        """Draw more items if no entry is open. A daily queue is never extended."""
        if self.kind != "daily" and not self.list_open_entries():
            self._draw_entries(self.repository.period, size or QUEUE_SPECS[self.kind].default_size)

    def record_labels(self, labels: Sequence[Label]) -> None:
        """Save `labels` of this queue's entries. An entry that is already graded keeps its first rater."""
        entries = self.repository.find_entries([label.key for label in labels])
        for label in labels:
            entry = entries[label.key]
            if entry.state != "graded":
                entry.state, entry.rater, entry.updated_at = "graded", label.rater, time.time()
        self.labels.save(labels)
        self.repository.save_entries(list(entries.values()))
        self.update_probabilities({entry.period for entry in entries.values()})

    def update_probabilities(self, changed_periods: Collection[str] = ()) -> None:
        """Update the labels' inclusion probabilities after a change to the latest or `changed_periods`."""
        if self.kind == "weekly":
            return
        period = self.repository.period
        entries = self.repository.load_affected_entries([period, *changed_periods])
        current_entries = [entry for entry in entries if entry.period == period]
        threshold = compute_effective_threshold(current_entries, self.repository.threshold)
        labels = self.load_review_labels([entry.key for entry in entries])
        bypassed_entries = [
            entry for entry in entries if entry.state == "open" and entry.priority < threshold
        ]
        labels += self._adopt_labels(bypassed_entries, labels)
        probabilities = compute_label_probabilities(entries, threshold)
        changed_probabilities = {
            label.key: probabilities[label.key]
            for label in labels
            if label.source == self.kind
            and label.key in probabilities
            and label.inclusion_probability != probabilities[label.key]
        }
        self.labels.set_inclusion_probabilities(self.kind, changed_probabilities)

    def _draw_entries(self, period: str, size: int) -> None:
        """Replace the entries that are not taken. One that is drawn again keeps its lease."""
        self.update_probabilities()
        repository = self.repository
        old_entries = repository.find_entries()
        old_threshold = compute_effective_threshold(repository.load_current_entries(), repository.threshold)
        entries = {
            key: replace(
                entry, priority=0.0, prior_probability=compute_draw_probability(entry, old_threshold)
            )
            for key, entry in old_entries.items()
            if entry.is_taken
        }
        draw = self._draw_items(size, taken_keys=set(entries))
        for key, priority in draw.priorities.items():
            entry = old_entries.get(key) or QueueEntry(key, period, priority, weight=0.0)
            entries[key] = replace(entry, period=period, priority=priority)
        for entry, weight in zip(entries.values(), draw.frame.get_weights(list(entries)), strict=True):
            entry.weight = weight
        repository.delete_entries(old_entries.keys() - entries.keys())
        repository.save_entries([entry for key, entry in entries.items() if entry != old_entries.get(key)])
        repository.save_draw(period, draw.threshold)
        self.update_probabilities()

    def _draw_items(self, size: int, taken_keys: set[int]) -> Draw:
        if self.kind == "weekly":
            return draw_disputed_items(self.store, size, taken_keys=taken_keys)
        frames: Iterable[SamplingFrame]
        if self.kind == "daily":
            frames = iter_daily_frames(self.store, pairs=self.has_pairs)
        else:
            labeled_keys = (set(self.labels.list_calibration_keys(name)) for name in self.config.judges)
            excluded_keys = set.intersection(*labeled_keys) - taken_keys
            frames = [build_calibration_frame(self.store, excluded_keys, pairs=self.has_pairs)]
        return draw_by_priority(
            self.store,
            frames,
            size,
            # Changing the salt would invalidate the inclusion probabilities of stored labels.
            salt=compute_hash64(self.kind, self.config.seed),
            taken_keys=taken_keys,
            labeled_keys={label.key for label in self.load_review_labels()},
        )

    def _adopt_labels(self, entries: list[QueueEntry], labels: list[Label]) -> list[Label]:
        """Copy other queues' `labels` of `entries` into this queue, so that no item is graded twice."""
        entries_by_key = {entry.key: entry for entry in entries}
        copies = [
            replace(label, source=self.kind, inclusion_probability=None)
            for label in labels
            if label.key in entries_by_key
        ]
        for label in copies:
            entries_by_key[label.key].state = "adopted"
        self.labels.save(copies)
        self.repository.save_entries([entry for entry in entries if entry.state == "adopted"])
        return copies


@contextmanager
def open_queue(store: Store, config: Config, kind: QueueKind, has_pairs: bool) -> Iterator[ReviewQueue]:
    """Lock a queue for one transaction."""
    with lock_queue(store, get_queue_name(kind, has_pairs)) as repository:
        yield ReviewQueue(
            store, config, kind, has_pairs, repository, store.labels.bind(repository.connection)
        )
