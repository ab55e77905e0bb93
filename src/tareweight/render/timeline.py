"""The x axis that the weekly charts share, and the series that are laid out along it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from tareweight.core.formatting import Unit
from tareweight.core.results import Estimate
from tareweight.render.charts import Point, Tick
from tareweight.render.dates import format_date
from tareweight.render.view_models import EstimateCell
from tareweight.results.weekly import JudgeMetrics, WeeklyMetrics

MAX_PLOTTED_WEEKS = 53
_MAX_DATE_TICKS = 6


@dataclass(frozen=True)
class JudgePosition:
    """The x coordinate of one judge's metrics. The judges of a week divide its width equally."""

    week_index: int
    x: float
    metrics: JudgeMetrics


@dataclass(frozen=True)
class _Observation:
    week_index: int
    x: float
    estimate: Estimate | None
    line_key: Hashable = None  # a line ends where this changes


class Timeline:
    """The latest weeks, in order. Any run of missing weeks leaves a gap of one week's width."""

    def __init__(self, weeks: list[WeeklyMetrics]) -> None:
        self.weeks = weeks[-MAX_PLOTTED_WEEKS:]
        self._gap_counts = [0]
        for previous, week in pairwise(self.weeks):
            has_gap = (week.start - previous.start).days > 7
            self._gap_counts.append(self._gap_counts[-1] + has_gap)
        self.week_width = 100 / (len(self.weeks) + self._gap_counts[-1])
        self.judge_positions = [
            JudgePosition(
                week_index, self._to_x(week_index, (index + 0.5) / len(week.judge_metrics)), metrics
            )
            for week_index, week in enumerate(self.weeks)
            for index, metrics in enumerate(week.judge_metrics)
        ]

    def build_date_ticks(self) -> list[Tick]:
        """Return the ticks newest first, so that the latest week always has one."""
        step = ceil(len(self.weeks) / _MAX_DATE_TICKS)
        indices = range(len(self.weeks) - 1, -1, -step)
        return [Tick(self._to_x(index), format_date(self.weeks[index].start)) for index in indices]

    def locate_judge_changes(self) -> list[float]:
        """Return the midpoint between each two adjacent positions that have different judges."""
        positions = [position for position in self.judge_positions if position.metrics.judge]
        return [
            round((left.x + right.x) / 2, 2)
            for left, right in pairwise(positions)
            if left.metrics.judge != right.metrics.judge
        ]

    def build_week_points(
        self, get_estimate: Callable[[WeeklyMetrics], Estimate | None], unit: Unit
    ) -> list[Point]:
        """Return a point for each week, for a metric that is independent of the judge."""
        observations = (
            _Observation(index, self._to_x(index), get_estimate(week))
            for index, week in enumerate(self.weeks)
        )
        return self._build_points(observations, unit)

    def build_judge_points(
        self,
        get_estimate: Callable[[JudgeMetrics], Estimate | None],
        unit: Unit,
        *,
        split_by_basis: bool = False,
    ) -> list[Point]:
        """Return a point for each judge of each week.

        A line ends where the judge changes, and under `split_by_basis` also where `success_basis` does.
        """
        observations = []
        for position in self.judge_positions:
            metrics = position.metrics
            line_key = (metrics.judge, metrics.success_basis if split_by_basis else None)
            observations.append(
                _Observation(position.week_index, position.x, get_estimate(metrics), line_key)
            )
        return self._build_points(observations, unit)

    def _build_points(self, observations: Iterable[_Observation], unit: Unit) -> list[Point]:
        points = []
        missing_count = 0
        for observation in observations:
            estimate = observation.estimate
            if estimate is None:
                missing_count += 1
                continue
            # A band that narrowed to a point without an interval would present that point as exact.
            has_interval = estimate.low != estimate.high
            gap_count = self._gap_counts[observation.week_index]
            segment_key = (observation.line_key, missing_count, gap_count, has_interval)
            week_start = self.weeks[observation.week_index].start
            points.append(Point(observation.x, segment_key, week_start, EstimateCell(estimate, unit)))
        return points

    def _to_x(self, week_index: int, offset: float = 0.5) -> float:
        return round((week_index + self._gap_counts[week_index] + offset) * self.week_width, 2)
