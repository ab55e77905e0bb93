"""The `tare` fixture. pytest loads this file on every start, so it imports nothing until it is used."""

from typing import TYPE_CHECKING, Any, TypeVar

import pytest

import tareweight

if TYPE_CHECKING:
    from tareweight.core.results import Result
    from tareweight.results.run import RunResult

ResultT = TypeVar("ResultT", bound="Result")


class TareFixture:
    def gate(self, data: Any, **options: Any) -> "RunResult":
        """`tareweight.run`, failing the test unless the gate passes."""
        __tracebackhide__ = True
        try:
            result: RunResult = tareweight.run(data, **options)
        except tareweight.TareError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        return self.require(result)

    def require(self, result: ResultT) -> ResultT:
        """Fail the test, with the whole report, unless this result of any command is a pass."""
        __tracebackhide__ = True
        if result.verdict in ("ungated", "planned"):
            pytest.fail("Nothing was gated, so this test could never fail. Set a `gate`.", pytrace=False)
        if result.exit_code:
            from tareweight.render.terminal import render_plain_text

            pytest.fail(render_plain_text(result), pytrace=False)
        return result


@pytest.fixture
def tare() -> TareFixture:
    """Gate outputs, as in `tare.gate("outputs.jsonl", gate={"min_success_rate": 0.9})`."""
    return TareFixture()
