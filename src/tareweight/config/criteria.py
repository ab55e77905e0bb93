"""The `criteria` block: each criterion's judge is the `judge` block with that criterion's keys on top."""

from collections.abc import Mapping
from typing import Any

from tareweight.config.judge import DEPENDENT_KEYS, Judge
from tareweight.config.judge_overrides import exclude_keys, replace_judge, to_judge_settings
from tareweight.config.rubrics import BUILT_IN_RUBRICS


def expand_criteria(judge: Any, criteria: Any) -> Any:
    """Return each criterion's complete judge settings. Invalid input is returned for pydantic to reject."""
    if isinstance(criteria, str):
        criteria = [criteria]
    if isinstance(criteria, list | tuple) and all(isinstance(name, str) for name in criteria):
        criteria = dict.fromkeys(criteria)
    base_settings = to_judge_settings(judge)
    if not isinstance(criteria, Mapping) or not isinstance(base_settings, dict):
        return criteria
    return {str(name): _merge_settings(str(name), base_settings, value) for name, value in criteria.items()}


def require_rubrics(judges: Mapping[str, Judge]) -> None:
    """A model would grade a criterion that has only a name by the default rubric, which ignores the name."""
    for name, judge in judges.items():
        if not name.strip():
            raise ValueError("a criterion's name must not be empty")
        if judge.model and not (judge.rubric or judge.prompts.rubric or judge.prompts.pairwise):
            raise ValueError(
                f"criterion '{name}' needs a `rubric`. Only {', '.join(BUILT_IN_RUBRICS)} have a built-in one"
            )


def _merge_settings(name: str, base_settings: dict[str, Any], value: Any) -> Any:
    overrides = {"rubric": value} if isinstance(value, str) else to_judge_settings(value)
    if not isinstance(overrides, dict):
        return value
    settings = base_settings
    if any(overrides.get(key) for key in ("recorded_by", "panel", "cascade")):
        settings = replace_judge(settings, False)
    if replacement := overrides.get("model") or overrides.get("python"):
        settings = exclude_keys(replace_judge(settings, replacement), ("model", "python"))
    for key, dependent_keys in DEPENDENT_KEYS.items():
        if key in overrides:
            settings = exclude_keys(settings, dependent_keys)
    if name in BUILT_IN_RUBRICS:
        settings = settings | {"rubric": BUILT_IN_RUBRICS[name]}
    return settings | overrides
