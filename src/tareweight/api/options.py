"""The keywords that the public functions share. Each overrides the `tare.yaml` key of the same name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict

from tareweight.config.judge import Judge


class DataFrame(Protocol):
    """A pandas or polars frame, or an Arrow table."""

    @property
    def shape(self) -> Any: ...


FilePath = str | Path
DataSource = FilePath | Sequence[FilePath] | Iterable[Mapping[str, Any]] | DataFrame
Check = str | Mapping[str, Any] | Callable[..., Any]
JudgeSetting = str | Judge | Mapping[str, Any] | Callable[..., Any]
CriteriaSetting = Mapping[str, Judge | Mapping[str, Any] | str | None] | Sequence[str]
Similarity = Literal["bleu", "rouge", "embedding"]


class JudgeOptions(TypedDict, total=False):
    """The keys of the `judge` block. docs/config.md describes each."""

    model: str | None
    python: Callable[..., Any] | str | None
    panel: Sequence[JudgeSetting] | None
    cascade: Sequence[JudgeSetting] | None
    version: str | None
    base_url: str | None
    api_key_env: str | None
    rubric: str | None
    scale: str | Sequence[str] | None
    pass_at: float | str | None
    human_scale: str | Sequence[str] | None
    human_pass_at: float | str | None
    ties: bool | None
    relevance: bool | None
    temperature: float | None
    max_tokens: int | None
    timeout: float | None
    concurrency: int | None
    price: Mapping[str, float] | None
    prompts: Mapping[str, str] | None
    placeholders: Mapping[str, str] | None
    verdict_map: Mapping[Any, Any] | None
    verdict_pattern: str | None
    verdict_key: str | None
    probes: Mapping[str, bool] | None
    reasoning_effort: str | None
    extra_body: Mapping[str, Any] | None
    headers: Mapping[str, str] | None
    logprobs: bool | None
    entra: bool | None


class ConfigOptions(JudgeOptions, total=False):
    """The top-level keys of `tare.yaml`, which docs/config.md describes, and the choice of that file."""

    config: FilePath | bool | None
    """The config file: `tare.yaml` by default, if there is one, or False for none."""
    judge: JudgeSetting | Literal[False] | None
    """`"provider/name"`, a `Judge`, a dict of its settings, a function, or False for none."""
    store: FilePath | bool | None
    """A file or a PostgreSQL address, or False to write nothing, not even the lockfile."""
    progress: bool | None
    """Whether to draw a progress bar. By default it is drawn in a terminal."""
    name: str | None
    criterion: str | None
    candidates: Sequence[JudgeSetting] | None
    by: Sequence[str] | str | None
    label_map: Mapping[Any, Any] | None
    refusals: Literal["fail", "judge"] | None
    checks: Sequence[Check] | Check | None
    triggers: Mapping[str, Sequence[str]] | None
    similarity: Sequence[Similarity] | Similarity | None
    sample: float | str | None
    canaries: DataSource | None
    weekly_items: int | None
    budget: float | None
    gate: Mapping[str, Any] | None
    limits: Mapping[str, float | str] | None
    workers: int | None
    seed: int | None
    columns: Mapping[str, str] | None
    sheet: str | None
    dates: Literal["day-first", "month-first"] | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    recorded_by: str | None


class StoreOptions(ConfigOptions, total=False):
    """The keywords of the functions that call no judge."""

    criteria: CriteriaSetting | None
    labels: Literal["random"] | None


class EvaluationOptions(ConfigOptions, total=False):
    """The keywords of the functions that may call a judge."""

    labels: DataSource | None
    """Human labels to join by id, or `"random"` to declare that the data's labels are a random sample."""
    random_labels: bool
    """Declares that the joined `labels` are a random sample."""
    verdicts: DataSource | None
    """A judge's recorded verdicts, to join by id."""
    batch: bool
    """Use the provider's batch API. Call again later to collect the results."""
    cluster: str | None
    """The address of a Dask scheduler, for checks and the embedded judge."""
