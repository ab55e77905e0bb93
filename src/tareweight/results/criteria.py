"""The result of a command that ran once for each criterion."""

from dataclasses import dataclass, replace
from typing import Any

from tareweight.core.results import Result, TestCase


@dataclass(frozen=True, kw_only=True)
class CriteriaResult(Result):
    """`verdict` is the worst of the criteria's, and the counts are their sums."""

    criteria: dict[str, Any]  # the command's own result, by criterion

    @property
    def command(self) -> str:  # type: ignore[override]
        return str(next(iter(self.criteria.values())).command)

    def list_test_cases(self) -> list[TestCase]:
        return [
            replace(case, name=f"{name}: {case.name}")
            for name, result in self.criteria.items()
            for case in (_build_verdict_case(result), *result.list_test_cases())
        ]


def _build_verdict_case(result: Result) -> TestCase:
    return TestCase("verdict", "fail" if result.exit_code else "pass", result.summary)
