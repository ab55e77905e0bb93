"""Predicts a verdict from the probabilities that a chat model assigns to each verdict's tokens."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from logging import CRITICAL
from math import prod
from threading import Event, Lock
from typing import Any, Final, NamedTuple

import torch
from transformers.utils import logging

from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import JudgeError
from tareweight.core.formatting import format_list
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.providers.local.chat_template import ChatFrame, is_template_adjusted, render_chat_frame
from tareweight.providers.local.prefix_batching import PrefixBatcher, Tokens, count_common_prefix
from tareweight.providers.local.verdict_choices import VerdictChoices

RESPONSE_PREFILL: Final = "Reply:"  # makes the verdict the model's next word
_MIN_VERDICT_MASS: Final = 0.05  # of all verdicts together; below this, the most probable one is noise

_runtime_lock = Lock()


class _VerdictTokens(NamedTuple):
    common_prefix: Tokens  # from the end of the prompt to the first token in which verdicts differ
    suffixes: dict[str, Tokens]  # by verdict: the shortest continuation that distinguishes it


class LocalModel:
    """A causal language model and its tokenizer."""

    def __init__(self, network: Any, tokenizer: Any, version: str) -> None:
        self.version = f"{version}+adjusted" if is_template_adjusted(tokenizer) else version
        self._network = network
        self._tokenizer = tokenizer
        self._batcher = PrefixBatcher(network)
        self._context_length = getattr(network.config.get_text_config(), "max_position_embeddings", None)

    def predict_verdicts(
        self,
        prompts: Sequence[str],
        choices: VerdictChoices,
        system_prompt: str | None = None,
        cancelled: Event | None = None,
    ) -> list[ModelResponse | RequestError]:
        """Choose a verdict for each prompt. Raise `CancelledError` soon after `cancelled` is set."""
        with acquire_runtime(self._network.name_or_path), _stop_on_event(self._network, cancelled or Event()):
            frame = render_chat_frame(self._tokenizer, has_system_prompt=bool(system_prompt))
            chat_prefix = (
                self._encode_text(frame.prefix)
                + self._encode_text(system_prompt or "", is_untrusted=True)
                + self._encode_text(frame.separator)
            )
            common_prefix, suffixes = self._tokenize_verdicts(frame, list(choices.verdicts_by_word))
            branches = {suffix[:length] for suffix in suffixes.values() for length in range(len(suffix))}
            inputs = [
                chat_prefix + self._encode_text(prompt, is_untrusted=True) + common_prefix
                for prompt in prompts
            ]
            distributions = self._batcher.predict_next_tokens(
                tokens + branch
                for tokens in inputs
                if self._is_within_context(tokens, suffixes)
                for branch in branches
            )
        return [self._build_response(tokens, suffixes, distributions, choices) for tokens in inputs]

    def _encode_text(self, text: str, *, is_untrusted: bool = False) -> Tokens:
        # In untrusted text, a special token's name is encoded as plain text, so it cannot end the user turn.
        return tuple(
            self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=is_untrusted)
        )

    def _tokenize_verdicts(self, frame: ChatFrame, verdicts: Sequence[str]) -> _VerdictTokens:
        sequences = {
            verdict: self._encode_text(f"{frame.suffix}{RESPONSE_PREFILL} {verdict}") for verdict in verdicts
        }
        common_lengths = {
            verdict: [count_common_prefix(tokens, sequences[other]) for other in verdicts if other != verdict]
            for verdict, tokens in sequences.items()
        }
        start = min(map(min, common_lengths.values()))
        suffixes = {
            verdict: tokens[start : max(common_lengths[verdict]) + 1] for verdict, tokens in sequences.items()
        }
        return _VerdictTokens(sequences[verdicts[0]][:start], suffixes)

    def _is_within_context(self, tokens: Tokens, suffixes: dict[str, Tokens]) -> bool:
        total_length = len(tokens) + max(map(len, suffixes.values()))
        return self._context_length is None or total_length <= self._context_length

    def _build_response(
        self,
        tokens: Tokens,
        suffixes: dict[str, Tokens],
        distributions: dict[Tokens, torch.Tensor],
        choices: VerdictChoices,
    ) -> ModelResponse | RequestError:
        if not self._is_within_context(tokens, suffixes):
            detail = f"The prompt has {len(tokens):,} tokens; the context window is {self._context_length:,}."
            return RequestError(ErrorCode.CONTEXT_WINDOW_EXCEEDED, detail)
        probabilities = choices.sum_probabilities(
            _compute_word_probabilities(tokens, suffixes, distributions)
        )
        mass = sum(probabilities.values())
        if not mass >= _MIN_VERDICT_MASS:  # also true for NaN
            detail = f"All verdicts together had a probability of {mass:.1%}."
            return RequestError(ErrorCode.LOW_VERDICT_PROBABILITY, detail)
        normalized = {verdict: probability / mass for verdict, probability in probabilities.items()}
        summary = format_list(
            [f"{probability:.1%} for {verdict}" for verdict, probability in normalized.items()]
        )
        text = f"The model's probabilities were {summary}.\n{choices.select_verdict(normalized)}"
        return ModelResponse(
            text,
            self.version,
            input_tokens=len(tokens),
            output_tokens=1,
            cost=0.0,
            verdict_probabilities=normalized,
        )


def _compute_word_probabilities(
    tokens: Tokens, suffixes: dict[str, Tokens], distributions: dict[Tokens, torch.Tensor]
) -> dict[str, float]:
    probabilities = {
        verdict: prod(
            distributions[tokens + suffix[:index]][token].item() for index, token in enumerate(suffix)
        )
        for verdict, suffix in suffixes.items()
    }
    # A verdict's tokens may be a prefix of another's, as "1" is of "10", whose probability it then includes.
    for verdict in sorted(suffixes, key=lambda verdict: -len(suffixes[verdict])):
        suffix = suffixes[verdict]
        extensions = [
            other
            for other, tokens in suffixes.items()
            if len(tokens) > len(suffix) and tokens[: len(suffix)] == suffix
        ]
        probabilities[verdict] -= sum(probabilities[other] for other in extensions)
    return probabilities


@contextmanager
def _stop_on_event(network: torch.nn.Module, cancelled: Event) -> Iterator[None]:
    """Check `cancelled` before each layer, because one forward pass of a large model can take minutes."""

    def raise_if_cancelled(*_: object) -> None:
        if cancelled.is_set():
            raise CancelledError

    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:
                    hooks.enter_context(layer.register_forward_pre_hook(raise_if_cancelled))
        yield


@contextmanager
def acquire_runtime(model_name: str) -> Iterator[None]:
    """Give one thread exclusive use of transformers, and suppress its process-wide logs and progress bars.

    The hub's download progress stays visible.
    """
    with _runtime_lock:
        verbosity = logging.get_verbosity()
        logging.set_verbosity(CRITICAL)
        hook = logging.set_tqdm_hook(lambda tqdm, args, options: tqdm(*args, **{**options, "disable": True}))
        try:
            yield
        except (torch.OutOfMemoryError, MemoryError) as error:
            raise JudgeError(f"local/{model_name} ran out of memory. Choose a smaller model.") from error
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)
