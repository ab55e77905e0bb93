"""Splits a script into statements, without comments and with NULL for each parameter."""

import re
from typing import Final

# These patterns are compiled on first use, so that a run without this check does not compile them.
_DOUBLE_QUOTED: Final = r'"(?:[^"]|"")*+"'
_SQLITE_TOKEN: Final = rf"""(?xsi)(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z))
    |'[^']*+'?|`[^`]*+`?|\[[^\]]*+\]?
    |(?:[=<>]|\|\||\b(?:like|glob|match|then|else|between))\s*+{_DOUBLE_QUOTED}
    |\b(?:strftime|date|datetime|julianday)\s*+\(\s*+{_DOUBLE_QUOTED}
    |\bin\s*+\((?:\s*+{_DOUBLE_QUOTED}\s*+,?)++
    |(?P<identifier>"[^\W\d][\w ]*+")(?!")|{_DOUBLE_QUOTED}
    |(?P<parameter>\?\d*+|(?<!:)[:@$]\w++)|(?P<terminator>;)|\w[\w$]*+"""
_POSTGRES_TOKEN: Final = rf"""(?xsi)(?P<comment>--[^\n]*+|/\*(?:/\*.*?\*/|.)*?(?:\*/|\Z))
    |e'(?:[^'\\]|\\.|'')*+'?|'[^']*+'?|{_DOUBLE_QUOTED}|\$(?P<tag>(?:[^\W\d]\w*+)?)\$.*?(?:\$(?P=tag)\$|\Z)
    |(?P<parameter>\$\d++|(?<![:\w\])]):[^\W\d]\w*+|%(?:\(\w++\))?s\b|(?<=[=<>(,])\s*+\?(?![|&-]))
    |(?P<terminator>;)|\w[\w$]*+"""
_TOKEN_REPLACEMENTS: Final = {"comment": " ", "parameter": " NULL ", "terminator": "\0"}
_NON_QUERY: Final = (
    r"(?i)\s*(?:insert|update|delete|replace|create|drop|alter|attach|detach|pragma|vacuum|reindex|analyze"
    r"|merge|truncate|grant|copy)\b"
)


def is_write_statement(statement: str) -> bool:
    return re.match(_NON_QUERY, statement) is not None


def split_sqlite_statements(script: str) -> list[str]:
    """Also quote identifiers with backticks, except where a string literal is likely.

    SQLite treats an unknown double-quoted identifier as a string, so a nonexistent column would pass.
    """
    return _split_statements(script, _SQLITE_TOKEN)


def split_postgres_statements(script: str) -> list[str]:
    return _split_statements(script, _POSTGRES_TOKEN)


def _split_statements(script: str, token_pattern: str) -> list[str]:
    def rewrite_token(token: re.Match[str]) -> str:
        if token.lastgroup == "identifier":
            return f"`{token[0][1:-1]}`"
        return _TOKEN_REPLACEMENTS.get(token.lastgroup or "", token[0])

    statements = re.sub(token_pattern, rewrite_token, script.replace("\0", "\ufffd")).split("\0")
    return [statement for statement in statements if statement.strip()]
