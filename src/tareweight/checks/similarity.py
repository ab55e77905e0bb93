"""Similarity between each answer and its closest reference."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tareweight.checks.columns import list_references
from tareweight.checks.embedding import EmbeddingSimilarity
from tareweight.checks.rouge import RougeScores, compute_rouge
from tareweight.checks.tokenization import has_unspaced_script
from tareweight.core.items import Answer


class SimilarityScores(NamedTuple):
    values: dict[str, NDArray[np.float64]]  # by metric; NaN if the row lacks an answer or a reference
    methods: dict[str, set[str]]  # the tokenizers and models used, by metric


class SimilarityScorer:
    def __init__(self, metrics: Collection[str]) -> None:
        self._uses_bleu = "bleu" in metrics
        self._uses_rouge = "rouge" in metrics
        self._embedding = EmbeddingSimilarity() if "embedding" in metrics else None

    def score_batch(self, batch: list[Answer], answers: list[str | None]) -> SimilarityScores:
        """Score `answers`, which are the texts of the rows in `batch` without their thinking."""
        indices, pairs = [], []
        for index, (row, answer) in enumerate(zip(batch, answers, strict=True)):
            if answer is not None:
                for reference in list_references(row):
                    indices.append(index)
                    pairs.append((answer, reference))
        scores = self._score_pairs(pairs)
        columns = {name: np.full(len(batch), np.nan) for name in scores.values}
        for name, values in scores.values.items():
            np.fmax.at(columns[name], np.array(indices, np.intp), values)
        return SimilarityScores(columns, scores.methods)

    def _score_pairs(self, pairs: list[tuple[str, str]]) -> SimilarityScores:
        values: dict[str, NDArray[np.float64]] = {}
        methods: dict[str, set[str]] = {}
        is_unspaced = any(has_unspaced_script(text) for pair in pairs for text in pair)
        tokenizer_notes = {"tokeniser char in scripts without spaces"} if is_unspaced else set()
        if self._uses_bleu:
            from tareweight.checks import bleu

            values["bleu"] = bleu.compute_bleu(pairs)
            methods["bleu"] = {bleu.DESCRIPTION, *tokenizer_notes}
        if self._uses_rouge:
            table = np.array([score for pair in pairs for score in compute_rouge(*pair)]).reshape(-1, 3)
            for name, column in zip(RougeScores._fields, table.T, strict=True):
                values[name] = column
                methods[name] = {"F-measure on lower-case words, no stemming", *tokenizer_notes}
        if self._embedding:
            values["embedding"], methods["embedding"] = self._embedding.score_pairs(pairs)
        return SimilarityScores(values, methods)
