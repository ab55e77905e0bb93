"""Loading of `tare.yaml` and keyword overrides into a validated `Config`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tareweight.config.base import UnknownKeyError
from tareweight.config.judge import Judge
from tareweight.config.judge_overrides import exclude_keys, replace_judge, to_judge_settings
from tareweight.config.models import Config
from tareweight.config.yaml_file import YamlFile, read_yaml_file
from tareweight.core.errors import InputError

DEFAULT_FILE = Path("tare.yaml")
# pydantic adds these to an error's location for union members and dict keys.
_INTERNAL_LOCATION_PARTS = ("str", "bool", "callable", "[key]")


def load_config(file: str | Path | bool | None, keywords: Mapping[str, Any]) -> Config:
    """Load `file` and override it with the `keywords` that are not None.

    If `file` is None or True, `tare.yaml` or `tare.yml` is loaded if it exists. False loads no file.
    """
    if file is None or file is True:
        file = next((path for path in (DEFAULT_FILE, Path("tare.yml")) if path.exists()), False)
    yaml_file = YamlFile({})
    settings: dict[str, Any] = {}
    if not isinstance(file, bool):
        path = Path(file)
        yaml_file = read_yaml_file(path)
        settings = {"name": path.stem, **yaml_file.settings, "directory": path.parent, "file": path}
    overrides = {key: value for key, value in keywords.items() if value is not None}
    try:
        return Config.model_validate(_apply_overrides(settings, overrides))
    except ValidationError as error:
        raise InputError(_format_validation_error(error, str(file), yaml_file, set(overrides))) from None


def _apply_overrides(settings: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    judge = to_judge_settings(settings.get("judge") or None)
    if not isinstance(judge, dict):
        return settings | overrides
    if "judge" in overrides:
        judge = replace_judge(judge, overrides["judge"])
    judge_overrides = {
        key: value
        for key, value in overrides.items()
        if key in Judge.model_fields and key not in Config.model_fields
    }
    settings = settings | exclude_keys(overrides, judge_overrides) | {"judge": judge | judge_overrides}
    if overrides.get("judge") is False and isinstance(criteria := settings.get("criteria"), dict):
        settings["criteria"] = {name: _remove_judge(value) for name, value in criteria.items()}
    return settings


def _remove_judge(criterion: Any) -> Any:
    is_block = isinstance(criterion, Judge | Mapping)
    return replace_judge(to_judge_settings(criterion), False) if is_block else criterion


def _format_validation_error(
    error: ValidationError, file_name: str, yaml_file: YamlFile, override_keys: set[str]
) -> str:
    details = error.errors()[0]
    keys = [str(key) for key in details["loc"] if key not in _INTERNAL_LOCATION_PARTS]
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "should").rstrip(".")
    if details["type"] == "model_type":
        message = "should be a block of `key: value` settings"
    if details["type"] not in ("value_error", "missing"):
        message += f", not {str(details['input'])[:60]!r}"
    key_path = keys
    if isinstance(cause := details.get("ctx", {}).get("error"), UnknownKeyError):
        key_path = [*keys, cause.key]
        if not keys and cause.key in Judge.model_fields:
            message = f"'{cause.key}' belongs under `judge`, indented"

    # The keys under `judge` are overridden by top-level keywords, which have no line in the file.
    is_judge_key = len(key_path) > 1 and key_path[0] == "judge"
    is_override = not override_keys.isdisjoint(key_path[1:2] if is_judge_key else key_path[:1])
    parts = []
    if not is_override and (line_number := yaml_file.find_line(key_path)):
        parts.append(f"{file_name}, line {line_number}")
    if keys:
        parts.append(".".join(keys))
    parts.append(message if message.endswith("?") else f"{message}.")
    return ": ".join(parts)
