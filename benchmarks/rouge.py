"""CPU time of ROUGE against rouge-score, and of BLEU against sacreBLEU, on real answers.

python benchmarks/rouge.py ../shared/data
"""

import gc
import gzip
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU

from tareweight.checks.similarity import SimilarityScorer
from tareweight.core.items import Answer


def read_pairs(data_directory: Path) -> list[tuple[str, str]]:
    """Pairs of answers to one question. ASCII only, since rouge-score drops every other letter."""
    by_question = defaultdict(list)
    with gzip.open(data_directory / "alpacaeval/answers.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if row["answer"].isascii() and row["answer"].strip():
                by_question[row["instruction_id"]].append(row["answer"])
    return [pair for answers in by_question.values() for pair in pairwise(answers)]


def compare_with_peer(
    title: str, metric: str, score_with_peer: Callable[[str, str], list[float]], pairs: list[tuple[str, str]]
) -> None:
    rows = [Answer(id="", answer=answer, reference=reference) for answer, reference in pairs]
    similarity = SimilarityScorer([metric])
    gc.collect()
    gc.freeze()  # otherwise one side is charged for collecting the loaded data
    start = time.process_time()
    our_scores, _ = similarity.score_batch(rows, [answer for answer, _ in pairs])
    middle = time.process_time()
    peer_scores = [score_with_peer(answer, reference) for answer, reference in pairs]
    our_microseconds, peer_microseconds = (
        1e6 * seconds / len(pairs) for seconds in (middle - start, time.process_time() - middle)
    )
    max_difference = np.abs(np.column_stack(list(our_scores.values())) - peer_scores).max()
    print(
        f"{metric:6}{title:15}{len(pairs):6}{our_microseconds:9.1f}"
        f"{peer_microseconds:9.1f}{peer_microseconds / our_microseconds:8.1f}{max_difference:14.0e}"
    )


def main(data_directory: Path) -> None:
    pairs = read_pairs(data_directory)
    rouge, bleu = RougeScorer(["rouge1", "rouge2", "rougeL"]), BLEU(effective_order=True)
    peers = {
        "rouge": lambda answer, reference: [
            score.fmeasure for score in rouge.score(reference, answer).values()
        ],
        "bleu": lambda answer, reference: [bleu.sentence_score(answer, [reference]).score / 100],
    }
    print(f"{'':21} pairs  ours µs  peer µs speedup      max diff")
    for metric, score_with_peer in peers.items():
        for word_count in (5, 12, 40):
            truncated_pairs = [
                (" ".join(a.split()[:word_count]), " ".join(b.split()[:word_count])) for a, b in pairs
            ]
            compare_with_peer(f"{word_count} words", metric, score_with_peer, truncated_pairs)
        compare_with_peer("whole answers", metric, score_with_peer, pairs[:1000])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
