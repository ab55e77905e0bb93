"""The state of a judge's batches between commands. The encoded names are part of the store's format."""

from time import time
from typing import Final

from msgspec import Struct, field, json

from tareweight.core.error_codes import ErrorCode
from tareweight.core.hashing import compute_digest
from tareweight.providers.usage_tracker import UsageTracker

FAILURE_TTL_SECONDS: Final = 86_400
SUBMISSION_TTL_SECONDS: Final = 30 * 86_400  # providers delete results after this
_SUBMISSION_PREFIX: Final = "batch "
_FAILURES_KEY: Final = "strikes"
_QUEUE_CAPACITY_KEY: Final = "calls in a batch"


class BatchSubmission(Struct):
    """Persisted before the batch is created, so that a crash cannot lose a billed batch."""

    keys: list[str]
    created_at: float = field(name="at")
    request_body: dict[str, object] = field(name="settings")  # with an empty prompt
    spent_before_usd: float = field(
        name="spent_before"
    )  # a budget spans the submitting and collecting commands
    max_cost_usd: float = field(name="most")
    batch_id: str | None = None
    foreign_batch_ids: list[str] = field(
        name="not_ours", default_factory=list
    )  # candidates that were ruled out

    @property
    def state_key(self) -> str:
        return f"{_SUBMISSION_PREFIX}{compute_digest(sorted(self.keys))}"

    @property
    def token(self) -> str:
        return compute_digest(self.state_key, self.created_at)


class FailedAttempt(Struct):
    """A request that failed in a batch. Without this record, every later command would resubmit it."""

    argument: str = field(name="cause")  # of `code`
    detail: str
    is_final: bool = field(name="final")
    created_at: float = field(name="at")
    code: ErrorCode = ErrorCode.RECORDED  # format 1 has no code, and the whole cause in `argument`


class BatchStateStore:
    def __init__(self, tracker: UsageTracker) -> None:
        self._tracker = tracker
        failures = json.decode(tracker.state.get(_FAILURES_KEY, "{}"), type=dict[str, FailedAttempt])
        self.failures = {
            key: failure
            for key, failure in failures.items()
            if time() - failure.created_at < FAILURE_TTL_SECONDS
        }

    def list_submissions(self) -> list[BatchSubmission]:
        """Return the uncollected submissions, oldest first, and delete those whose results have expired."""
        values = [value for key, value in self._tracker.state.items() if key.startswith(_SUBMISSION_PREFIX)]
        submissions = [json.decode(value, type=BatchSubmission) for value in values]
        submissions.sort(key=lambda submission: submission.created_at)
        for submission in submissions:
            if time() - submission.created_at > SUBMISSION_TTL_SECONDS:
                self.delete_submission(submission)
        return [submission for submission in submissions if submission.state_key in self._tracker.state]

    def create_submission(self, submission: BatchSubmission) -> bool:
        """Persist a new submission. Return False if another process is submitting the same requests."""
        return self._tracker.claim_state(submission.state_key, json.encode(submission).decode())

    def update_submission(self, submission: BatchSubmission) -> None:
        self._tracker.update_state({submission.state_key: json.encode(submission).decode()})

    def delete_submission(self, submission: BatchSubmission) -> None:
        """Delete `submission` and persist `failures`, in one transaction."""
        self._tracker.update_state(
            {submission.state_key: None, _FAILURES_KEY: json.encode(self.failures).decode()}
        )

    def get_queue_capacity(self) -> int | None:
        """Return how many requests the provider's queue is thought to hold, or None if it was never full."""
        capacity = self._tracker.state.get(_QUEUE_CAPACITY_KEY)
        return None if capacity is None else int(capacity)

    def set_queue_capacity(self, request_count: int) -> None:
        self._tracker.update_state({_QUEUE_CAPACITY_KEY: str(request_count)})
