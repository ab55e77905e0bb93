"""Finds month names and numeric dates in free text."""

import calendar
import re
from collections.abc import Iterator
from typing import Final, NamedTuple
from unicodedata import normalize

# English, then German, French, Spanish, Italian, Portuguese and Dutch. The spellings after the bar are also
# personal names or common words, and count as months only in a date context.
_SPELLINGS: Final = (
    "january januar jänner janvier enero gennaio januari | jan janv janeiro",
    "february februar février febrero febbraio fevereiro februari feb | févr",
    "märz marzo março maart | march mar mars",
    "avril abril aprile apr | april",
    "maggio | may mai mayo maio mei",
    "juni juin junio giugno junho | june jun",
    "july juli juillet luglio julho jul | julio",
    "août agosto aug | august augustus",
    "september septembre septiembre settembre setembro | sep sept",
    "october oktober octobre octubre ottobre outubro | oct okt",
    "november novembre noviembre novembro nov |",
    "december dezember décembre diciembre dicembre dezembro | dec dez déc",
)
_MONTHS_BY_SPELLING: Final = {
    name: month for month, line in enumerate(_SPELLINGS, 1) for name in line.replace("|", "").split()
}
_AMBIGUOUS_SPELLINGS: Final = {name for line in _SPELLINGS for name in line.partition("|")[2].split()}
_ENGLISH_NAMES: Final = (
    "January February March April May June July August September October November December"
)
MONTH_NAMES: Final = ["", *_ENGLISH_NAMES.split()]  # by month number
_AMBIGUOUS_ABBREVIATIONS: Final = ("jan", "mar", "jun", "sep", "sept", "oct", "dec")
_VERB_SPELLINGS: Final = ("may", "march", "mar")
_CONTEXT_LENGTH: Final = 30  # characters on each side of a candidate word

# These patterns are compiled on first use, so that a run without this check does not compile them.
_WORD: Final = r"[^\W\d_]{3,}"
_DAY: Final = r"(?:[12]\d|3[01]|0?[1-9])"
_DAY_BEFORE: Final = rf"(?i)(?<![\w.,:$€£#]){_DAY}(?:st|nd|rd|th|er|º|\.)?(?: of | de |[ /-])?\Z"
_NUMBER_AFTER: Final = (
    rf"(?i)\.?(?:(?: the |[ /-])?{_DAY}(?:st|nd|rd|th)?(?![.,:]\d)"
    r"|(?:, | of | de |[ /-])?(?:19|20)\d\d| ?['’]\d\d)(?![\w%])"
)
_TIME_WORD_BEFORE: Final = (
    r"(?i)\b(?:in|of|since|until|till|during|through|early|late|mid|last|next|month is|month was|month:"
    r"|im|en|em|mois de|mes de|mês de)[ *_-]+\Z"
)
_SENTENCE_START: Final = r"(?:\A|[.!?:\n\"“(])[\s*_#>-]*\Z"
_VERB_CONTEXT_AFTER: Final = (
    r"(?i) (?:I|we|you|he|she|it|they|the|an?|your|my|our|this|that|all|be|not|on|to)\b"
)
_NOUN_CONTEXT_AFTER: Final = r"[*_]*(?:[^\w\s]|\s*\Z|\s*\n| (?:is|was|has|had|and|or)\b)"
_PERSON_BEFORE: Final = (
    r"(?:\b(?i:hi|hello|hey|dear|thanks|thank you|regards|sorry|mrs?|ms|dr|name is|I['’]m|I am)[.,]?\s+"
    r"|[a-z,] (?!I )[A-Z][a-z]+(?<!day) )\Z"
)
_SURNAME_AFTER: Final = r" [A-Z][a-z]"
_YEAR_FIRST_DATE: Final = r"(?<![\w./-])(?:19|20)\d\d([./-])(\d\d?)\1(\d\d?)(?!\d|\.\d)"
_YEAR_AND_MONTH: Final = r"(?<![\w./-])(?:(?:19|20)\d\d[/-](\d\d)|(\d\d?)/(?:19|20)\d\d)(?!\w|[./-]\d)"
_YEAR_LAST_DATE: Final = r"(?<![\w./])(?<!\d\d\d-)(\d\d?)([./-])(\d\d?)\2((?:19|20)?\d\d)(?!\w|[./]\d)"
_CJK_MONTH: Final = r"(?<!\d)(1[0-2]|0?[1-9]) ?[月월]"


