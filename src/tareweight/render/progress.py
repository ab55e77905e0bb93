"""The progress bar of judging, on standard error."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from tareweight.core.formatting import format_count, format_value
from tareweight.core.usage import Usage


class ProgressBar:
    """It appears with the first call, and is erased when the command ends."""

    def __init__(self) -> None:
        self._earlier_round_count = 0  # requests completed in earlier rounds
        self._current_round_count = 0
        self._bar = Progress(
            "Judging",
            BarColumn(),
            TextColumn("{task.description}"),
            TimeRemainingColumn(compact=True),
            "left",
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            speed_estimate_period=120,
        )
        self._task = self._bar.add_task("")

    def __call__(self, completed_count: int, total_count: int, usage: Usage) -> None:
        if completed_count < self._current_round_count:
            self._earlier_round_count += self._current_round_count
        self._current_round_count = completed_count
        if not self._bar.live.is_started:
            self._bar.start()
        cost = f" · {format_value(usage.cost, 'usd')}" if usage.cost else ""
        self._bar.update(
            self._task,
            completed=self._earlier_round_count + completed_count,
            total=self._earlier_round_count + total_count,
            description=f"{format_count(usage.call_count, 'call')}{cost} ·",
        )

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
