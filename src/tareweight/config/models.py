"""The top level of the config."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tareweight.config.base import ConfigModel, NonNegativeFloat, Proportion
from tareweight.config.criteria import expand_criteria, require_rubrics
from tareweight.config.gate import GateConfig
from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.config.scales import VerdictMap
from tareweight.core.criteria import DEFAULT_CRITERION, Criterion
from tareweight.core.errors import suggest_closest_match
from tareweight.core.verdicts import Mode


class TriggerConfig(ConfigModel):
    """Regular expressions to use in addition to the built-in ones."""

    refusal: list[str] = []
    hedge: list[str] = []


class Config(ConfigModel):
    """Every setting. Relative paths start at `directory`, which holds the config file."""

    name: str = "tare"
    judge: Judge = Field(default_factory=lambda: Judge())
    criteria: dict[str, Judge] = {}  # each with the keys that it inherits from `judge`
    criterion: str | None = None  # restricts a command to one of `criteria`
    candidates: list[str | dict[str, Any] | Callable[..., Any] | Judge] = []
    by: list[str] = []
    label_map: VerdictMap = {}
    refusals: Literal["fail", "judge"] = "fail"
    checks: list[str | dict[str, Any] | Callable[..., Any]] = []
    triggers: TriggerConfig = Field(default_factory=lambda: TriggerConfig())
    similarity: list[Literal["bleu", "rouge", "embedding"]] = []
    sample: Annotated[Proportion, Field(gt=0)] = 0.2
    canaries: Any = None  # a file or, in Python, rows
    labels: Literal["random"] | None = None
    weekly_items: int | None = Field(default=None, ge=1)
    budget: NonNegativeFloat | None = None
    gate: GateConfig | None = None
    limits: LimitsConfig = Field(default_factory=lambda: LimitsConfig())
    store: str | bool = True
    workers: int = Field(default=1, ge=1, le=256)
    seed: int = Field(default=0, ge=0)
    columns: dict[str, str] = {}
    sheet: str | None = None
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    recorded_by: str | None = None  # which judge or scorer, where a file holds the verdicts of several
    directory: Path = Path()
    file: Path | None = None  # that the settings were read from

    @model_validator(mode="before")
    @classmethod
    def _expand_criteria(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not (criteria := data.get("criteria") or data.get("criterion")):
            return data
        return data | {"criteria": expand_criteria(data.get("judge"), criteria)}

    @model_validator(mode="after")
    def _validate_criteria(self) -> Self:
        if self.criterion is not None and self.criterion not in self.criteria:
            suggestion = suggest_closest_match(self.criterion, self.criteria)
            raise ValueError(f"there is no criterion named '{self.criterion}'. {suggestion}")
        require_rubrics(self.judges if self.criteria else {})
        return self

    @field_validator("checks", "similarity", "by", "candidates", mode="before")
    @classmethod
    def _wrap_in_list(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [value]

    @field_validator("judge", mode="before")
    @classmethod
    def _expand_model_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value

    @field_validator("store", mode="before")
    @classmethod
    def _convert_path(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @property
    def judges(self) -> dict[str, Judge]:
        """The judge of each criterion that the command covers. Without `criteria`, there is one."""
        if self.criterion is not None:
            return {self.criterion: self.criteria[self.criterion]}
        return self.criteria or {DEFAULT_CRITERION: self.judge}

    @property
    def criterion_name(self) -> str:
        """The criterion of `judge`, as the store and the lockfile name it."""
        return self.criterion or DEFAULT_CRITERION

    @cached_property
    def input_fields(self) -> tuple[str, ...]:
        """The columns that any criterion uses, so that an item has one content key under all of them."""
        judges = self.criteria.values() or [self.judge]
        return tuple(sorted({name for judge in judges for name in judge.input_fields}))

    def select_criterion(self, name: str) -> Self:
        """Return a config whose `judge` is that of criterion `name`, one of `judges`."""
        if not self.criteria:
            return self
        return self.model_copy(update={"judge": self.criteria[name], "criterion": name})

    def build_criterion(self, mode: Mode, evidence_fields: tuple[str, ...] = ()) -> Criterion:
        """Return the criterion of `judge`, for data that has `evidence_fields`."""
        criterion = self.judge.build_criterion(mode, self.criterion_name)
        return replace(criterion, evidence_fields=evidence_fields)
