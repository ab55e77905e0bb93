"""A spending limit that holds across judges and concurrent calls."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Final

# Reserved for a call whose price only its response reveals, as for an Azure deployment. It runs alone.
UNKNOWN_COST_USD: Final = 1e-9


class Budget:
    """The limit that all judges of one command share. It is modified only on the shared event loop."""

    def __init__(self, limit_usd: float) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self.is_exhausted = False
        self.reservations: list[float] = []
        self.open_batch_costs: dict[str, float] = {}  # the maximum cost of each uncollected batch
        self._restored_usd = 0.0
        self._waiters: deque[asyncio.Future[None]] = deque()

    @property
    def available_usd(self) -> float:
        return self.limit_usd - self.spent_usd - sum(self.reservations) - sum(self.open_batch_costs.values())

    def restore_spending(self, spent_usd: float) -> None:
        """Count what earlier commands spent. Each open batch of each judge records the same running total."""
        self.spent_usd += max(spent_usd - self._restored_usd, 0.0)
        self._restored_usd = max(spent_usd, self._restored_usd)

    def reserve_cost(self, cost: float) -> bool:
        """Reserve `cost` if it fits. The budget is exhausted when it does not and no call is in flight."""
        if self.is_exhausted:
            return False
        if cost > self.available_usd:
            self.is_exhausted = not self.reservations
            return False
        self.reservations.append(cost)
        return True

    def settle_cost(self, reserved_cost: float, billed_cost: float) -> None:
        """Replace a reservation with the billed cost, and wake the waiting calls."""
        self.reservations.remove(reserved_cost)
        self.spent_usd += billed_cost
        while self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_result(None)

    async def wait_for_settlement(self) -> None:
        """Wait until a call in flight is settled."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        await waiter


class JudgeBudget:
    """One judge's access to the `shared` budget. Each call reserves its maximum cost until it is billed.

    A gateway can extend a prompt and a server can ignore `max_tokens`, so billed costs override the estimate:
    the first paid call runs alone, and no call reserves less than the judge's highest billed cost.
    """

    def __init__(self, shared: Budget, estimate_max_cost: Callable[[str], float | None]) -> None:
        self.shared = shared
        self._estimate_max_cost = estimate_max_cost
        self._highest_billed_cost = 0.0

    def estimate_max_cost(self, prompt: str) -> float:
        cost = self._estimate_max_cost(prompt)
        return UNKNOWN_COST_USD if cost is None else cost

    def reserve_cost(self, prompt: str) -> float | None:
        """Return the cost reserved for `prompt`, or None if the call must wait or the budget is exhausted."""
        cost = max(self.estimate_max_cost(prompt), self._highest_billed_cost)
        if cost and self.shared.reservations and not self._highest_billed_cost:
            return None
        return cost if self.shared.reserve_cost(cost) else None

    def settle_cost(self, reserved_cost: float, billed_cost: float | None) -> None:
        """Settle a reservation. `billed_cost` is 0 for a failed call; None spends all of `reserved_cost`."""
        cost = reserved_cost if billed_cost is None else billed_cost
        self._highest_billed_cost = max(cost, self._highest_billed_cost)
        self.shared.settle_cost(reserved_cost, cost)
