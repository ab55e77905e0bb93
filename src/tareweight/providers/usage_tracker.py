"""One judge's calls in one command: their cost, the model version that responded, and their cache entries."""

from collections.abc import Callable, Collection, Mapping
from threading import Lock

from msgspec.structs import replace

from tareweight.config.judge import Judge
from tareweight.core.protocols import ResponseCache
from tareweight.core.responses import ModelResponse
from tareweight.core.usage import Usage
from tareweight.providers.prices import PriceTable, compute_response_cost, get_price_table


class UsageTracker:
    """Prices and counts responses, and commits them to `cache`. It is thread-safe.

    `judge_id` is a digest of the judge's settings, under which `cache` keeps the judge's state.
    """

    def __init__(self, judge: Judge, judge_id: str, cache: ResponseCache | None) -> None:
        self.judge_id = judge_id
        # Returns the state entries that are committed together with responses.
        self.get_provider_state: Callable[[], Mapping[str, str]] = dict
        self._judge = judge
        self._cache = cache
        self._state: dict[str, str] | None = None
        self._call_count = 0
        self._unpriced_call_count = 0
        self._cost = 0.0
        self._service_tier: str | None = None
        self._observed_versions: list[str] = []
        self._uncommitted_responses: list[tuple[str, ModelResponse]] = []
        self._update_lock = Lock()
        self._commit_lock = Lock()

    @property
    def state(self) -> dict[str, str]:
        """The judge's persistent state, loaded on first use."""
        if self._state is None:
            self._state = self._cache.get_state(self.judge_id) if self._cache else {}
        return self._state

    @property
    def usage(self) -> Usage:
        return Usage(self._call_count, self._cost, self._unpriced_call_count)

    @property
    def version(self) -> str | None:
        """The newest model version. A late response from an earlier version does not restore that one."""
        if self._judge.python:
            return self._judge.version or ""
        return self._observed_versions[-1] if self._observed_versions else self.state.get("version")

    def get_price_table(self) -> PriceTable | None:
        """Return the prices of the next call, at the last reported or the requested service tier."""
        requested = {name: value for name, value in self._judge.extra_body.items() if isinstance(value, str)}
        service_tier = self._service_tier or requested.get("service_tier")
        return get_price_table(self._judge, self.version, service_tier, requested.get("speed"))

    def discard_old_versions(self) -> None:
        """Keep only the current version, so that a rollback to an earlier one is detected."""
        del self._observed_versions[:-1]

    def get_cached_responses(self, keys: Collection[str]) -> dict[str, ModelResponse]:
        """Return the responses to `keys` that are cached under the current version."""
        if self._cache is None or self.version is None or not keys:
            return {}
        return self._cache.get_responses(keys, self.version)

    def record_usage(self, response: ModelResponse, price_factor: float = 1.0) -> ModelResponse:
        """Count `response`, and return it with its cost at `price_factor` times the list price."""
        if response.cost is None and (cost := compute_response_cost(self._judge, response)) is not None:
            response = replace(response, cost=cost * price_factor)
        with self._update_lock:
            self._service_tier = response.service_tier or self._service_tier
            self._call_count += 1
            self._cost += response.cost or 0.0
            self._unpriced_call_count += response.cost is None
        return response

    def queue_response(self, key: str, response: ModelResponse) -> None:
        """Queue `response` for the next `commit_responses`."""
        with self._update_lock:
            if response.version not in self._observed_versions:
                self._observed_versions.append(response.version)
            if self._cache:
                self._uncommitted_responses.append((key, response))

    def commit_responses(self) -> None:
        """Return once every queued response is committed, by this thread or by a concurrent one."""
        if self._cache is None:
            return
        with self._commit_lock:
            with self._update_lock:
                responses, self._uncommitted_responses = self._uncommitted_responses, []
            if responses:
                # The version is committed first, because a lookup after a crash needs it.
                self.update_state({"version": self.version, **self.get_provider_state()})
                self._cache.add_responses(responses)

    def reload_state(self) -> None:
        """Make the next access to `state` read the cache, which another process may have changed."""
        self._state = None

    def claim_state(self, name: str, value: str) -> bool:
        """Set the state entry `name` unless it exists, and return whether this process set it."""
        is_claimed = self._cache is not None and self._cache.claim_state(self.judge_id, name, value)
        self.reload_state()
        return is_claimed

    def update_state(self, values: Mapping[str, str | None]) -> None:
        """Commit the entries of `values` that differ from `state`. None deletes an entry."""
        state = self.state
        changes = {name: value for name, value in values.items() if state.get(name) != value}
        if changes and self._cache:
            self._cache.update_state(self.judge_id, changes)
            self._state = {name: value for name, value in (state | changes).items() if value is not None}
