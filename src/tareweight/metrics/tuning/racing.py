"""Which candidates are still worth calling, as they are judged on more and more labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from tareweight.metrics.calibration import MIN_FAIL_COUNT, MIN_LABEL_COUNT
from tareweight.metrics.tuning.fitting import fit_panel, fit_pass_marks
from tareweight.metrics.tuning.recipes import apply_pass_marks, predict_verdicts
from tareweight.metrics.tuning.verdict_table import VerdictTable
from tareweight.stats.intervals import FloatArray
from tareweight.stats.voting import decide_votes

# After this many labels, at most that many candidates continue. Later rounds double the labels.
CAPACITIES: Final = {20: 6, 40: 4, 80: 3}
BEHIND_Z: Final = 2.0
CHEAP_COST_RATIO: Final = 0.25  # a candidate this cheap may serve a cascade even though it is behind
USEFUL_CREDIT: Final = 0.65
MIN_PANEL_GAIN: Final = 0.03  # over the leader, for a panel's members to continue
MIN_UNSEEN_FRACTION: Final = 0.6


@dataclass(frozen=True)
class RoundOutcome:
    survivors: list[int]  # columns of the round's table
    is_selective: bool  # a candidate was dropped for capacity, so these rows now flatter the survivors


def list_round_sizes(label_count: int) -> list[int]:
    sizes = [min(CAPACITIES)]
    while sizes[-1] < label_count:
        sizes.append(2 * sizes[-1])
    return [*sizes[:-1], label_count]


def get_capacity(labels: FloatArray, judged_count: int, *, is_pairwise: bool) -> int | None:
    """Return the round's capacity, or None if the later labels alone could not decide a calibration."""
    later_labels = labels[judged_count:]
    has_enough_labels = len(later_labels) >= max(MIN_LABEL_COUNT, MIN_UNSEEN_FRACTION * len(labels))
    has_enough_fails = is_pairwise or (later_labels == 0).sum() >= 2 * MIN_FAIL_COUNT
    return CAPACITIES.get(judged_count) if has_enough_labels and has_enough_fails else None


def select_survivors(
    table: VerdictTable, capacity: int | None, recorded_flags: Sequence[bool]
) -> RoundOutcome:
    """Drop the live candidates that are clearly behind the leader, and then the worst beyond `capacity`."""
    if len(np.unique(table.labels)) < 2:
        return RoundOutcome(list(range(table.votes.shape[1])), is_selective=False)
    votes = apply_pass_marks(table, fit_pass_marks(table))
    credits = table.compute_credits(decide_votes(votes, allows_ties=table.is_pairwise))
    row_weights = table.compute_class_weights()
    mean_credits = row_weights @ credits
    ranking = np.lexsort((table.costs, -mean_credits.round(9))).tolist()
    leader = ranking[0]
    deficits = credits[:, [leader]] - credits
    mean_deficits = row_weights @ deficits
    # One more discordant item keeps a small, one-sided sample from looking certain.
    errors = np.sqrt(row_weights**2 @ (deficits - mean_deficits) ** 2 + row_weights.max() ** 2)
    contenders = [column for column in ranking if mean_deficits[column] <= BEHIND_Z * errors[column]]
    is_cheap = (table.costs < CHEAP_COST_RATIO * table.costs[leader]) & (mean_credits >= USEFUL_CREDIT)
    cheap_columns = [column for column in ranking if is_cheap[column]][:2]
    members = _list_panel_members(table, float(mean_credits[leader]))
    ordered = dict.fromkeys([leader, *cheap_columns[:1], *members, *contenders, *cheap_columns])
    survivors = [column for column in ordered if not recorded_flags[column]][:capacity]
    survivors += [column for column in ranking if recorded_flags[column]]
    return RoundOutcome(survivors, is_selective=not set(contenders) <= set(survivors))


def _list_panel_members(table: VerdictTable, leader_credit: float) -> list[int]:
    """A candidate that is behind alone may still err on other items than the leader does."""
    panel = fit_panel(table)
    credits = table.compute_credits(predict_verdicts(panel, table).decisions[:, None])[:, 0]
    return panel.members if table.compute_class_weights() @ credits >= leader_credit + MIN_PANEL_GAIN else []
