"""Pairs from two systems' answers, and answers from pairs."""

from collections.abc import Sequence

from tareweight.core.items import Answer, Pair, compute_content_key

_SHARED_FIELDS = ("id", "question", "history", "context", "reference", "other_references", "extra")


def strip_system_prompt(history: str) -> str:
    """Return the transcript from its first user turn onwards."""
    return "".join(f"\n\n{history}".partition("\n\nuser: ")[1:]).lstrip()


def build_pair(a: Answer, b: Answer, input_fields: Sequence[str]) -> Pair:
    """The pair has the passages and references of both answers, since either's alone would favor it."""
    references = _merge_texts(a.references, b.references)
    pair = Pair(
        id=a.id,
        question=a.question or b.question,
        history=_get_common_history(a, b),
        context=_merge_texts(a.context, b.context),
        reference=references[0] if references else None,
        other_references=references[1:],
        reworded=a.reworded,
        timestamp=b.timestamp,
        extra={**(b.extra or {}), **(a.extra or {})} or None,
        answer_a=next(iter(a.texts), None),
        answer_b=next(iter(b.texts), None),
        model_a=a.model or a.system,
        model_b=b.model or b.system,
    )
    pair.key = compute_content_key(pair, input_fields)
    return pair


def extract_answer(pair: Pair, side_index: int) -> Answer:
    """Return answer a (`side_index` 0) or b (1) of `pair`."""
    return Answer(
        **{name: getattr(pair, name) for name in _SHARED_FIELDS},
        answer=pair.answer_b if side_index else pair.answer_a,
        system=pair.model_b if side_index else pair.model_a,
    )


def _merge_texts(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return first if first == second else tuple(dict.fromkeys(first + second))


def _get_common_history(a: Answer, b: Answer) -> str:
    """Omit system prompts that differ, since showing either would favor its own answer."""
    if a.history == b.history:
        return a.history
    history = strip_system_prompt(a.history)
    return history if history == strip_system_prompt(b.history) else ""
