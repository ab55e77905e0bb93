"""Fuzz the response parser: python -m benchmarks.fuzz_replies [--seconds 600] [--seed 0]

Each response is an edge case mutated with markup. The first one that violates an invariant is printed.
"""

import argparse
import random
import time
from collections import Counter

from tests.support.replies import CASES, SCALES, check_parser_invariants, parse_as

FRAGMENTS = (
    *"\n\n\n  .,:;!?-–*_`~\"'“”‘’()[]{}<>/\\|$#0123456789。：\u200b\u0130\r\0",
    *("```", "```json\n", "<think>", "</think>", "> ", "[[", "]]", "\\boxed{", "<answer_1>", "<verdict>"),
    *("Verdict: ", "Score: ", "Answer ", "PASS", "FAIL", "TIE", "10", "/10", '{"verdict": ', "\\ud800"),
    *("I choose ", "it says ", "Wait, ", ", so ", "Dr. "),
)
LONG_RESPONSE_LENGTH = 40_000
MAX_TIME_RATIO = 12  # for four times the length; linear is 4, quadratic 16
LINEARITY_CHECK_INTERVAL = 50


def generate_response(rng: random.Random) -> str:
    text = rng.choice(CASES)[1]
    for _ in range(rng.randint(1, 6)):
        index = rng.randint(0, len(text))
        fragment = rng.choice((rng.choice(FRAGMENTS), rng.choice(CASES)[1], chr(rng.randrange(0xD800)), ""))
        deleted_length = rng.choice((0, 0, 1, 5, 50))
        text = text[:index] + fragment + text[index + deleted_length :]
    return text


def measure_parse_seconds(scale_name: str, text: str) -> float:
    start = time.process_time()
    parse_as(scale_name, text)
    return time.process_time() - start


def check_linear_time(scale_name: str, rng: random.Random) -> None:
    """Repeat a few fragments inside a response, which is what makes a regular expression backtrack."""
    text = generate_response(rng)
    unit = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 3)))
    index = rng.randint(0, len(text))
    prefix, suffix = text[:index], text[index:]
    short_text, long_text = (
        prefix + unit * (length // len(unit)) + suffix
        for length in (LONG_RESPONSE_LENGTH // 4, LONG_RESPONSE_LENGTH)
    )
    # One slow measurement may be noise, so three consecutive ones are required.
    for _ in range(3):
        time_limit = MAX_TIME_RATIO * measure_parse_seconds(scale_name, short_text) + 0.01
        if measure_parse_seconds(scale_name, long_text) <= time_limit:
            return
    raise SystemExit(f"Not linear ({scale_name}): {prefix!r} + {unit!r} * n + {suffix!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    outcome_counts: Counter[str] = Counter()
    deadline = time.monotonic() + options.seconds
    while time.monotonic() < deadline:
        scale_name, text = rng.choice(list(SCALES)), generate_response(rng)
        try:
            check_parser_invariants(scale_name, text)
        except Exception:
            print(f"Failed ({scale_name}): {text!r}")
            raise
        outcome_counts[parse_as(scale_name, text).cause or "scored"] += 1
        if outcome_counts.total() % LINEARITY_CHECK_INTERVAL == 0:
            check_linear_time(scale_name, rng)
    response_count = outcome_counts.total()
    long_response_count = response_count // LINEARITY_CHECK_INTERVAL
    print(f"{response_count:,} responses, and {long_response_count:,} long ones, with no failure:")
    for outcome, count in outcome_counts.most_common():
        print(f"{count:>10,}  {outcome}")


if __name__ == "__main__":
    main()
