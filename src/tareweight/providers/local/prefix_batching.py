"""A causal model's next-token probabilities for many sequences, computing each common prefix once.

Sorted sequences are a depth-first traversal of their trie. The flattened trie is fed to the model as one
unpadded row, in which each token attends only to its ancestors.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

import torch
from transformers import AttentionInterface, DynamicCache, DynamicLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward

Tokens = tuple[int, ...]

_TREE_ATTENTION: Final = "tareweight_tree"
_REQUIRED_PARAMETERS: Final = {"cache", "position_ids", "logits_to_keep"}


@dataclass
class _FlattenedTrie:
    """A trie in depth-first order. The subtree of token i spans the indices from i to `subtree_ends[i]`."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    subtree_ends: list[int] = field(default_factory=list)
    leaf_indices: dict[Tokens, int] = field(default_factory=dict)  # the index of each sequence's last token
    current_path: list[int] = field(default_factory=list)  # the indices of the last added sequence

    def add_sequence(self, sequence: Tokens) -> None:
        prefix_length = count_common_prefix(next(reversed(self.leaf_indices), ()), sequence)
        start = len(self.tokens)
        self.tokens += sequence[prefix_length:]
        self.depths += range(prefix_length, len(sequence))
        self.subtree_ends += [0] * (len(sequence) - prefix_length)
        self.current_path[prefix_length:] = range(start, len(self.tokens))
        for index in self.current_path:
            self.subtree_ends[index] = len(self.tokens)
        self.leaf_indices[sequence] = self.current_path[-1]


class _AttentionTile(NamedTuple):
    queries: slice  # consecutive tokens
    key_indices: torch.Tensor  # the tokens that any of the queries attends to
    mask: torch.Tensor  # additive, queries by keys


def _compute_tiled_attention(
    layer: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *_: Any,
    tiles: list[_AttentionTile],
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Attend tile by tile. With one mask for the whole trie, most of the work would go to masked pairs."""
    options.pop("attention_mask", None)
    outputs = []
    for queries, key_indices, mask in tiles:
        tile_keys, tile_values = key.index_select(2, key_indices), value.index_select(2, key_indices)
        output, _weights = sdpa_attention_forward(
            layer, query[:, :, queries], tile_keys, tile_values, mask, **options
        )
        outputs.append(output)
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(_TREE_ATTENTION, _compute_tiled_attention)


class PrefixBatcher:
    """Replaces the attention implementation of `model`. One sequence's KV cache is kept between calls."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._cache = DynamicCache(config=model.config)
        self._cached_sequence: Tokens = ()
        is_cpu = model.device.type == "cpu"
        self._tokens_per_pass = 1024 if is_cpu else 4096
        self._tokens_per_tile = 64 if is_cpu else 1024
        # Sliding windows, recurrent layers and ALiBi use the index in the row, not the depth in the trie.
        self._supports_tree_attention = (
            all(type(layer) is DynamicLayer for layer in self._cache.layers)
            and model.is_backend_compatible()
            and model.config._attn_implementation == "sdpa"
            and _REQUIRED_PARAMETERS.issubset(inspect.signature(model.forward).parameters)
        )
        if self._supports_tree_attention:
            model.set_attn_implementation(_TREE_ATTENTION)

    @torch.inference_mode()
    def predict_next_tokens(self, sequences: Iterable[Tokens]) -> dict[Tokens, torch.Tensor]:
        """Return the probability distribution of the next token after each sequence."""
        pending = sorted(set(sequences), reverse=True)
        logits: dict[Tokens, torch.Tensor] = {}
        while pending:
            logits |= (
                self._run_trie(pending) if self._supports_tree_attention else self._run_single(pending.pop())
            )
        return {sequence: row.float().softmax(-1).cpu() for sequence, row in logits.items()}

    def _run_single(self, sequence: Tokens) -> dict[Tokens, torch.Tensor]:
        return {sequence: self._model(self._to_row(sequence), use_cache=False).logits[0, -1].clone()}

    def _run_trie(self, pending: list[Tokens]) -> dict[Tokens, torch.Tensor]:
        """Pop about `_tokens_per_pass` uncached tokens' worth of sequences, and return their logits."""
        first_sequence = pending[-1]
        cached_length = count_common_prefix(self._cached_sequence, first_sequence[:-1])
        self._cached_sequence = ()  # an interrupted pass leaves the cache inconsistent
        if not cached_length:
            self._cache = DynamicCache(config=self._model.config)
        elif excess_length := self._cache.get_seq_length() - cached_length:
            self._cache.crop(-excess_length)
        trie = _FlattenedTrie()
        trie.add_sequence(pending.pop())
        while pending and len(trie.tokens) - cached_length < self._tokens_per_pass:
            trie.add_sequence(pending.pop())
        chunks = _split_range(cached_length, len(trie.tokens), 2 * self._tokens_per_pass)
        logits = [row for chunk in chunks for row in self._forward_chunk(trie, chunk)]
        self._cached_sequence = first_sequence
        return dict(zip(trie.leaf_indices, logits, strict=True))

    def _forward_chunk(self, trie: _FlattenedTrie, chunk: range) -> torch.Tensor:
        """Run the tokens at the indices `chunk`, and return the logits of the leaves among them."""
        subtree_ends = self._to_row(trie.subtree_ends)
        tile_ranges = _split_range(chunk.start, chunk.stop, self._tokens_per_tile)
        leaf_offsets = (index - chunk.start for index in trie.leaf_indices.values() if index in chunk)
        output = self._model(
            self._to_row(trie.tokens[chunk.start : chunk.stop]),
            position_ids=self._to_row(trie.depths[chunk.start : chunk.stop]),
            tiles=[self._build_tile(subtree_ends, indices, chunk.start) for indices in tile_ranges],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=self._to_row(leaf_offsets)[0],
        )
        logits: torch.Tensor = output.logits[0]
        return logits

    def _build_tile(self, subtree_ends: torch.Tensor, indices: range, chunk_start: int) -> _AttentionTile:
        key_indices = (subtree_ends[0, : indices.stop] > indices.start).nonzero()[:, 0]
        query_indices = self._to_row(indices).T
        is_masked = (key_indices > query_indices) | (subtree_ends[:, key_indices] <= query_indices)
        mask = torch.zeros_like(is_masked, dtype=self._model.dtype).masked_fill(is_masked, -torch.inf)
        queries = slice(indices.start - chunk_start, indices.stop - chunk_start)
        return _AttentionTile(queries, key_indices, mask[None, None])

    def _to_row(self, values: Iterable[int]) -> torch.Tensor:
        return torch.tensor([list(values)], dtype=torch.long, device=self._model.device)


def _split_range(start: int, stop: int, max_length: int) -> list[range]:
    return [range(first, min(first + max_length, stop)) for first in range(start, stop, max_length)]


def count_common_prefix(left: Tokens, right: Tokens) -> int:
    """Return the length of the longest common prefix of `left` and `right`."""
    for index, (left_token, right_token) in enumerate(zip(left, right, strict=False)):
        if left_token != right_token:
            return index
    return min(len(left), len(right))
