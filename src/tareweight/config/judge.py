"""The `judge` block."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Final, Self

from pydantic import Field, model_validator

from tareweight.config.base import ConfigModel, NonNegativeFloat, Proportion
from tareweight.config.judge_fields import ExtraBody, Headers, PriceConfig, ProbesConfig, VerdictPattern
from tareweight.config.prompts import BUILT_IN_PLACEHOLDERS, PromptTemplates, ResolvedPrompt
from tareweight.config.scales import (
    DEFAULT_RANGE,
    PassMark,
    ScaleSetting,
    VerdictMap,
    build_numeric_scale,
    build_scale,
)
from tareweight.core.criteria import DEFAULT_CRITERION, Criterion
from tareweight.core.errors import suggest_closest_match
from tareweight.core.scales import PASS_FAIL, GradeScale, NumericScale, PreferenceScale
from tareweight.core.templates import find_placeholders, normalize_template
from tareweight.core.verdicts import Mode

PROVIDERS: Final = ("openai", "azure", "anthropic", "bedrock", "vertex", "foundry", "local")
BATCH_PROVIDERS: Final = ("openai", "anthropic")
# Each names who judges, so a block has at most one.
JUDGE_KIND_KEYS: Final = ("model", "python", "recorded_by", "panel", "cascade")
# Overriding a key on the left discards the inherited keys that only make sense with it.
DEPENDENT_KEYS: Final = {"scale": ("pass_at", "verdict_map"), "human_scale": ("human_pass_at",)}

# What a member of a panel or a cascade inherits: what is judged, but not who judges or where.
_INHERITED_KEYS: Final = (
    *("rubric", "scale", "pass_at", "ties", "prompts", "placeholders"),
    *("verdict_map", "verdict_pattern", "verdict_key", "temperature", "max_tokens", "timeout", "concurrency"),
)
_ENDPOINT_KEYS: Final = ("base_url", "api_key_env", "headers", "extra_body", "reasoning_effort", "price")


class Judge(ConfigModel):
    """A judge: `Judge("anthropic/some-model")`, or any function, as in `Judge(fn, version="3")`."""

    model: str | None = None
    python: Callable[..., Any] | str | None = None
    recorded_by: str | None = None
    panel: tuple["Judge", ...] = ()
    cascade: tuple["Judge", ...] = ()
    weight: float = Field(default=1, gt=0)  # of a panel's member
    min_confidence: Proportion = 1  # below this, a cascade's stage defers to the next
    version: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    entra: bool = False
    headers: Headers = Field(default={}, repr=False)
    rubric: str | None = None
    scale: ScaleSetting = PASS_FAIL.name
    pass_at: PassMark | None = None
    human_scale: ScaleSetting | None = None
    human_pass_at: PassMark | None = None
    ties: bool = True
    relevance: bool = True
    probes: ProbesConfig = Field(default_factory=lambda: ProbesConfig())
    temperature: NonNegativeFloat | None = 0
    max_tokens: int | None = Field(default=None, ge=1)
    reasoning_effort: str | None = None
    extra_body: ExtraBody = {}
    logprobs: bool = False
    timeout: float = Field(default=120, gt=0)
    concurrency: int = Field(default=32, ge=1, le=1000)
    price: PriceConfig | None = None
    prompts: PromptTemplates = Field(default_factory=lambda: PromptTemplates())
    placeholders: dict[str, str] = {}
    verdict_map: VerdictMap = {}
    verdict_pattern: VerdictPattern | None = None
    verdict_key: str | None = Field(default=None, min_length=1)

    def __init__(self, model: str | Callable[..., Any] | None = None, **settings: Any) -> None:
        super().__init__(**{"python" if callable(model) else "model": model}, **settings)

    @model_validator(mode="before")
    @classmethod
    def _inherit_settings(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return data | {
            key: [_merge_member_settings(data, member) for member in data[key]]
            for key in ("panel", "cascade")
            if isinstance(data.get(key), list | tuple)
        }

    @model_validator(mode="after")
    def _validate_model(self) -> Self:
        if len(kinds := [key for key in JUDGE_KIND_KEYS if getattr(self, key)]) > 1:
            raise ValueError(f"give either `{kinds[0]}` or `{kinds[1]}`, not both")
        if self.members and (key := next((key for key in _ENDPOINT_KEYS if getattr(self, key)), None)):
            raise ValueError(f"`{key}` belongs to a member of the {self.provider}")
        if not all(member.is_configured for member in self.members):
            raise ValueError(f"each member of a {self.provider} needs one of {', '.join(JUDGE_KIND_KEYS)}")
        if self.base_url and not self.model:
            raise ValueError("`base_url` needs a `model`, such as openai/llama3")
        prefix, _, name = (self.model or "").partition("/")
        if self.model and not self.base_url and not (name and prefix in PROVIDERS):
            raise ValueError(
                f"model '{self.model}' should be provider/name. "
                f"{suggest_closest_match(prefix, PROVIDERS)} For another server, add `base_url`"
            )
        return self

    @model_validator(mode="after")
    def _validate_verdicts(self) -> Self:
        # Building the scales and the prompts validates them.
        _ = self.numeric_scale, self.human_grade_scale, self.human_numeric_scale, self.resolved_prompts
        for word, target in self.verdict_map.items():
            if self.grade_scale.parse_value(target) is None and PreferenceScale().parse_value(target) is None:
                raise ValueError(
                    f"`verdict_map` maps '{word}' to '{target}', which is neither on the scale "
                    f"{self.grade_scale.name} nor 1, 2 or tie"
                )
        return self

    @property
    def is_configured(self) -> bool:
        """Whether the block names who judges. A rubric alone serves human review."""
        return any(getattr(self, key) for key in JUDGE_KIND_KEYS)

    @property
    def members(self) -> tuple["Judge", ...]:
        """The members of a panel or the stages of a cascade, with their inherited settings."""
        return self.panel or self.cascade

    @property
    def leaves(self) -> tuple["Judge", ...]:
        """The models, functions and recorded judges that this judge consists of."""
        return tuple(leaf for member in self.members for leaf in member.leaves) or (self,)

    @property
    def is_live(self) -> bool:
        """Whether there is a model or a function to call."""
        return any(leaf.model or leaf.python for leaf in self.leaves)

    @property
    def has_batch_api(self) -> bool:
        return bool(self.model) and self.provider in BATCH_PROVIDERS

    @cached_property
    def provider(self) -> str:
        if self.members:
            return "panel" if self.panel else "cascade"
        if self.python or self.recorded_by:
            return "python" if self.python else "recorded"
        prefix = (self.model or "").partition("/")[0]
        # A gateway such as LiteLLM serves these in OpenAI's format, under names that include the prefix.
        if self.base_url and prefix in ("bedrock", "vertex", "foundry"):
            return "openai"
        return prefix if prefix in PROVIDERS else "openai"

    @cached_property
    def name(self) -> str:
        """The model's name without its provider, the function's name, or the names of the members."""
        if self.members:
            separator = " + " if self.panel else " > "
            return separator.join(f"({each.name})" if each.members else each.name for each in self.members)
        if callable(self.python):
            return str(getattr(self.python, "__qualname__", type(self.python).__qualname__))
        return self.python or self.recorded_by or (self.model or "").removeprefix(f"{self.provider}/")

    @cached_property
    def resolved_prompts(self) -> dict[Mode, ResolvedPrompt]:
        modes: tuple[Mode, ...] = ("pairwise", "rubric")
        return {mode: self.prompts.resolve_placeholders(mode, self.placeholders) for mode in modes}

    @cached_property
    def resolved_rubric(self) -> str | None:
        return self.rubric and normalize_template(self.rubric, self.placeholders)

    @cached_property
    def input_fields(self) -> tuple[str, ...]:
        """The columns that the rubric and the user's prompts use, which are part of an item's content."""
        templates = [
            self.resolved_rubric,
            *self.resolved_prompts["pairwise"],
            *self.resolved_prompts["rubric"],
        ]
        names = set(find_placeholders("\n".join(filter(None, templates)))) - BUILT_IN_PLACEHOLDERS
        return tuple(sorted(names.union(*(member.input_fields for member in self.members))))

    @cached_property
    def grade_scale(self) -> GradeScale:
        """The scale on which the judge grades single answers."""
        return build_scale(self.scale, self.pass_at, "pass_at")

    @cached_property
    def numeric_scale(self) -> NumericScale:
        """The scale of numbers in recorded verdicts: the judge's range or, where it has none, 1-10."""
        if isinstance(self.grade_scale, NumericScale):
            return self.grade_scale
        pass_at = self.pass_at if self.grade_scale.is_pass_fail else None
        return build_numeric_scale(DEFAULT_RANGE, pass_at, "pass_at")

    @cached_property
    def human_grade_scale(self) -> GradeScale:
        """The scale on which human raters grade single answers, which is the judge's by default."""
        if self.human_scale is None and self.human_pass_at is None:
            return self.grade_scale
        return build_scale(self.human_scale or self.scale, self.human_pass_at, "human_pass_at")

    @cached_property
    def human_numeric_scale(self) -> NumericScale:
        """The scale of numbers in human labels: their range or, where they have none, `numeric_scale`."""
        if isinstance(self.human_grade_scale, NumericScale):
            return self.human_grade_scale
        if self.human_pass_at is None or not self.human_grade_scale.is_pass_fail:
            return self.numeric_scale
        return build_numeric_scale(self.numeric_scale.name, self.human_pass_at, "human_pass_at")

    def build_criterion(self, mode: Mode, name: str = DEFAULT_CRITERION) -> Criterion:
        scale = PreferenceScale(self.ties) if mode == "pairwise" else self.grade_scale
        return Criterion(name=name, rubric=self.resolved_rubric, scale=scale, input_fields=self.input_fields)


