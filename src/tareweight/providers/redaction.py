"""Removes secrets from a judge's output, all of which is stored or displayed."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Final
from urllib.parse import quote, unquote

from tareweight.config.judge import Judge
from tareweight.providers.environment import find_header_variables

# Servers without authentication get placeholder keys such as "x" or "EMPTY", which may occur in any text.
MIN_SECRET_LENGTH: Final = 8
REDACTION_MARKER: Final = "[key]"

_SECRET_VARIABLE_SUFFIXES: Final = ("API_KEY", "_TOKEN", "_SECRET", "_ACCESS_KEY", "_TOKEN_BEDROCK")
_URL_VARIABLE_SUFFIXES: Final = ("_BASE_URL", "_ENDPOINT", "_PROXY")
_URL_USER_INFO: Final = re.compile(r"^(?:\w+://)?([^/:]*)(?::([^/]*))?@")
_URL_SECRET_PARAMETER: Final = re.compile(r"[?&][\w-]*(?:key|token|secret|code|sig|password)=([^&#]+)", re.I)
_CREDENTIAL_HEADER: Final = re.compile(r"auth|key|token|secret|cookie|password", re.I)


class SecretRedactor:
    """Redacts keys in the environment, credentials in URLs and header values, also in encoded form."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._short_passwords: set[str] = set()
        self._known_values: set[str] = set()

    def redact_secrets(self, text: str) -> str:
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, REDACTION_MARKER)
        return text.encode(errors="replace").decode()  # a lone surrogate can be neither stored nor printed

    def redact_error_message(self, message: str) -> str:
        """Also redact short passwords. In a reply, such a word could be the verdict."""
        message = self.redact_secrets(message)
        for password in self._short_passwords:
            message = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", REDACTION_MARKER, message)
        return message

    def add_credential_headers(self, headers: Mapping[str, str]) -> None:
        """Redact the credentials in `headers` from now on, such as a token that was just fetched."""
        values = [value for name, value in headers.items() if _CREDENTIAL_HEADER.search(name)]
        # An AWS signature is valid for one request only, and each would lengthen the list.
        tokens = [value.rpartition(" ")[2] for value in values if not value.startswith("AWS4-")]
        if not self._known_values.issuperset(tokens):
            self._secrets = self._merge_secrets(self._secrets, tokens)

    @cached_property
    def _secrets(self) -> list[str]:
        values = [*self._find_variable_secrets(), *self._find_header_secrets()]
        urls = [url for name, url in os.environ.items() if name.upper().endswith(_URL_VARIABLE_SUFFIXES)]
        for url in (self._judge.base_url or "", *urls):
            values += self._find_url_secrets(url)
        return self._merge_secrets([], values)

    def _merge_secrets(self, secrets: list[str], values: list[str]) -> list[str]:
        """Return the secrets longest first, so that one that contains another is redacted whole."""
        self._known_values.update(values)
        long_values = (value for value in values if len(value) >= MIN_SECRET_LENGTH)
        return sorted({*secrets, *_list_encodings(long_values)}, key=len, reverse=True)

    def _find_variable_secrets(self) -> list[str]:
        names = {self._judge.api_key_env, *find_header_variables(self._judge)}
        return [
            value.strip()
            for name, value in os.environ.items()
            if name in names or name.endswith(_SECRET_VARIABLE_SUFFIXES)
        ]

    def _find_header_secrets(self) -> Iterator[str]:
        for name, value in self._judge.headers.items():
            if _CREDENTIAL_HEADER.search(name):
                yield value.rpartition(" ")[2]
            elif not value.isalpha():  # a plain word, such as a team's name, also occurs in ordinary replies
                yield value

    def _find_url_secrets(self, url: str) -> list[str]:
        values = _URL_SECRET_PARAMETER.findall(url)
        if user_info := _URL_USER_INFO.match(url):
            user, password = user_info.groups("")
            basic_credentials = unquote(f"{user}:{password}")
            values += [password or user, basic_credentials]
            values += [
                b64encode(basic_credentials.encode(encoding, "replace")).decode()
                for encoding in ("utf-8", "latin-1")
            ]
            if 0 < len(unquote(password)) < MIN_SECRET_LENGTH:
                self._short_passwords.add(unquote(password))
        return [*values, *map(unquote, values)]


def _list_encodings(values: Iterable[str]) -> Iterator[str]:
    """Yield each value as it is, and as a server may echo it: in a URL, in JSON or in Base64."""
    for value in values:
        data = value.encode(errors="replace")
        yield from (value, quote(data, safe=""), json.dumps(value)[1:-1])
        # Inside a longer string, a value has one of three alignments. Only whole 3-byte groups are invariant.
        for offset in range(3):
            aligned_length = (len(data) - offset) // 3 * 3
            encoded = b64encode(data[offset : offset + aligned_length]).decode()
            yield from (encoded, encoded.replace("+", "-").replace("/", "_"))
