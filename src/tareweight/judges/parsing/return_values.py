"""Verdicts that a judge function returns."""

from typing import Final

from msgspec.structs import replace

from tareweight.core.error_codes import ErrorCode
from tareweight.core.judgements import Judgement
from tareweight.core.scales import AnyScale, NumericScale, PreferenceScale
from tareweight.core.verdicts import FAIL, PASS, Position
from tareweight.judges.parsing.markup import normalize_word
from tareweight.judges.parsing.parser import parse_response
from tareweight.judges.parsing.verdict_format import VerdictFormat
from tareweight.judges.parsing.verdict_grammar import get_grammar

ReturnedVerdict = bool | float | str
POSITIONS: Final[dict[object, Position]] = {"1": "1", "2": "2", "tie": "tie", 1: "1", 2: "2"}


def parse_return_value(
    verdict: ReturnedVerdict,
    reason: str,
    scale: AnyScale,
    suggested_scale: NumericScale,
    verdict_format: VerdictFormat,
) -> Judgement:
    """Convert `verdict` to a judgement on `scale`. Text is parsed like a model's response.

    The error for a score on the pass-fail scale names `suggested_scale`.
    """
    if verdict_format.verdict_map:
        word = f"{verdict:g}" if isinstance(verdict, float) else normalize_word(str(verdict))
        if value := get_grammar(scale, verdict_format.verdict_map).mapped_values.get(word):
            return Judgement(value, reason)
    is_boolean = isinstance(verdict, bool)
    if isinstance(scale, PreferenceScale) and not is_boolean and verdict in POSITIONS:
        return Judgement(POSITIONS[verdict], reason)
    if isinstance(verdict, str):
        judgement = parse_response(verdict, "stop", scale, verdict_format)
        return replace(judgement, reason=reason) if reason else judgement
    if isinstance(scale, PreferenceScale):
        error, argument = ErrorCode.FUNCTION_OFF_SCALE, '"1", "2" or "tie"'
    elif isinstance(scale, NumericScale):
        if not is_boolean and scale.contains_score(verdict):
            return Judgement(scale.to_grade(verdict), reason)
        error = ErrorCode.FUNCTION_OFF_SCALE
        argument = f"{get_grammar(scale).description} under `scale: {scale.name}`"
    elif scale.is_pass_fail:
        if verdict in (0, 1):
            return Judgement(PASS if verdict else FAIL, reason)
        error, argument = ErrorCode.FUNCTION_UNEXPECTED_SCORE, suggested_scale.name
    elif grade := scale.parse_value(("no", "yes")[int(verdict)] if is_boolean else f"{verdict:g}"):
        return Judgement(grade, reason)
    else:
        error, argument = ErrorCode.FUNCTION_OFF_SCALE, get_grammar(scale).description
    return Judgement(reason=f"It returned {verdict}. {reason}".strip(), error=error, error_argument=argument)