def to_judge_settings(judge: Any) -> Any:
    """Return the keys that a `judge` value sets. An invalid value is returned for pydantic to reject."""
    match judge:
        case None:
            return {}
        case str():
            return {"model": judge}
        case Judge():
            settings = {key: value for key, value in judge if key in judge.model_fields_set}
            if judge.members:
                settings[judge.provider] = [_get_own_settings(judge, member) for member in judge.members]
            return settings
        case Mapping():
            return dict(judge)
    return {"python": judge} if callable(judge) else judge


def _get_own_settings(parent: Judge, member: Judge) -> dict[str, Any]:
    """Omit what `member` inherited, so that it follows an override of the parent's settings."""
    inherited_keys = [key for key in _INHERITED_KEYS if getattr(member, key) == getattr(parent, key)]
    if "scale" not in inherited_keys:
        inherited_keys = [key for key in inherited_keys if key not in DEPENDENT_KEYS["scale"]]
    return {key: value for key, value in to_judge_settings(member).items() if key not in inherited_keys}


def _merge_member_settings(parent: dict[str, Any], member: Any) -> Any:
    if not isinstance(settings := to_judge_settings(member), dict):
        return member
    inherited = {key: parent[key] for key in _INHERITED_KEYS if key in parent}
    if "scale" in settings:
        inherited = {key: value for key, value in inherited.items() if key not in DEPENDENT_KEYS["scale"]}
    return inherited | settings
