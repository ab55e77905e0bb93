"""The entry point of response parsing. A response without an unambiguous verdict is unscored."""

from typing import Final

from tareweight.core.error_codes import ErrorCode
from tareweight.core.judgements import Judgement
from tareweight.core.scales import AnyScale
from tareweight.judges.parsing.json_parser import parse_json_verdicts
from tareweight.judges.parsing.text_parser import ParsedVerdicts, parse_text_verdicts
from tareweight.judges.parsing.text_patterns import LABEL, QUOTATION_CUE
from tareweight.judges.parsing.thinking import strip_thinking
from tareweight.judges.parsing.verdict_format import VerdictFormat, parse_located_verdicts
from tareweight.judges.parsing.verdict_grammar import VerdictGrammar, get_grammar

# A shorter justification could itself be a verdict.
_MIN_SENTENCE_LENGTH: Final = 25
_FINISH_REASON_ERRORS: Final = {
    **dict.fromkeys(
        ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
        ErrorCode.REPLY_TRUNCATED,
    ),
    **dict.fromkeys(
        ("content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii"),
        ErrorCode.REPLY_FILTERED,
    ),
    **dict.fromkeys(
        ("error", "abort", "pause_turn", "tool_calls", "tool_use", "function_call"),
        ErrorCode.REPLY_UNFINISHED,
    ),
    "refusal": ErrorCode.REFUSAL,
}


_DEFAULT_FORMAT: Final = VerdictFormat()


def get_finish_error(finish_reason: str | None) -> ErrorCode | None:
    """Return why a response with `finish_reason` is incomplete, or None if it is complete."""
    return _FINISH_REASON_ERRORS.get((finish_reason or "").partition(":")[0].lower())


def parse_response(
    text: str | None,
    finish_reason: str | None,
    scale: AnyScale,
    verdict_format: VerdictFormat = _DEFAULT_FORMAT,
) -> Judgement:
    """Return the verdict on `scale` with its justification, or an error code with the whole `text`."""
    text = text or ""
    if error := get_finish_error(finish_reason):
        return Judgement(reason=text, error=error)
    grammar = get_grammar(scale, verdict_format.verdict_map)
    visible_text = strip_thinking(text).strip()
    if verdict_format.key or verdict_format.pattern:
        return _to_judgement(parse_located_verdicts(visible_text, grammar, verdict_format), text, grammar)

    # Fast path: nearly every response has the form that the default prompts request.
    justification, _, last_line = visible_text.rpartition("\n")
    justification = justification.rstrip()
    value = grammar.canonical_values.get(last_line)
    if value is not None and (not justification or _is_plain_justification(justification, grammar)):
        return Judgement(value, justification)

    verdicts = parse_json_verdicts(visible_text, grammar) or parse_text_verdicts(visible_text, grammar)
    return _to_judgement(verdicts, text, grammar)


def _to_judgement(verdicts: ParsedVerdicts, text: str, grammar: VerdictGrammar) -> Judgement:
    if not verdicts.values:
        return Judgement(reason=text, error=ErrorCode.NO_VERDICT if text.strip() else ErrorCode.EMPTY_REPLY)
    if len(verdicts.values) > 1:
        return Judgement(reason=text, error=ErrorCode.CONFLICTING_VERDICTS)
    (value,) = verdicts.values
    if value is None:
        return Judgement(reason=text, error=ErrorCode.VERDICT_OFF_SCALE, error_argument=grammar.description)
    return Judgement(value, verdicts.reason)


def _is_plain_justification(text: str, grammar: VerdictGrammar) -> bool:
    """Return whether `text` is one line that can neither quote nor contradict a verdict on the next."""
    if "\n" in text or ":" in text:
        return False
    if len(text) >= _MIN_SENTENCE_LENGTH:
        return text[-1] in ".。" and not (". " in text and QUOTATION_CUE.search(text))
    words = text.lower().removesuffix(".")
    is_plain = words.isascii() and words.replace(" ", "").isalpha()
    return is_plain and not (
        grammar.pattern.search(words) or QUOTATION_CUE.search(words) or LABEL.match(words)
    )
