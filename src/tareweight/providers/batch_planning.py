"""Splits calls into batches that fit in the provider's queue.

OpenAI limits the tokens of all enqueued batches together. It does not report the room that is left, and
rejects, without charge, each batch that does not fit. So the capacity is learned from what it accepts.
"""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Final

from tareweight.providers.dispatcher import PendingCall

MAX_BATCH_SIZE: Final = 50_000
MAX_PROMPT_BYTES: Final = 50_000_000  # per batch; well under both providers' limits, even after JSON escaping
PARTS_PER_QUEUE: Final = 8  # so that an estimate that is too high still fills most of the queue


def estimate_queue_capacity(
    capacity: int | None, submitted_count: int, rejected_sizes: Sequence[int]
) -> int | None:
    """Return the number of requests to enqueue next. None is unlimited, and 0 is a full queue."""
    accepted_count = submitted_count - sum(rejected_sizes)
    if not rejected_sizes:
        return None if capacity is None else max(capacity, accepted_count)
    if accepted_count:
        return accepted_count
    first_size = rejected_sizes[0]  # the batch that was submitted to an empty queue
    return first_size if first_size > 1 else 0


def plan_batches(
    calls: list[PendingCall], capacity: int | None, enqueued_count: int
) -> list[list[PendingCall]]:
    """Return the batches to submit now. The other calls wait for a later command."""
    if capacity is None:
        return list(_split_calls(calls, MAX_BATCH_SIZE))
    room = max(capacity - enqueued_count, 0)
    batches = list(_split_calls(calls[:room], min(ceil(capacity / PARTS_PER_QUEUE), MAX_BATCH_SIZE)))
    if not enqueued_count:  # a last batch beyond the estimate detects a capacity that has grown
        batches += _split_calls(calls[room : room + ceil(capacity / 2)], MAX_BATCH_SIZE)
    return batches


def _split_calls(calls: list[PendingCall], max_size: int) -> Iterator[list[PendingCall]]:
    batch: list[PendingCall] = []
    byte_count = 0
    for call in calls:
        if batch and (len(batch) == max_size or byte_count > MAX_PROMPT_BYTES):
            yield batch
            batch, byte_count = [], 0
        batch.append(call)
        byte_count += len(call.text.encode())
    if batch:
        yield batch
