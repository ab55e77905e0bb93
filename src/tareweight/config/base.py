"""The base class and the field types of the config's models."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tareweight.core.errors import suggest_closest_match


def _parse_percentage(value: Any) -> Any:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip()[:-1]) / 100
    return value


Proportion = Annotated[float, BeforeValidator(_parse_percentage), Field(ge=0, le=1)]
NonNegativeFloat = Annotated[float, Field(ge=0)]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known_keys: Iterable[str]) -> None:
        super().__init__(f"unknown key '{key}'. {suggest_closest_match(key, known_keys)}")
        self.key = key


class ConfigModel(BaseModel):
    """A block of settings that rejects unknown keys and reads an empty value as the default."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        # YAML reads the key `null`, which names a finding, as None.
        data = {"null" if key is None else key: value for key, value in data.items()}
        for key in data:
            if key not in cls.model_fields:
                raise UnknownKeyError(str(key), cls.model_fields)
        return {key: value for key, value in data.items() if value is not None or key == "temperature"}
