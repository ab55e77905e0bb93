"""What a command prints, and how it exits."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Final, NoReturn

from typer import Exit

from tareweight.cli.ci_reports import CiReports
from tareweight.core.errors import TareError
from tareweight.core.results import ErrorResult, Result
from tareweight.render.escaping import escape_control_characters

CRASH_EXIT_CODE: Final = 3  # never 0 or 1, which are verdicts
INTERRUPTED_EXIT_CODE: Final = 130
_VERDICTS_BY_EXIT_CODE: Final = {2: "error", 3: "invalid", 4: "inconclusive"}


@contextmanager
def handle_cli_errors(as_json: bool = False) -> Iterator[None]:
    """Convert an exception into one message and an exit code. Only a bug also prints its traceback."""
    try:
        # What users' own functions print must not end up in the JSON.
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            yield
    except TareError as error:
        _exit_with_error(str(error), error.exit_code, as_json)
    except KeyboardInterrupt:
        message = "Stopped. Replies so far are stored, so the same command resumes."
        _exit_with_error(message, INTERRUPTED_EXIT_CODE, as_json)
    except Exit:
        raise
    except BaseException as error:
        exit_after_crash(error, as_json)


def exit_after_crash(error: BaseException, as_json: bool) -> NoReturn:
    print(escape_control_characters("".join(traceback.format_exception(error))), file=sys.stderr)
    _exit_with_error(_describe_error(error), CRASH_EXIT_CODE, as_json)


def present_result(
    compute_result: Callable[[], Result], as_json: bool, reports: CiReports | None = None
) -> Result:
    """Call `compute_result`, print its result, and write that result or its error to `reports`."""
    reports = reports or CiReports()
    with handle_cli_errors(as_json):
        reports.prepare_files()
        try:
            result = compute_result()
        except (Exception, SystemExit) as error:
            reported = error if isinstance(error, TareError) else TareError(_describe_error(error))
            reports.write_result(ErrorResult.from_error(reported))
            raise
        reports.write_result(result)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        from tareweight.render.terminal import open_console, print_result

        print_result(result, open_console())
    return result


def print_summary(summary: str, as_json: bool, **fields: object) -> None:
    """Print the outcome of a command that has no `Result`."""
    print(json.dumps({"summary": summary, **fields}) if as_json else escape_control_characters(summary))


def _describe_error(error: BaseException) -> str:
    return f"tareweight stopped on an unexpected {type(error).__name__}, so there is no verdict: {error}"


def _exit_with_error(message: str, exit_code: int, as_json: bool) -> NoReturn:
    prefix = "Error: " if exit_code in (2, 3) else ""
    print(prefix + escape_control_characters(message), file=sys.stderr)
    if as_json:
        print(json.dumps({"verdict": _VERDICTS_BY_EXIT_CODE.get(exit_code, "interrupted"), "error": message}))
    raise Exit(exit_code)
