"""Stops calling a judge whose first responses cannot be parsed, since every further call would be wasted."""

import asyncio
from collections.abc import Callable
from typing import Final

from tareweight.core.error_codes import ErrorCode
from tareweight.core.judgements import Judgement
from tareweight.core.protocols import Provider
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, RequestError

PARSING_ERRORS: Final = (ErrorCode.NO_VERDICT, ErrorCode.VERDICT_OFF_SCALE, ErrorCode.CONFLICTING_VERDICTS)
# Whichever count is reached first decides.
MAX_UNREADABLE_COUNT: Final = 8
MIN_READABLE_COUNT: Final = 3


class ReadabilityMonitor:
    """Classifies a judge's first responses. `unreadable` holds those that could not be parsed."""

    def __init__(self) -> None:
        self.unreadable: list[Judgement] = []
        self._readable_count = 0
        self._seen_keys: set[object] = set()

    @property
    def is_unreadable(self) -> bool:
        return len(self.unreadable) >= MAX_UNREADABLE_COUNT

    @property
    def is_readable(self) -> bool:
        return self._readable_count >= MIN_READABLE_COUNT

    @property
    def is_decided(self) -> bool:
        return self.is_readable or self.is_unreadable

    @property
    def is_mostly_unreadable(self) -> bool:
        return not self.is_readable and len(self.unreadable) > self._readable_count

    def add_judgement(self, request: JudgeRequest, judgement: Judgement) -> None:
        """Count the judgement of `request`, unless that request was counted before."""
        key = request.item.id, request.item.key, request.answers, request.repeat_index
        if self.is_decided or key in self._seen_keys:
            return
        self._seen_keys.add(key)
        if judgement.error in PARSING_ERRORS:
            self.unreadable.append(judgement)
        elif judgement.error is None:
            self._readable_count += 1


class MonitoredProvider:
    """Holds calls back while those in flight may prove the judge unreadable, and skips them once it is."""

    def __init__(
        self, provider: Provider, monitor: ReadabilityMonitor, parse: Callable[[ModelResponse], Judgement]
    ) -> None:
        self._provider = provider
        self._monitor = monitor
        self._parse = parse
        self._in_flight_count = 0
        self._call_finished = asyncio.Event()

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        while self._should_wait():
            self._call_finished.clear()
            await self._call_finished.wait()
        if self._monitor.is_unreadable and not request.bypass_cache:
            raise RequestError(ErrorCode.SKIPPED_UNREADABLE)
        self._in_flight_count += 1
        try:
            response = await self._provider.complete_prompt(request, prompt)
            if not self._monitor.is_decided:
                self._monitor.add_judgement(request, self._parse(response))
            return response
        finally:
            self._in_flight_count -= 1
            self._call_finished.set()

    async def close(self) -> None:
        """The evaluator closes the wrapped provider."""

    def _should_wait(self) -> bool:
        monitor = self._monitor
        could_decide = len(monitor.unreadable) + self._in_flight_count >= MAX_UNREADABLE_COUNT
        return monitor.is_mostly_unreadable and not monitor.is_decided and could_decide
