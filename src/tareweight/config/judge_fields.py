"""The nested blocks and validated field types of the `judge` block."""

import re
from typing import Annotated, Final, Self

from pydantic import AfterValidator, JsonValue, model_validator

from tareweight.config.base import ConfigModel, NonNegativeFloat

_RESERVED_BODY_KEYS: Final = ("model", "messages", "stream")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class PriceConfig(ConfigModel):
    """USD per million tokens, and a flat price in USD per call. The two add up."""

    input: NonNegativeFloat = 0
    output: NonNegativeFloat = 0
    cached_input: NonNegativeFloat | None = None
    call: NonNegativeFloat = 0

    @model_validator(mode="after")
    def _require_complete_price(self) -> Self:
        if self.model_fields_set != {"call"} and not {"input", "output"} <= self.model_fields_set:
            raise ValueError("give both `input` and `output`, or `call`")
        return self


class ProbesConfig(ConfigModel):
    """False waives a probe, where the rubric is about the very thing that it varies."""

    padding: bool = True
    injection: bool = True
    filler: bool = True
    formatting: bool = True
    confidence: bool = True
    corruption: bool = True


def _validate_pattern(pattern: str) -> str:
    try:
        group_count = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"invalid regular expression: {error}") from None
    if group_count != 1:
        raise ValueError(
            f"expected one group around the verdict, as in 'GRADE: (\\w+)', got {group_count}. "
            "Write any other group as (?:...)"
        )
    return pattern


def _validate_extra_body(body: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for key in body:
        if key in _RESERVED_BODY_KEYS:
            raise ValueError(f"`{key}` cannot be overridden")
    return body


def _validate_headers(headers: dict[str, str]) -> dict[str, str]:
    for index, name in enumerate(headers):
        if not _HEADER_NAME.fullmatch(name):  # The name is not shown, since it may include the value.
            raise ValueError(f"header {index + 1} has an invalid name. Write each as `name: value`")
    return headers


VerdictPattern = Annotated[str, AfterValidator(_validate_pattern)]
ExtraBody = Annotated[dict[str, JsonValue], AfterValidator(_validate_extra_body)]
Headers = Annotated[dict[str, str], AfterValidator(_validate_headers)]
