"""Groups concurrent requests into batches for a local model."""

import asyncio
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Final, NamedTuple

from tareweight.config.judge import Judge
from tareweight.core.errors import require_extra
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.core.verdicts import Mode
from tareweight.providers.local.verdict_choices import VerdictChoices, build_verdict_choices

if TYPE_CHECKING:
    from tareweight.providers.local.model import LocalModel

# Large enough to share prefixes and fill a forward pass; small enough to commit and report progress often.
MAX_BATCH_SIZE: Final = 16
_BATCH_WINDOW_SECONDS: Final = 0.01

_BatchResults = list[ModelResponse | RequestError]


class _BatchKey(NamedTuple):
    """What the requests of one batch have in common."""

    mode: Mode
    system_prompt: str | None


class _OpenBatch(NamedTuple):
    prompts: list[str]
    task: asyncio.Task[_BatchResults]


class LocalProvider:
    """Runs the judge's model on `executor`. A relative model path is resolved against `base_directory`.

    If `executor` is None, the constructor loads the model. Python cannot interrupt another thread, so that
    must happen on the caller's thread for Ctrl-C to stop a download.
    """

    def __init__(self, judge: Judge, executor: Executor | None, base_directory: Path = Path()) -> None:
        self._judge = judge
        path = base_directory / Path(judge.name).expanduser()
        self._model_name = str(path.resolve()) if path.is_dir() else judge.name
        self._model = None if executor else _load_model(self._model_name)
        self._executor = executor or ThreadPoolExecutor(1, "tareweight-local")
        self._open_batches: dict[_BatchKey, _OpenBatch] = {}
        self._tasks: set[asyncio.Task[_BatchResults]] = set()

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        key = _BatchKey(request.mode, request.system_prompt)
        batch = self._open_batches.get(key)
        if batch is None or len(batch.prompts) == MAX_BATCH_SIZE:
            batch = self._open_batch(key)
        index = len(batch.prompts)
        batch.prompts.append(prompt)
        # Shielded, because the batch also contains other callers' prompts.
        result = (await asyncio.shield(batch.task))[index]
        if isinstance(result, RequestError):
            raise result
        return result

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._model:
            # Freeing the weights takes seconds, and torch aborts the process if the interpreter exits
            # while a daemon thread, such as this one, does so. The executor's thread is joined at exit.
            models = [self._model]
            self._model = None
            self._executor.submit(models.clear)
            self._executor.shutdown(wait=False)

    def _open_batch(self, key: _BatchKey) -> _OpenBatch:
        prompts: list[str] = []
        task = asyncio.create_task(self._run_batch(key, prompts))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        self._open_batches[key] = _OpenBatch(prompts, task)
        return self._open_batches[key]

    async def _run_batch(self, key: _BatchKey, prompts: list[str]) -> _BatchResults:
        await asyncio.sleep(_BATCH_WINDOW_SECONDS)
        if key in self._open_batches and self._open_batches[key].prompts is prompts:
            del self._open_batches[key]
        # A default prompt asks for the scale's own words.
        verdict_map = self._judge.verdict_map if getattr(self._judge.prompts, key.mode) else {}
        choices = build_verdict_choices(self._judge.build_criterion(key.mode).scale, verdict_map)
        arguments = (prompts, choices, key.system_prompt)
        run_in_executor = asyncio.get_running_loop().run_in_executor
        if self._model is None:
            return await run_in_executor(self._executor, _predict_on_worker, self._model_name, *arguments)
        cancelled = Event()
        try:
            return await run_in_executor(self._executor, self._model.predict_verdicts, *arguments, cancelled)
        finally:
            cancelled.set()  # the interpreter joins the executor's thread at exit


def _load_model(name: str) -> "LocalModel":
    with require_extra("local", "The embedded judge"):
        from tareweight.providers.local.loading import load_model

    return load_model(name)


# A worker process keeps its most recent model in memory between batches.
_get_worker_model = lru_cache(maxsize=1)(_load_model)


def _predict_on_worker(
    model_name: str, prompts: list[str], choices: VerdictChoices, system_prompt: str | None
) -> _BatchResults:
    return _get_worker_model(model_name).predict_verdicts(prompts, choices, system_prompt)