class NumericDates(NamedTuple):
    months: set[int]
    ambiguous: list[str]  # the dates that are valid both day-first and month-first, with different months


def find_named_months(text: str, *, require_number: bool) -> Iterator[int]:
    """Yield the months that `text` names. With `require_number`, only those next to a day or a year."""
    if not text.isascii():
        text = normalize("NFKC", text)
        yield from map(int, re.findall(_CJK_MONTH, text))
    for word in set(re.findall(_WORD, text)):
        if (month := _MONTHS_BY_SPELLING.get(word.lower())) is None:
            continue
        for match in re.finditer(rf"{word}(?<![^\W\d_]{word})(?![^\W\d_])", text):
            before = text[max(0, match.start() - _CONTEXT_LENGTH) : match.start()]
            after = text[match.end() : match.end() + _CONTEXT_LENGTH]
            if _is_part_of_date(before, word, after) or (
                not require_number and _is_standalone_month(before, word, after)
            ):
                yield month
                break


def _is_part_of_date(before: str, word: str, after: str) -> bool:
    if re.match(_NUMBER_AFTER, after):
        return True
    # The verb in "Option 2 may help" also follows a number.
    is_verb = word in _VERB_SPELLINGS and not _has_noun_context(after) and not before.endswith(" of ")
    return not is_verb and re.search(_DAY_BEFORE, before) is not None


def _is_standalone_month(before: str, word: str, after: str) -> bool:
    """Return whether `word`, which has no adjacent day or year, refers to the month."""
    name = word.lower()
    follows_time_word = re.search(_TIME_WORD_BEFORE, before) is not None
    if word in ("APR", "SEP", "DEC") or (word.islower() and len(word) == 3 and not follows_time_word):
        return not before.strip() and not after.strip(". \n")
    is_whole_text = not before.strip("*_ \n") and not after.strip("*_. \n")
    if name not in _AMBIGUOUS_SPELLINGS or (is_whole_text and name != "mars"):
        return True
    if name.title() not in MONTH_NAMES and name not in _AMBIGUOUS_ABBREVIATIONS:
        # "Mars" and "Mayo" are proper nouns; the French and Spanish months are lower-case.
        return (word.islower() or name == "mai") and follows_time_word
    if follows_time_word:
        return word not in _VERB_SPELLINGS or _is_end_of_phrase(before, after)
    if re.search(_PERSON_BEFORE, before) or re.match(_SURNAME_AFTER, after):
        return False
    if name in ("may", "march") and (not word.istitle() or re.search(_SENTENCE_START, before)):
        is_noun = _has_noun_context(after) or (name == "march" and not re.match(_VERB_CONTEXT_AFTER, after))
        return word.istitle() and is_noun
    return not word.islower() or name in ("april", "june")


def _has_noun_context(after: str) -> bool:
    return re.match(_NOUN_CONTEXT_AFTER, after) is not None


def _is_end_of_phrase(before: str, after: str) -> bool:
    """Distinguish "paid in may." from "logging in may help"."""
    return before.lower().endswith(("early ", "late ", "mid-")) or _has_noun_context(after)


def find_numeric_dates(text: str, date_order: str | None) -> NumericDates:
    """Find the dates written in digits. `date_order` is "day-first", "month-first" or None."""
    dates = NumericDates(set(), [])
    for match in re.finditer(_YEAR_FIRST_DATE, text):
        if _is_valid_date(month := int(match[2]), int(match[3])):
            dates.months.add(month)
    for match in re.finditer(_YEAR_AND_MONTH, text):
        if _is_valid_date(month := int(match[1] or match[2]), 1):
            dates.months.add(month)
    for match in re.finditer(_YEAR_LAST_DATE, text):
        first, second = int(match[1]), int(match[3])
        if match[2] == "." and len(match[4]) == 2 and len(match[0]) < 8:
            continue  # a version number, such as 3.11.12
        candidates = {
            month for month, day in ((first, second), (second, first)) if _is_valid_date(month, day)
        }
        if len(candidates) < 2:
            dates.months.update(candidates)
        elif date_order:
            dates.months.add(second if date_order == "day-first" else first)
        else:
            dates.ambiguous.append(match[0])
    return dates


def _is_valid_date(month: int, day: int) -> bool:
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(2000, month)[1]  # 2000 is a leap year
