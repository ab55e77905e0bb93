"""The `gate` block."""

from typing import Literal

from pydantic import FiniteFloat, PositiveInt

from tareweight.config.base import ConfigModel, NonNegativeFloat, Proportion


class GateConfig(ConfigModel):
    """The limits that a run must meet for a release to pass."""

    min_success_rate: Proportion | None = None
    min_pass_rate: Proportion | None = None
    min_mean_score: FiniteFloat | None = None
    min_criteria: dict[str, Proportion] = {}
    min_slice_success_rate: Proportion | None = None
    min_items: PositiveInt | None = None
    min_checks: dict[str, Proportion] = {}
    max_triggers: dict[Literal["refusal", "hedge", "empty"], Proportion] = {}
    max_cost_per_success: NonNegativeFloat | None = None
    max_latency_median: NonNegativeFloat | None = None
    max_latency_p95: NonNegativeFloat | None = None
    max_drop: Proportion | None = None
