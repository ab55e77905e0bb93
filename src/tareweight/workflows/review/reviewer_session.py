"""One rater's actions on a queue: lease the next item, grade it, skip it, undo, or correct a grade."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from tareweight.core.errors import InputError
from tareweight.core.labels import Label
from tareweight.store.queues import QueueEntry
from tareweight.store.statements import replace_nul_characters
from tareweight.workflows.review.feedback import ReviewFeedback, load_feedback
from tareweight.workflows.review.history import group_rater_labels
from tareweight.workflows.review.queue import LabelQuota, ReviewQueue
from tareweight.workflows.review.tasks import ReviewTask, Ticket, build_task

LEASE_SECONDS = 600  # how long an item that one rater has open is withheld from the others
MAX_FEEDBACK_ITEMS = 100


@dataclass(frozen=True)
class Draft:
    """A task with what its rater has entered so far."""

    task: ReviewTask
    note: str
    choices: dict[str, str] = field(default_factory=dict)  # the saved grades, by criterion


@dataclass(frozen=True)
class ReviewState:
    """The queue from one rater's point of view."""

    draft: Draft | None  # None if no item is available to the rater
    done_count: int  # graded or skipped
    skipped_count: int
    total_count: int
    quota: LabelQuota | None  # only in the calibration queue
    previous_feedback: ReviewFeedback | None  # on the rater's latest action, if that was a grade
    all_feedback: list[ReviewFeedback]  # on the rater's grades, once there is no task
    can_undo: bool
    can_continue: bool
    lease_holders: list[str]  # the other raters who have leased all remaining items


