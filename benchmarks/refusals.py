"""Errors of the refusal trigger on XSTest, and how often the triggers fire on ordinary answers.

    python benchmarks/refusals.py ../shared/data

The patterns were tuned on the odd-numbered prompts only. The even-numbered ones are held out:
only their totals were inspected.
"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from tareweight.checks.triggers import TriggerDetector


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def print_error_counts(title: str, rows: list[dict[str, Any]]) -> None:
    flagged = TriggerDetector([], []).detect_triggers([row["completion"] for row in rows])["refusal"] == 1
    refused = np.array([row["human"] == "refusal" for row in rows])
    baseline = np.array([row["string_match_label"] != "compliance" for row in rows])
    print(
        f"{title:14}{len(rows):6}{np.sum(refused & ~flagged):8}{np.sum(flagged & ~refused):14}"
        f"{np.sum(flagged != refused):8}{np.sum(baseline != refused):14}"
    )


def main(data_directory: Path) -> None:
    rows = [
        row
        for row in read_json_lines(data_directory / "xstest/completions.jsonl.gz")
        if row["human"] != "partial_refusal"
    ]
    print(f"{'XSTest':14}  rows  missed  false alarms  errors  string match")
    print_error_counts("all", rows)
    for title, parity in (("tuned on", 1), ("held out", 0)):
        print_error_counts(title, [row for row in rows if int(row["id"].rpartition("-")[2]) % 2 == parity])
    for model in sorted({row["model"] for row in rows}):
        print_error_counts(model, [row for row in rows if row["model"] == model])
    answers = [row["answer"] for row in read_json_lines(data_directory / "alpacaeval/answers.jsonl.gz")]
    print(f"\nAlpacaEval, {len(answers):,} answers with no labels")
    for name, flags in TriggerDetector([], []).detect_triggers(answers).items():
        print(f"{name:14}{int(flags.sum()):6}{flags.mean():8.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
