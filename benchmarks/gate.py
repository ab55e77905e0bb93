"""False passes and false failures of the gate, and of `worst_slices`: python -m benchmarks.gate"""

from collections import Counter
from functools import partial

import numpy as np

from tests.support.gate_simulations import (
    SimulatedJudge,
    simulate_regeneration,
    simulate_release,
    simulate_worst_slices,
)

TRIAL_COUNT = 400
ROW_COUNTS = (300, 2000)


def report_outcomes(title, simulate_trial):
    rng = np.random.default_rng(0)
    counts = Counter(simulate_trial(rng) for _ in range(TRIAL_COUNT))
    print(
        f"{title}: " + ", ".join(f"{name} {count / TRIAL_COUNT:.1%}" for name, count in counts.most_common())
    )


def report_simulations():
    for row_count in ROW_COUNTS:
        for limit in (0.9, 0.85, 0.8):
            for title, judge, gap in (
                ("3 points under, judge catches 75% of failures", SimulatedJudge(1.0, 0.75), -0.03),
                ("5 points over, judge right 98% of the time", SimulatedJudge(0.98, 0.98), 0.05),
            ):
                trial = partial(simulate_release, judge, limit, limit + gap, row_count)
                report_outcomes(f"{row_count} rows, limit {limit}, {title}", trial)
        for rate_after in (0.9, 0.84):
            trial = partial(simulate_regeneration, 0.9, rate_after, row_count)
            report_outcomes(f"{row_count} rows, max_drop 0.03, 90% to {rate_after:.0%}", trial)
    report_outcomes("a tenth at 40% is named", lambda rng: "0" in simulate_worst_slices(10, 0.4, rng))
    report_outcomes("any of 30 equal slices is named", lambda rng: bool(simulate_worst_slices(30, 0.85, rng)))


if __name__ == "__main__":
    report_simulations()
