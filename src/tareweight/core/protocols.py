"""The interfaces between layers."""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import Protocol

from tareweight.core.criteria import Criterion
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse
from tareweight.core.signature import JudgeSignature
from tareweight.core.usage import Usage


class Evaluator(Protocol):
    """Who grades. Creating one uses neither the network nor a key."""

    def get_signature(self, criterion: Criterion) -> JudgeSignature:
        """Return everything that can change this evaluator's verdicts on `criterion`."""

    def judge_requests(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Judgement]:
        """Return a judgement for each request, in order, all from one model version."""

    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        """Return the calls that `judge_requests` would make now, and their approximate cost."""

    @property
    def versions(self) -> Set[str]:
        """The model versions behind the judgements so far. More than one invalidates a result."""

    @property
    def is_lockable(self) -> bool:
        """Whether the signature identifies the judge, which an unversioned function's does not."""

    @property
    def is_budget_exhausted(self) -> bool: ...

    @property
    def batch_discount(self) -> float | None:
        """The fraction of the price that the provider's batch API costs, if it has one."""

    def get_warnings(self) -> list[str]: ...

    def close(self) -> None: ...


class Provider(Protocol):
    """Completes prompts. Its coroutines all run on one event loop, up to `concurrency` at a time."""

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        """Raise `RequestError` to leave this request unscored, or a `TareError` to stop the command."""

    async def close(self) -> None:
        """Release connections, threads and memory."""


class ResponseCache(Protocol):
    """Persists billed responses and each judge's state. It is used from several threads.

    `judge` is a digest of a judge's settings, and a key is a digest of a whole call.
    """

    def get_responses(self, keys: Collection[str], version: str) -> dict[str, ModelResponse]:
        """Return the cached responses that model `version` gave to any of `keys`."""

    def add_responses(self, responses: Sequence[tuple[str, ModelResponse]], /) -> None:
        """Commit responses under their keys and versions. An existing entry is not replaced."""

    def get_state(self, judge: str) -> dict[str, str]:
        """Return a judge's state, such as the version that last responded and its open batches."""

    def update_state(self, judge: str, values: Mapping[str, str | None]) -> None:
        """Commit state entries, replacing those of the same name. None deletes an entry."""

    def claim_state(self, judge: str, name: str, value: str) -> bool:
        """Commit an entry unless `name` exists. Of several processes, exactly one gets True."""
