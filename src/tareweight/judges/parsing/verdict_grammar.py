"""The spellings that a response may use for the values of a scale."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Final

from msgspec import Struct

from tareweight.core.scales import AnyScale, CategoricalScale, NumericScale, PreferenceScale
from tareweight.core.verdicts import Value
from tareweight.judges.parsing.markup import normalize_word
from tareweight.judges.parsing.text_patterns import NAMED_POSITION

_POSITIONS_BY_TOKEN: Final = {
    **dict.fromkeys(("1", "a", "a>b", "a>>b", "b<a", "b<<a"), "1"),
    **dict.fromkeys(("2", "b", "b>a", "b>>a", "a<b", "a<<b"), "2"),
    **dict.fromkeys(("tie", "tied", "draw", "a=b", "b=a"), "tie"),
}
_TIE_TOKENS: Final = "tied?|draw"
_POSITION_TOKENS: Final = rf"[12]|{_TIE_TOKENS}|[ab] ?(?:>>?|<<?|=) ?[ab]|[ab]"
_PASS_FAIL = re.compile(r"(?:an? )?(?P<token>pass|fail)(?:ed|es|s)?")
# A verdict must be followed by the end of the text, or by a delimiter and a remark.
_VERDICT_END = re.compile(r"[.!。]*+$|[.,;:!。] | ?[(–—]| -+ |[,;。]\D| (?:because|since|as|for|due to) ")


class ScoreRange(Struct, frozen=True):
    """The bounds of a numeric scale, and the patterns by which a response restates them."""

    minimum: float
    maximum: float

    @property
    def minimum_regex(self) -> str:
        # Judges often describe a range that starts at 1 as starting at 0.
        return "[01]" if self.minimum == 1 else re.escape(f"{self.minimum:g}")

    @property
    def maximum_regex(self) -> str:
        return re.escape(f"{self.maximum:g}")

    @property
    def phrase_regex(self) -> str:
        """Matches "on a scale of 1 to 10"."""
        return (
            r"(?:(?:on|in) (?:a|the) )?(?:scale,? )?(?:of |from )?"
            rf"{self.minimum_regex} ?(?:-|–|to) ?{self.maximum_regex}(?: scale)?"
        )

    def has_same_maximum(self, stated_scale: str) -> bool:
        """Return whether `stated_scale`, such as "10" or "1-10", ends in this range's maximum."""
        return bool(re.search(rf"(?<![\d.]){self.maximum_regex}\Z", stated_scale))

    def matches_annotation(self, annotation: str) -> bool:
        """Return whether the "1-10" of "Score (1-10):" is this range, or has no number."""
        pattern = rf"\D*+(?:{self.minimum_regex}\D++)?{self.maximum_regex}\D*+|\D*+"
        return bool(re.fullmatch(pattern, annotation))


# A remark may mention this range without retracting a verdict that is not a number.
_CONVENTIONAL_RANGE: Final = ScoreRange(1, 10)


@dataclass(frozen=True, kw_only=True)
class VerdictGrammar:
    description: str  # the accepted values, as an error names them
    canonical_values: Mapping[str, Value]  # keyed by the spellings that the default prompts request
    pattern: re.Pattern[str]  # one verdict in normalized text
    parse_token: Callable[[str], Value | None]
    retraction_pattern: re.Pattern[str]
    score_range: ScoreRange | None = None
    is_pairwise: bool = False
    is_pass_fail: bool = False
    mapped_values: Mapping[str, Value] = field(default_factory=dict)  # from `verdict_map`, by normalized word
    bracketed_values: Mapping[str, Value] = field(default_factory=dict)  # words that count only in [[ ]]

    def parse_word(self, word: str) -> Value | None:
        """Return the value of `word`, a verdict that was located in a response but is not normalized."""
        return self.parse_prefix(normalize_word(word))

    def parse_prefix(self, text: str) -> Value | None:
        """Return the value that normalized `text` starts with, unless what follows it retracts it."""
        match = self.pattern.match(text)
        if not match or not _VERDICT_END.match(text, match.end()):
            return None
        if self.retraction_pattern.match(text, match.end()):
            return None
        groups = match.groupdict()
        token = groups.get("mapped") or groups["token"] or groups["named_position"]
        return self.mapped_values.get(token) or self.parse_token(token)


@lru_cache(maxsize=64)
def get_grammar(scale: AnyScale, verdict_map: tuple[tuple[str, str], ...] = ()) -> VerdictGrammar:
    """`verdict_map` holds (word, verdict) pairs. A verdict outside `scale` serves the other mode."""
    values_by_word = {word: value for word, target in verdict_map if (value := scale.parse_value(target))}
    mapped_values: dict[str, Value] = {normalize_word(word): value for word, value in values_by_word.items()}
    if isinstance(scale, PreferenceScale):
        grammar = _build_preference_grammar(scale, mapped_values)
    else:
        grammar = (
            _build_numeric_grammar(scale)
            if isinstance(scale, NumericScale)
            else _build_categorical_grammar(scale)
        )
    if not mapped_values:
        return grammar
    words = _build_alternation(mapped_values)
    return replace(
        grammar,
        description=_format_alternatives(list(values_by_word)),
        canonical_values=values_by_word,
        pattern=grammar.pattern
        if grammar.is_pairwise
        else re.compile(rf"(?P<mapped>{words})(?!\w|\.\d)|{grammar.pattern.pattern}"),
        retraction_pattern=re.compile(rf"{grammar.retraction_pattern.pattern}|\W*+(?:{words})\W*+$"),
        mapped_values=mapped_values,
    )


