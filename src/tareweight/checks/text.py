"""The `contains`, `equals`, `max_words` and `min_words` checks."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Annotated
from unicodedata import normalize

from msgspec import Meta

from tareweight.checks.base import CheckFunction, CheckOutcome, TextCheckSpec, Unscored, truncate_text
from tareweight.checks.columns import format_cell, list_references
from tareweight.checks.tokenization import count_words
from tareweight.core.errors import InputError
from tareweight.core.items import Answer
from tareweight.core.templates import find_placeholders, render_template

Scalar = str | int | float
TextOption = Scalar | list[Scalar] | None
WordLimit = Annotated[int, Meta(ge=0)]


class ContainsCheck(TextCheckSpec, frozen=True):
    all: TextOption = None
    any: TextOption = None
    none: TextOption = None
    ignore_case: bool = False

    def build_check(self) -> CheckFunction:
        uses_reference = self.all is None and self.any is None and self.none is None
        required = _TextTemplates("{reference}" if uses_reference else self.all)
        alternatives, forbidden = _TextTemplates(self.any), _TextTemplates(self.none)
        if "" in (*required.templates, *alternatives.templates, *forbidden.templates):
            raise InputError("a value is the empty string, which every answer contains.")
        normalize_text = _make_normalizer(self.ignore_case)

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            for templates in (required, alternatives, forbidden):
                if templates.columns and (unscored := templates.check_columns(row)):
                    return unscored
            text = normalize_text(text)
            for variants in required.render_variants(row):
                if not any(normalize_text(phrase) in text for phrase in variants):
                    return f"lacks {_format_alternatives(variants)}"
            for phrase in forbidden.render_phrases(row):
                if normalize_text(phrase) in text:
                    return f"contains '{truncate_text(phrase)}'"
            phrases = alternatives.render_phrases(row)
            if phrases and not any(normalize_text(phrase) in text for phrase in phrases):
                return f"has none of {_format_alternatives(phrases)}"
            return None

        if len(required.templates) == 1 and not (
            required.columns or self.any is not None or self.none is not None
        ):
            # The most common form needs no work per row beyond the search.
            phrase, reason = (
                normalize_text(required.templates[0]),
                f"lacks {_format_alternatives(required.templates)}",
            )
            return lambda text, row: None if phrase in normalize_text(text) else reason
        return check_answer


class EqualsCheck(TextCheckSpec, frozen=True):
    value: TextOption = None
    ignore_case: bool = False

    def build_check(self) -> CheckFunction:
        alternatives = _TextTemplates("{reference}" if self.value is None else self.value)
        normalize_text = _make_normalizer(self.ignore_case)

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            if unscored := alternatives.check_columns(row):
                return unscored
            phrases = alternatives.render_phrases(row)
            if normalize_text(text.strip()) in [normalize_text(phrase.strip()) for phrase in phrases]:
                return None
            return f"is not {_format_alternatives(phrases)}"

        return check_answer


class MaxWordsCheck(TextCheckSpec, frozen=True):
    limit: WordLimit

    def build_check(self) -> CheckFunction:
        limit = self.limit

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            # A text this short cannot exceed the limit: an ASCII word and its separator take two characters.
            if len(text) <= (2 * limit if text.isascii() else limit):
                return None
            word_count = count_words(text)
            return None if word_count <= limit else f"word count {word_count:,} is over {limit:,}"

        return check_answer


class MinWordsCheck(TextCheckSpec, frozen=True):
    limit: WordLimit

    def build_check(self) -> CheckFunction:
        limit = self.limit

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            word_count = count_words(text)
            return None if word_count >= limit else f"word count {word_count:,} is under {limit:,}"

        return check_answer


class _TextTemplates:
    """The values of one option, whose `{column}` placeholders are filled from each row."""

    def __init__(self, option: TextOption) -> None:
        if option == []:
            raise InputError("the list of values is empty.")
        values = option if isinstance(option, list) else [option]
        self.templates = [str(value) for value in values if value is not None]
        self.columns = find_placeholders("\n".join(self.templates))
        self._constant_variants = [[template] for template in self.templates]

    def check_columns(self, row: Answer) -> Unscored | None:
        """Return `Unscored` if `row` has no value for one of the placeholders."""
        for name in self.columns:
            if (value := row.get_column(name)) is None or not str(value).strip():
                return Unscored(f"the row has no {name}")
        return None

    def render_variants(self, row: Answer) -> list[list[str]]:
        """Return each value's text, in one variant for each of the row's references if it uses them."""
        if not self.columns:
            return self._constant_variants
        cells = {name: format_cell(row.get_column(name)) for name in self.columns}
        rows = [cells]
        if row.other_references and "reference" in cells:
            rows = [cells | {"reference": reference.strip()} for reference in list_references(row)]
        return [[render_template(template, values) for values in rows] for template in self.templates]

    def render_phrases(self, row: Answer) -> list[str]:
        return list(chain.from_iterable(self.render_variants(row))) if self.columns else self.templates


def _make_normalizer(ignore_case: bool) -> Callable[[str], str]:
    """Return a function that applies NFC, so that composed and decomposed accents compare equal."""
    if ignore_case:
        return lambda text: normalize("NFC", text.casefold())
    return partial(normalize, "NFC")


def _format_alternatives(phrases: list[str]) -> str:
    return truncate_text(" or ".join(f"'{phrase}'" for phrase in map(truncate_text, phrases)), 120)
