"""The column names that are recognized as item fields."""

import re
from functools import lru_cache
from typing import Final, NamedTuple
from unicodedata import normalize

_ANSWER_ALIASES = "answer response output completion reply generation prediction"


def _build_pair_aliases(letter: str, number: int) -> str:
    prefixes = [*_ANSWER_ALIASES.split(), "conversation"]
    return " ".join(f"{prefix}_{suffix}" for prefix in prefixes for suffix in (letter, number))


_ALIASES: Final = {
    "id": "item_id row_id sample_id example_id case_id test_id pair_id",
    "question": "input prompt query instruction request user_input user_message user_query user_prompt",
    "answer": f"{_ANSWER_ALIASES} actual_output model_output model_response model_answer generated_text "
    "generated_answer assistant_response llm_output llm_response",
    "messages": "conversation conversations chat",
    "history": "chat_history",
    "reference": "expected expected_output expected_answer expected_response reference_answer ground_truth "
    "gold gold_answer ideal target references",
    "context": "contexts retrieved_contexts retrieval_context passages",
    "reworded": "",
    "system": "variant deployment",
    "model": "model_name generator",
    "human": "label human_label human_verdict human_grade human_score human_rating human_winner "
    "human_preference",
    "rater": "annotator reviewer labeler labeller",
    "verdict": "judge_verdict judge_label judge_grade judge_score llm_verdict",
    "reason": "judge_reason explanation rationale raw",
    "cause": "judge_error grader_error unscored_cause",
    "judge": "judge_model",
    "probabilities": "",
    "criterion": "",
    "confidence": "",
    "cost": "cost_usd total_cost",
    "latency": "latency_s latency_sec latency_seconds latency_ms duration_s duration_seconds duration_ms "
    "response_time response_time_ms",
    "input_tokens": "prompt_tokens",
    "output_tokens": "completion_tokens",
    "timestamp": "date datetime created_at",
    "answer_a": _build_pair_aliases("a", 1),
    "answer_b": _build_pair_aliases("b", 2),
    "model_a": "model_1 system_a",
    "model_b": "model_2 system_b",
    "winner": "judge_winner",
    "order": "",
}
FIELDS: Final = tuple(_ALIASES)
TEXT_FIELDS: Final = frozenset({"answer", "answer_a", "answer_b", "messages"})
# A table needs at least one of these to be evaluated.
PRIMARY_FIELDS: Final = TEXT_FIELDS | {"human", "verdict", "winner"}

_MAX_HEADER_LENGTH = 100
_PUNCTUATION_PATTERN = re.compile(r"[\W_]+")


def normalize_text(text: str) -> str:
    """Apply NFKC normalization and case folding, and strip surrounding whitespace."""
    return normalize("NFKC", text).strip().casefold()


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Remove case, spaces and punctuation, so that `Answer A`, `answerA` and `answer_a` are equal."""
    return _PUNCTUATION_PATTERN.sub("", normalize_text(header)) or header.strip()


_FIELDS_BY_ALIAS: Final = {
    normalize_header(name): field for field, aliases in _ALIASES.items() for name in (field, *aliases.split())
}


def resolve_field_name(header: str) -> str | None:
    return _FIELDS_BY_ALIAS.get(normalize_header(header)) if len(header) < _MAX_HEADER_LENGTH else None


class CriterionField(NamedTuple):
    criterion: str
    field: str


_CRITERION_FIELDS = (
    *("human", "verdict", "winner", "reason", "cause", "judge", "probabilities"),
    *(f"{field}_{order}" for field in ("winner", "reason", "cause") for order in ("ab", "ba")),
)


@lru_cache(maxsize=16)
def get_criterion_headers(criteria: tuple[str, ...]) -> dict[str, CriterionField]:
    """Return the columns of a wide table, such as `human_tone` or `tone_human`, by normalized header."""
    prefixes = {field: field for field in _CRITERION_FIELDS} | {"label": "human"}
    return {
        normalize_header(template.format(prefix=prefix, name=name)): CriterionField(name, field)
        for template in ("{name}_{prefix}", "{prefix}_{name}")
        for name in criteria
        for prefix, field in prefixes.items()
    }
