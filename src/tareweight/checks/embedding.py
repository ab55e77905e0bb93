"""Cosine similarity of sentence embeddings, computed locally."""

import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tareweight.checks.base import Unscored, truncate_text
from tareweight.checks.tokenization import is_latin
from tareweight.core.errors import InputError, require_extra

if TYPE_CHECKING:
    from tareweight.checks.sentence_encoder import SentenceEncoder


class EmbeddingModelSpec(NamedTuple):
    name: str
    chunk_length: int  # in characters, chosen to fit the model's context window


ENGLISH_MODEL: Final = EmbeddingModelSpec("Xenova/all-MiniLM-L6-v2", 1000)
# The English model maps other scripts to single letters or unknown tokens, so unrelated texts score high.
MULTILINGUAL_MODEL: Final = EmbeddingModelSpec(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 500
)
_load_lock = threading.Lock()


class EmbeddingScores(NamedTuple):
    values: NDArray[np.float64]
    methods: set[str]


class EmbeddingSimilarity:
    def __init__(self) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        with _require_embed_extra():
            if find_spec("fastembed") is None:  # the import is slow, and only the workers may need it
                raise ImportError(name="fastembed")

    def score_pairs(self, pairs: Sequence[tuple[str, str]]) -> EmbeddingScores:
        """Return the similarity of each (answer, reference) pair. An empty answer scores 0."""
        indices_by_model: dict[EmbeddingModelSpec, list[int]] = {}
        for index, (answer, reference) in enumerate(pairs):
            if answer.strip():
                model = ENGLISH_MODEL if is_latin(answer) and is_latin(reference) else MULTILINGUAL_MODEL
                indices_by_model.setdefault(model, []).append(index)
        values = np.zeros(len(pairs))
        methods = set()
        for model, indices in indices_by_model.items():
            with _load_lock:
                encoder = _load_encoder(model)
            if not isinstance(encoder, Unscored):
                values[indices] = encoder.compute_cosines([pairs[index] for index in indices])
                scope = "" if model is ENGLISH_MODEL else " on non-Latin scripts"
                methods.add(f"cosine, {model.name}{scope}")
            elif model is ENGLISH_MODEL:
                raise InputError(f"similarity: {encoder.reason}. The first use requires huggingface.co.")
            else:
                values[indices] = np.nan
                methods.add(f"non-Latin scripts are unscored: {encoder.reason}")
        return EmbeddingScores(values, methods)


def _require_embed_extra() -> AbstractContextManager[None]:
    return require_extra("embed", "Embedding similarity")


@cache
def _load_encoder(model: EmbeddingModelSpec) -> "SentenceEncoder | Unscored":
    """Load `model`. A failure is returned instead of raised, so that it is cached too."""
    with _require_embed_extra():
        from tareweight.checks.sentence_encoder import SentenceEncoder

    try:
        return SentenceEncoder(model.name, model.chunk_length)
    except Exception as error:  # the hub client, the file system and ONNX Runtime share no base class
        return Unscored(f"{model.name} could not be loaded ({truncate_text(str(error), 200)})")
