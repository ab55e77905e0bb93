"""The files that `--junit` and `--markdown` write."""

import os
import re
from pathlib import Path

from msgspec import Struct

from tareweight.core.atomic_write import read_file_head, require_replaceable, write_text_atomically
from tareweight.core.errors import InputError
from tareweight.core.results import Result
from tareweight.render.markdown import render_markdown

_JUNIT_START = re.compile(rb'<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="tare ')
_MARKDOWN_START = re.compile(rb"### \S* tare \w+: \w+\r?\n")


class CiReports(Struct, frozen=True):
    junit: Path | None = None
    markdown: Path | None = None

    def prepare_files(self) -> None:
        """Detect an unusable path before any judge call, and empty an earlier command's reports."""
        if self.junit and self.markdown and self.junit.resolve() == self.markdown.resolve():
            raise InputError(f"--junit and --markdown both name {self.junit}. Give each its own file.")
        markdown = None if self._is_step_summary() else self.markdown
        if self.junit:
            require_replaceable(self.junit, "--junit", _is_junit_report)
        if markdown:
            require_replaceable(markdown, "--markdown", _is_markdown_report)
        for path in filter(None, (self.junit, markdown)):
            write_text_atomically(path, "")

    def write_result(self, result: Result) -> None:
        if self.junit:
            from tareweight.render.junit import render_junit

            write_text_atomically(self.junit, render_junit(result))
        if self.markdown:
            write_file = _append_section if self._is_step_summary() else write_text_atomically
            write_file(self.markdown, render_markdown(result))

    def _is_step_summary(self) -> bool:
        """Return whether `markdown` is GitHub's job summary, to which every command of a step appends."""
        summary_path = os.environ.get("GITHUB_STEP_SUMMARY")
        return bool(
            self.markdown and summary_path and self.markdown.resolve() == Path(summary_path).resolve()
        )


def _is_junit_report(path: Path) -> bool:
    return _JUNIT_START.match(read_file_head(path)) is not None


def _is_markdown_report(path: Path) -> bool:
    """A file to which other text was appended is not ours alone."""
    starts_as_report = _MARKDOWN_START.match(read_file_head(path)) is not None
    return starts_as_report and path.read_bytes().rstrip().endswith(b"</sub>")


def _append_section(path: Path, text: str) -> None:
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n\n{text}" if file.tell() else text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
