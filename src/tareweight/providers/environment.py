"""Provider settings that come from environment variables."""

import os
import re
from typing import Final

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError

DEFAULT_AZURE_API_VERSION: Final = "2025-04-01-preview"

_VARIABLE_REFERENCE: Final = re.compile(r"\$\{(\w+)\}")


def read_configured_key(judge: Judge) -> str | None:
    """Return the key in the variable that `api_key_env` names, or None if `api_key_env` is not set."""
    variable = judge.api_key_env
    if variable is None:
        return None
    if key := read_api_key(variable):
        return key
    # The value may be a pasted key, so it is echoed only if it looks like a variable name.
    if variable.isidentifier() and variable.isupper():
        raise InputError(
            f"`api_key_env` names {variable}, which is not set. Export it with the server's key."
        )
    raise InputError(
        "`api_key_env` must be the name of an environment variable that is set, not the key itself."
    )


def read_api_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f"{variable} contains a line break or another character that is not printable ASCII."
        )
    return key or None


def require_variable(judge: Judge, description: str, variable: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise InputError(f"The judge {judge.model} requires {description}. Export it as {variable}.")


def make_missing_key_error(judge: Judge, variable: str) -> InputError:
    alternative = ", or set `entra: true`" if judge.provider in ("azure", "foundry") else ""
    return InputError(f"The judge {judge.model} requires an API key. Export it as {variable}{alternative}.")


def find_header_variables(judge: Judge) -> list[str]:
    """Return the names of the environment variables that the judge's `headers` refer to."""
    return [name for value in judge.headers.values() for name in _VARIABLE_REFERENCE.findall(value)]


def expand_headers(judge: Judge) -> dict[str, str]:
    """Return the judge's `headers` with lower-case names, and with each `${NAME}` replaced by its value."""
    for variable in find_header_variables(judge):
        if not read_api_key(variable):
            raise InputError(f"`headers` refers to ${{{variable}}}, which is not set. Export it.")
    headers = {}
    for name, template in judge.headers.items():
        value = _VARIABLE_REFERENCE.sub(lambda match: read_api_key(match[1]) or "", template.strip())
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"The value of the header {name} must be printable ASCII on one line.")
        headers[name.lower()] = value
    return headers


def get_azure_api_version() -> str:
    return os.environ.get("OPENAI_API_VERSION") or DEFAULT_AZURE_API_VERSION
