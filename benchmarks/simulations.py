"""Run all the long simulations, one per core: python -m benchmarks.simulations

Each is seeded, and also runs alone. Replays of public data need a `shared` directory beside the checkout.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.shared import SHARED

SIMULATIONS = [
    "auditing",
    "estimation",
    "gate",
    "tuning simulations",
    "comparing",
    "ranking equal",
    "ranking simulate",
    *(["ranking replay --trials 20"] if SHARED.exists() else []),
    "drift --queue 50",
    "review bias",
]


def run_simulation(command: str) -> str:
    arguments = [sys.executable, "-m", *f"benchmarks.{command}".split()]
    single_thread_environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return f"## {command}\n{subprocess.check_output(arguments, text=True, env=single_thread_environment)}"


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for output in pool.map(run_simulation, SIMULATIONS):
            print(output, flush=True)
