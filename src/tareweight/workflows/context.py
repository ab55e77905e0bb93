"""The resources of one command. Only a workflow's entry point takes this; it passes on what is needed."""

from collections.abc import Hashable
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.protocols import Evaluator, Provider
from tareweight.core.usage import ProgressCallback, Usage
from tareweight.judges.context import JudgingContext
from tareweight.workflows.executors import open_executor

if TYPE_CHECKING:
    from tareweight.store.project import Store


class _Closeable(Protocol):
    def close(self) -> None: ...


_CloseableT = TypeVar("_CloseableT", bound=_Closeable)


@dataclass
class _SharedResources:
    """What the contexts of a command's criteria have in common."""

    config: Config
    dry_run: bool
    cluster: str | None
    exit_stack: ExitStack = field(default_factory=ExitStack)
    judging: JudgingContext | None = None
    datasets: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def store(self) -> "Store | None":
        if self.config.store is False:
            return None
        from tareweight.store.project import Store

        if store := Store.open(self.config, create=not self.dry_run):
            self.exit_stack.callback(store.close)
        return store

    @cached_property
    def executor(self) -> Executor | None:
        return self.exit_stack.enter_context(open_executor(self.config.workers, self.cluster))


class CommandContext:
    """Each resource is imported and opened on first use, and closed when the context exits."""

    def __init__(
        self, config: Config, dry_run: bool = False, batch: bool = False, cluster: str | None = None
    ) -> None:
        self.config = config
        self.dry_run = dry_run
        self.batch = batch
        self.progress: ProgressCallback | None = None
        self.provider: Provider | None = None  # replaces the provider that the config names
        self._shared = _SharedResources(config, dry_run, cluster)
        self._initial_usage = Usage()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._shared.exit_stack.__exit__(error_type, error, traceback)

    def select_criterion(self, name: str) -> "CommandContext":
        """Return a context for one criterion, which shares this one's resources and counts its own usage."""
        return self._derive_context(self.config.select_criterion(name))

    def select_judge(self, judge: Judge) -> "CommandContext":
        """Return a context that tries `judge` instead. It caches replies, but saves and locks nothing."""
        criteria = {
            name: judge if name == self.config.criterion else own
            for name, own in self.config.criteria.items()
        }
        return self._derive_context(
            self.config.model_copy(update={"judge": judge, "criteria": criteria, "store": False})
        )

    def _derive_context(self, config: Config) -> "CommandContext":
        context = CommandContext(config, self.dry_run, self.batch)
        context.progress, context.provider = self.progress, self.provider
        context._shared, context._initial_usage = self._shared, self._initial_usage + self.usage
        return context

    def register_resource(self, resource: _CloseableT) -> _CloseableT:
        """Close `resource` when the context exits."""
        self._shared.exit_stack.callback(resource.close)
        return resource

    @property
    def base_config(self) -> Config:
        """The command's config, before `select_criterion`."""
        return self._shared.config

    @property
    def store(self) -> "Store | None":
        """None under `store: false`, and in a dry run that finds no store."""
        return self._shared.store

    @property
    def writable_store(self) -> "Store | None":
        return None if self.dry_run or self.config.store is False else self.store

    @property
    def executor(self) -> Executor | None:
        return self._shared.executor

    @property
    def datasets(self) -> dict[Hashable, Any]:
        """The sources read so far, since a stream can be read only once for all criteria."""
        return self._shared.datasets

    @cached_property
    def evaluator(self) -> Evaluator | None:
        """The evaluator of `config.judge`, or None where there is no judge to call."""
        judge = self.config.judge
        return self.open_evaluator(judge) if judge.is_live else None

    @property
    def usage(self) -> Usage:
        """The calls of all evaluators since this context was created."""
        judging = self._shared.judging
        return Usage() if judging is None else judging.usage - self._initial_usage

    def open_evaluator(self, judge: Judge) -> Evaluator:
        """Create an evaluator that shares this command's response cache, budget and progress bar."""
        from tareweight.judges.factory import create_evaluator

        return self.register_resource(create_evaluator(judge, self.open_judging_context()))

    def open_judging_context(self) -> JudgingContext:
        shared = self._shared
        if shared.judging is None:
            shared.judging = JudgingContext(
                cache=self.store.responses if self.store else None,
                budget_usd=self.config.budget,
                progress=self.progress,
                batch=self.batch,
                # Only a local model uses it: hosted calls stay with the rate limit and the budget.
                executor=self.executor if shared.cluster else None,
                base_directory=self.config.directory,
                provider=self.provider,
            )
        return shared.judging
