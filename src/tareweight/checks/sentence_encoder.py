"""Sentence embeddings from fastembed. Requires the `embed` extra."""

import os
from pathlib import Path

import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub.constants import HF_HUB_CACHE
from numpy.typing import NDArray


class SentenceEncoder:
    """Embeds a text as the length-weighted mean of its chunks, so that a long text is not truncated."""

    def __init__(self, model_name: str, chunk_length: int) -> None:
        if all(model["model"] != model_name for model in TextEmbedding.list_supported_models()):
            source = ModelSource(hf=model_name)
            TextEmbedding.add_custom_model(model_name, PoolingType.MEAN, True, source, dim=384)
        # fastembed defaults to the temporary directory, which a reboot clears.
        cache_directory = os.environ.get("FASTEMBED_CACHE_PATH") or Path(HF_HUB_CACHE).with_name("fastembed")
        self._model = TextEmbedding(model_name, cache_dir=str(cache_directory))
        self._chunk_length = chunk_length

    def compute_cosines(self, pairs: list[tuple[str, str]]) -> NDArray[np.float64]:
        """Return the cosine similarity of each pair of texts, clipped to the range 0 to 1."""
        chunks_by_text = {text: _split_chunks(text, self._chunk_length) for pair in pairs for text in pair}
        distinct_chunks = {chunk for chunks in chunks_by_text.values() for chunk in chunks}
        # Sorted by length, because each batch is padded to its longest text.
        sorted_chunks = sorted(distinct_chunks, key=lambda chunk: (len(chunk), chunk))
        embeddings = dict(zip(sorted_chunks, self._model.embed(sorted_chunks, batch_size=32), strict=True))
        unit_vectors = {}
        for text, chunks in chunks_by_text.items():
            total = np.sum([len(chunk) * embeddings[chunk] for chunk in chunks], axis=0, dtype=np.float64)
            unit_vectors[text] = total / np.linalg.norm(total)
        cosines = [np.dot(unit_vectors[answer], unit_vectors[reference]) for answer, reference in pairs]
        return np.array(cosines, dtype=np.float64).clip(0, 1)


def _split_chunks(text: str, max_length: int) -> list[str]:
    text = text.encode(errors="replace").decode().strip()  # the tokenizer rejects lone surrogates
    chunks = []
    start = 0
    while len(text) - start > max_length:
        end = text.rfind(" ", start + max_length // 2, start + max_length) + 1 or start + max_length
        chunks.append(text[start:end])
        start = end
    return [*chunks, text[start:]]