def _build_preference_grammar(scale: PreferenceScale, mapped_values: Mapping[str, Value]) -> VerdictGrammar:
    names, tokens = rf"{NAMED_POSITION}|[ab](?= is | wins)", _POSITION_TOKENS
    has_own_positions = {"1", "2"} <= set(mapped_values.values())
    if has_own_positions:
        # A number or a letter is then not a position: it may be the solution to the question.
        names, tokens = "(?!)", _TIE_TOKENS
        if (mapped_values.get("a"), mapped_values.get("b")) == ("1", "2"):
            names = NAMED_POSITION
    if mapped_values:
        mapped_names = [word for word in mapped_values if re.fullmatch(NAMED_POSITION, word)]
        words = _build_alternation(mapped_values.keys() - mapped_names)
        names = rf"{_build_alternation(mapped_names)}|(?:{words})(?= is | wins)|{names}"
        tokens = f"{words}|{tokens}"
    comparison = (
        r" is (?:the |a )?(?:(?:slightly|significantly|much|clearly|marginally|far) )?"
        r"(?:better|best|winner|preferred|superior)(?: (?:answer|one|response|output|choice|option|fit))?"
        rf"(?: than (?:{names}|{tokens}))?| wins"
    )
    canonical_values = {position.upper(): position for position in scale.values}
    return VerdictGrammar(
        description=_format_alternatives(list(canonical_values)),
        canonical_values=canonical_values,
        pattern=re.compile(
            rf"(?P<named_position>{names})(?P<comparison>{comparison})?"
            rf"|(?:(?:it(?: is|['’]s) )?a )?(?P<token>{tokens})(?!\w)"
        ),
        parse_token=lambda token: scale.parse_value(_to_position(token)),
        retraction_pattern=_compile_retraction_pattern(_CONVENTIONAL_RANGE, "pass|fail|[ab]"),
        is_pairwise=True,
        bracketed_values={"c": "tie"} if scale.allows_ties else {},
    )


def _to_position(token: str) -> str:
    """Return the position of a token or, by its last character, of a name such as "output (a)"."""
    return _POSITIONS_BY_TOKEN.get(token.replace(" ", "")) or _POSITIONS_BY_TOKEN[token.rstrip(")")[-1]]


def _build_alternation(words: Iterable[str]) -> str:
    """Longest first, so that a word is not matched as a shorter word that is its prefix."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


def _build_numeric_grammar(scale: NumericScale) -> VerdictGrammar:
    score_range = ScoreRange(scale.minimum, scale.maximum)
    sign = "-?" if scale.minimum < 0 else ""
    digit_count = max(2, *(len(f"{abs(bound):.0f}") for bound in scale.score_range))
    number = rf"{sign}\d{{1,{digit_count}}}(?:\.\d{{1,17}})?"
    denominator = rf" ?(?:/|out of|of|von|sur|de|su|из) ?{score_range.maximum_regex}(?:\.0)?"
    unit = " ?(?:points?|分|点|점)"
    return VerdictGrammar(
        description=f"a number from {scale.minimum:g} to {scale.maximum:g}",
        canonical_values={f"{grade.score:g}": grade for grade in scale.values},
        pattern=re.compile(
            rf"(?:an? )?(?P<token>{number})(?:{denominator})?(?:{unit})?(?: {score_range.phrase_regex})?"
        ),
        parse_token=scale.parse_value,
        retraction_pattern=_compile_retraction_pattern(score_range),
        score_range=score_range,
    )


def _build_categorical_grammar(scale: CategoricalScale) -> VerdictGrammar:
    grades_by_label = dict(reversed(list(zip(scale.labels, scale.values, strict=True))))
    grades_by_token = {normalize_word(label): grade for label, grade in grades_by_label.items()}
    tokens = _build_alternation(grades_by_token)
    canonical_values = {label.upper(): grade for label, grade in grades_by_label.items()}
    return VerdictGrammar(
        description=_format_alternatives(list(canonical_values)),
        canonical_values=canonical_values,
        pattern=_PASS_FAIL if scale.is_pass_fail else re.compile(rf"(?P<token>{tokens})"),
        parse_token=grades_by_token.get,
        retraction_pattern=_compile_retraction_pattern(_CONVENTIONAL_RANGE, rf"{tokens}|pass|fail"),
        is_pass_fail=scale.is_pass_fail,
    )


def _compile_retraction_pattern(score_range: ScoreRange, tokens: str = "pass|fail") -> re.Pattern[str]:
    """Compile the pattern of a remark that adds a condition, a second verdict or a different range."""
    maximum = score_range.maximum_regex
    return re.compile(
        r"\W*+(?:(?:or|if|unless|provided|assuming|maybe|perhaps|possibly|partly|partial(?:ly)?)\b"
        r"|(?:no|not(?: (?:met|at all|really|quite|achieved))?|false|never|nope|none|n/a"
        r"|unknown|unclear|unsure)(?:\W*+$|[.,;] )"
        rf"|(?:\d++|{tokens}|tie)(?:\W*+$|,| or\b)"
        rf"|(?!{score_range.phrase_regex}\b|out of {maximum}\b)(?:out of \d|max\w*+\W*+(?!{maximum}\b)\d"
        r"|on an? (?:scale|\d)|scale\b|\d ?(?:-|to) ?\d))"
    )


def _format_alternatives(spellings: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(spellings[:-1]), spellings[-1])))
