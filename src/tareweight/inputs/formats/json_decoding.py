"""JSON decoding that also accepts what Python and JavaScript write beyond the standard."""

import math
import re
from typing import Any

import msgspec

from tareweight.inputs import limits
from tareweight.inputs.batches import SourceContext

VALUE_DECODER = msgspec.json.Decoder()
ARRAY_DECODER = msgspec.json.Decoder(list[msgspec.Raw])  # leaves the elements to be decoded in batches

_TOKEN_PATTERN = re.compile(
    r"""
    (?P<standard>(?:"(?:[^"\\]++|\\(?!u[dD]).)*+" | [^"NI\d\ufeff-] | -?\d[\d.]*+(?![eE]))++)
    | "(?:[^"\\]++|\\.)*+"?
    | NaN | -?Infinity | -?\d++(?:\.\d++)?[eE][+-]?\d++ | \ufeff
    """,
    re.VERBOSE | re.ASCII,
)
_ESCAPE_PATTERN = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(?P<surrogate>ud[89a-f]..)|.)", re.IGNORECASE)
_ERROR_PATTERN = re.compile(
    r"(?:JSON is malformed: )?(?P<cause>.*?)(?: \(byte (?P<offset>\d+)\))?", re.DOTALL
)


def decode_values(
    text: str, context: SourceContext, first_line: int = 1, decoder: msgspec.json.Decoder[Any] = VALUE_DECODER
) -> list[Any]:
    """Decode whitespace-separated values. Raise `InputError` with the line number if `text` is invalid."""
    try:
        try:
            return decoder.decode_lines(text)
        except msgspec.DecodeError:
            text = _TOKEN_PATTERN.sub(_standardize_token, text)
            return decoder.decode_lines(text)
    except RecursionError:
        raise context.make_error(limits.NESTING_DEPTH_MESSAGE, first_line, unit="line") from None
    except msgspec.DecodeError as error:
        match = _ERROR_PATTERN.fullmatch(str(error))
        assert match is not None
        offset = int(match["offset"]) if match["offset"] else None
        lines = text.rstrip().encode()[:offset].decode(errors="ignore").split("\n")
        message = f"invalid JSON at column {len(lines[-1]) + 1} ({match['cause']})"
        raise context.make_error(message, first_line + len(lines) - 1, unit="line") from None


def _standardize_token(match: re.Match[str]) -> str:
    """Replace a non-finite number with null, an unpaired surrogate with U+FFFD and a BOM with a space."""
    token = match[0]
    if match["standard"]:
        return token
    if token[0] == '"':
        return _ESCAPE_PATTERN.sub(_standardize_escape, token)
    if token == "\ufeff":
        return " "
    return token if math.isfinite(float(token)) else "null"


def _standardize_escape(match: re.Match[str]) -> str:
    return "\\ufffd" if match["surrogate"] else match[0]
