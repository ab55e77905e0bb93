"""The base class of check specifications, and the outcomes that a check returns."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Self

from msgspec import Struct

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.items import Answer


class Unscored(Struct, frozen=True):
    """The outcome of a check that could not be evaluated. It is neither a pass nor a failure."""

    reason: str


CheckOutcome = str | Unscored | None  # None is a pass; a string is a failure's reason
CheckFunction = Callable[[str, Answer], CheckOutcome]  # called with the answer text and its row


class RowCheck(NamedTuple):
    """A check that reads no text, so it also applies to a row without an answer."""

    check_row: Callable[[Answer], CheckOutcome]


class BatchCheck:
    """A check that receives all texts of a batch before it is called for each answer."""

    def prepare_batch(self, texts: Iterable[str]) -> None:
        raise NotImplementedError


class CheckSpec(Struct, frozen=True):
    """A check's options, as picklable data that can be sent to a worker.

    Field names are config keys. A scalar in the config, as in `max_words: 120`, sets the first field.
    Fields with a leading underscore are not config keys: `resolve_options` sets them.
    """

    @property
    def is_portable(self) -> bool:
        """Whether the check can run on a worker. Otherwise it runs in the calling process."""
        return True

    @property
    def text_column(self) -> str | None:
        """The column whose text is checked. None is the answer without its thinking."""
        return None

    def resolve_options(self, config: Config) -> Self:
        """Return a copy that embeds what a remote worker cannot access, such as file contents."""
        return self

    def build_check(self) -> CheckFunction | RowCheck:
        """Compile the options into a check function. Raise `InputError` if they are invalid."""
        raise NotImplementedError


class TextCheckSpec(CheckSpec, frozen=True, kw_only=True):
    """A check that can read any column. `column: answer` includes the answer's thinking."""

    column: str | None = None

    @property
    def text_column(self) -> str | None:
        # A check for leaked thinking tags would otherwise always pass.
        if self.column is None and re.search(r"(?i)[</]\??think", repr(self)):
            return "answer"
        return self.column


def read_utf8_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not valid UTF-8. Save it as UTF-8.") from error


def truncate_text(text: str, max_length: int = 80) -> str:
    """Collapse whitespace and truncate `text` to `max_length` characters, for use in a reason."""
    scan_length = 4 * max_length
    line = " ".join(text[:scan_length].split())
    if len(line) <= max_length and len(text) <= scan_length:
        return line
    return f"{line[: max_length - 1]}…"
