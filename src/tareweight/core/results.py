"""The types that every command's result is built from."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Final, Literal, Self

from msgspec import json

from tareweight.core.errors import BatchPending, TareError

Status = Literal["pass", "fail", "inconclusive", "skipped"]
EXIT_CODES: Final = {
    **dict.fromkeys(("pass", "ungated", "b", "tie", "planned"), 0),
    **dict.fromkeys(("fail", "a"), 1),
    "invalid": 3,
    "inconclusive": 4,
}


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% confidence interval and the number of observations behind it."""

    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True, kw_only=True)
class Example:
    """An item that illustrates a finding: why it is shown, its texts by caption, and the judge's reason."""

    id: str
    note: str
    question: str = ""
    texts: dict[str, str] = field(default_factory=dict)
    reason: str = ""


@dataclass(frozen=True)
class TestCase:
    """The outcome of one limit, as a JUnit report lists it."""

    __test__ = False  # not for pytest to collect

    name: str
    status: Status
    message: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """The result of a command. `to_dict()` is what `--json` prints."""

    command: ClassVar[str]
    # `api` installs it, since `core` must not import `render`.
    html_renderer: ClassVar[Callable[["Result"], str] | None] = None

    verdict: str
    summary: str  # the answer in one sentence
    judge: str | None = None  # the signature, as text
    criterion: str | None = None  # under `criteria`, the one that this result is about
    calls: int = 0  # requests answered in this command, excluding cached responses
    judge_cost: float | None = None  # USD for those calls; None where none had a price
    unpriced_calls: int = 0
    unscored: int = 0
    unscored_causes: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        return json.decode(json.encode(self), type=dict[str, Any])

    def list_test_cases(self) -> list[TestCase]:
        """Return the outcome of each limit behind the verdict."""
        return []

    def _repr_html_(self) -> str | None:
        renderer = Result.html_renderer
        return None if renderer is None else renderer(self)


@dataclass(frozen=True, kw_only=True)
class Plan(Result):
    """What `--dry-run` expects a command to spend. A cost is None where the price is unknown."""

    command = "plan"

    planned_calls: int
    planned_cost: float | None
    most_calls: int  # if every sample grows to its maximum
    most_cost: float | None


@dataclass(frozen=True, kw_only=True)
class ErrorResult(Result):
    """An error in the shape of a result, so that CI reports show it too."""

    command = "error"

    @classmethod
    def from_error(cls, error: TareError) -> Self:
        verdict = "inconclusive" if isinstance(error, BatchPending) else "invalid"
        return cls(verdict=verdict, summary=str(error))


def generate_result_id() -> str:
    """Return a unique id that sorts by time."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"
