"""Escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re

# Leading apostrophes match too, so that `unescape_formula` inverts `escape_formula` exactly.
_FORMULA = re.compile(r"(?!-\d+(?:\.\d+)?\Z)'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text