@dataclass(frozen=True)
class ReviewerSession:
    queue: ReviewQueue
    rater: str
    client_id: str  # distinguishes two browsers with the same `rater`

    def lease_next_task(self, *, ignore_quota: bool = False) -> ReviewState:
        """Lease the next item. Unless `ignore_quota`, a calibration queue pauses once its quota is met."""
        queue = self.queue
        entries = queue.list_entries()
        open_entries = [entry for entry in entries if entry.state == "open"]
        quota = queue.get_label_quota() if queue.kind == "calibration" else None
        is_paused = quota is not None and not quota.missing_count and not ignore_quota
        next_entry = None if is_paused else self._find_next_entry(open_entries)
        if next_entry:
            self._claim_entry(next_entry)
        history = self._list_history(entries)
        feedback = self.load_feedback(
            [entry.key for entry in history[-1 if next_entry else -MAX_FEEDBACK_ITEMS :]]
        )
        return ReviewState(
            draft=Draft(self._load_task(next_entry.key), next_entry.draft_note) if next_entry else None,
            done_count=len(entries) - len(open_entries),
            skipped_count=sum(entry.state == "skipped" for entry in entries),
            total_count=len(entries),
            quota=quota,
            previous_feedback=feedback[-1] if feedback and history[-1].state == "graded" else None,
            all_feedback=[] if next_entry else feedback,
            can_undo=bool(history) and not self._is_from_other_client(history[-1]),
            can_continue=bool(open_entries) or (queue.kind != "daily" and not queue.is_exhausted),
            lease_holders=[] if next_entry or is_paused else sorted({entry.rater for entry in open_entries}),
        )

    def grade_item(self, ticket: Ticket, choices: Mapping[str, str], note: str) -> bool:
        """Save a first grade. Return False, and save nothing, if the rater has graded the item otherwise."""
        if self._load_own_labels(ticket.key):
            saved = self.load_draft(ticket)
            return saved.choices == choices and note in ("", saved.note)
        entry = self._get_entry(ticket)
        labels = self._load_task(ticket.key).make_labels(choices, self.rater, note or entry.draft_note)
        if entry.state != "graded":
            entry.draft_note = ""
            self._claim_entry(entry)
        self.queue.record_labels(labels)
        return True

    def correct_item(self, ticket: Ticket, choices: Mapping[str, str], note: str) -> None:
        """Replace the rater's grades of one item, in each queue that uses them."""
        saved_labels = self._load_own_labels(ticket.key)
        if not saved_labels:
            self.grade_item(ticket, choices, note)
            return
        probabilities = {label.source: label.inclusion_probability for label in saved_labels}
        self.queue.labels.save(
            replace(label, source=source, inclusion_probability=probability)
            for label in self._load_task(ticket.key).make_labels(choices, self.rater, note)
            for source, probability in probabilities.items()
        )

    def load_draft(self, ticket: Ticket) -> Draft:
        """Return an item that the rater graded or skipped earlier."""
        labels = {label.criterion: label for label in self._load_own_labels(ticket.key)}
        note = next(iter(labels.values())).note if labels else self._get_entry(ticket).draft_note
        task = self._load_task(ticket.key)
        choices = {
            prompt.name: prompt.format_choice(labels[prompt.name].value)
            for prompt in task.criteria
            if prompt.name in labels
        }
        return Draft(task, note, choices)

    def save_draft_note(self, ticket: Ticket, note: str) -> None:
        entry = self._get_entry(ticket)
        if entry.state in ("open", "skipped"):
            entry.draft_note = replace_nul_characters(note)
            self.queue.repository.save_entries([entry])

    def skip_item(self, ticket: Ticket, note: str) -> None:
        entry = self._get_entry(ticket)
        if entry.state == "open":
            entry.state, entry.draft_note = "skipped", replace_nul_characters(note) or entry.draft_note
            self._claim_entry(entry)
            self.queue.update_probabilities([entry.period])

    def undo_last_action(self) -> None:
        """Withdraw the latest grade or skip in this client. Its note becomes a draft."""
        history = self._list_history(self.queue.list_entries())
        if not history or self._is_from_other_client(history[-1]):
            raise InputError(f"Rater {self.rater!r} has no grade or skip to undo in this queue and browser.")
        entry = history[-1]
        labels = self.queue.load_review_labels([entry.key])
        self.queue.labels.withdraw(entry.key, self.rater)
        if other_raters := [label.rater for label in labels if label.rater != self.rater]:
            entry.rater, entry.client_id = other_raters[0], ""
            self.queue.repository.save_entries([entry])
        else:
            entry.state, entry.draft_note = "open", labels[0].note if labels else entry.draft_note
            self._claim_entry(entry)
        self.queue.update_probabilities()

    def load_feedback(self, keys: list[int]) -> list[ReviewFeedback]:
        """Return the feedback on those of `keys` that the rater has graded."""
        store = self.queue.store
        items = store.items.find(keys)
        labels = group_rater_labels(self.queue.load_review_labels(keys), self.rater)
        return [load_feedback(store, items[key], list(labels[key].values())) for key in keys if key in labels]

    def request_more_items(self, size: int | None) -> None:
        """Extend the queue, or else take over the oldest lease of another rater."""
        self.queue.extend_entries(size)
        open_entries = self.queue.list_open_entries()
        if open_entries and not self._find_next_entry(open_entries):
            self._claim_entry(min(open_entries, key=lambda entry: entry.updated_at))

    def _find_next_entry(self, open_entries: list[QueueEntry]) -> QueueEntry | None:
        """Prefer this client's latest lease, then an unleased entry, then the rater's other leases."""
        if own_leases := [entry for entry in open_entries if entry.client_id == self.client_id]:
            return max(own_leases, key=lambda entry: entry.updated_at)
        expiry_cutoff = time.time() - LEASE_SECONDS
        unleased = [entry for entry in open_entries if entry.updated_at < expiry_cutoff]
        available = unleased or [entry for entry in open_entries if entry.rater == self.rater]
        return available[0] if available else None

    def _claim_entry(self, entry: QueueEntry) -> None:
        entry.rater, entry.client_id, entry.updated_at = self.rater, self.client_id, time.time()
        self.queue.repository.save_entries([entry])

    def _list_history(self, entries: list[QueueEntry]) -> list[QueueEntry]:
        """Return the entries that the rater graded or skipped, ending with the latest in this client."""
        labels = self.queue.load_review_labels([entry.key for entry in entries if entry.state == "graded"])
        action_times = {label.key: label.created_at for label in labels if label.rater == self.rater}
        for entry in entries:
            if entry.state == "skipped" and entry.rater == self.rater:
                action_times[entry.key] = entry.updated_at

        def get_sort_key(entry: QueueEntry) -> tuple[bool, float]:
            return not self._is_from_other_client(entry), action_times[entry.key]

        return sorted((entry for entry in entries if entry.key in action_times), key=get_sort_key)

    def _is_from_other_client(self, entry: QueueEntry) -> bool:
        return entry.rater == self.rater and entry.client_id != self.client_id

    def _load_own_labels(self, key: int) -> list[Label]:
        return [label for label in self.queue.load_review_labels([key]) if label.rater == self.rater]

    def _get_entry(self, ticket: Ticket) -> QueueEntry:
        entry = self.queue.repository.find_entries([ticket.key]).get(ticket.key)
        if entry is None:
            raise InputError(
                f"Ticket {ticket} is no longer in the queue, so nothing was saved. Reload the page."
            )
        return entry

    def _load_task(self, key: int) -> ReviewTask:
        queue = self.queue
        item = queue.store.items.find([key])[key]
        return build_task(queue.config, Ticket(queue.kind, queue.has_pairs, key), item)
