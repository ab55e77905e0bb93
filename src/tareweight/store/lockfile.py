"""`tare.lock`: each judge's audit and calibration, in a readable file that users commit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, Literal

import msgspec
import yaml
from msgspec import Struct

from tareweight.core.atomic_write import write_text_atomically
from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.errors import InputError, StoreError
from tareweight.core.results import Estimate
from tareweight.core.signature import JudgeSignature
from tareweight.store.lockfile_upgrade import upgrade_format_1
from tareweight.store.state_directory import create_state_directory

LOCKFILE_NAME: Final = "tare.lock"
FORMAT: Final = 2
MUTEX_TIMEOUT_SECONDS: Final = 60
_HEADER: Final = "# Written by `tare audit` and `tare calibrate`. Commit it: the gate reads it.\n"
_END_MARKER: Final = "...\n"  # YAML's end of a document, which reveals a truncated file

# `advice` never decides; `waived` was turned off by the config; `skipped` had nothing to measure.
FigureStatus = Literal["pass", "fail", "inconclusive", "skipped", "waived", "advice"]


class LockedFigure(Struct, frozen=True, omit_defaults=True):
    """A finding of an audit or a metric of a calibration, with the limit that it was held to."""

    status: FigureStatus
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    limit: float | None = None

    @property
    def estimate(self) -> Estimate | None:
        if self.value is None or self.low is None or self.high is None:
            return None
        return Estimate(self.value, self.low, self.high, self.n)


Confusion = dict[str, dict[str, int]]  # confusion[human][judge]


class LockRecord(Struct, frozen=True, omit_defaults=True):
    """The outcome of an audit or a calibration."""

    verdict: Literal["pass", "fail", "inconclusive"]
    date: str
    figures: dict[str, LockedFigure]
    items: int = 0  # of an audit: all that it could sample from
    labels: int = 0  # of a calibration: all that were judged, even if `figures` rest on fewer
    confusion: Confusion | None = None  # of a calibration; the file has it under `figures`

    def __post_init__(self) -> None:
        if self.confusion and any(row.keys() != self.confusion.keys() for row in self.confusion.values()):
            raise ValueError("the confusion matrix is incomplete")


class LockEntry(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One judge of one criterion, under one config's `name`."""

    name: str
    criterion: str = DEFAULT_CRITERION
    signature: JudgeSignature
    audit: LockRecord | None = None
    calibration: LockRecord | None = None


class _Lockfile(Struct):
    format: Literal[2]
    judges: list[LockEntry]


def read_lockfile(directory: Path) -> list[LockEntry]:
    """Return every entry, the most recently written last. A missing lockfile has none."""
    path = directory / LOCKFILE_NAME
    if not path.exists():
        return []
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        file_format = msgspec.convert(content, dict[str, Any]).get("format")
        if isinstance(file_format, int) and file_format > FORMAT:
            raise InputError(f"{path} has format {file_format}, from a newer tareweight. Upgrade to read it.")
        if file_format == 1:
            content = upgrade_format_1(content)
        elif not text.rstrip().endswith(_END_MARKER.strip()):
            raise ValueError("its last line is not `...`, so it may be truncated")
        for record in _list_calibrations(content):
            record["confusion"] = record["figures"].pop("confusion")
        return msgspec.convert(content, _Lockfile, strict=False).judges
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        yaml.YAMLError,
        msgspec.ValidationError,
    ) as error:
        raise InputError(
            f"{path} cannot be read ({' '.join(str(error).split())}). "
            "Restore it from version control, or delete it and run `tare audit` and `tare calibrate`."
        ) from error


def update_lock_entry(
    directory: Path, new_entry: LockEntry, update: Callable[[LockEntry], LockEntry]
) -> None:
    """Apply `update` to the judge's entry, or to `new_entry` if it has none, excluding other processes."""
    from filelock import FileLock

    try:
        with FileLock(create_state_directory(directory) / "lockfile.mutex", timeout=MUTEX_TIMEOUT_SECONDS):
            entries = read_lockfile(directory)
            entry = next(
                (entry for entry in reversed(entries) if _is_same_judge(new_entry, entry)), new_entry
            )
            updated_entry = msgspec.structs.replace(update(entry), signature=new_entry.signature)
            lockfile = _Lockfile(2, [*(other for other in entries if other is not entry), updated_entry])
            content = msgspec.to_builtins(lockfile)
            for record in _list_calibrations(content):
                record["figures"]["confusion"] = record.pop("confusion")
            text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=False)
            write_text_atomically(directory / LOCKFILE_NAME, _HEADER + text + _END_MARKER)
    except OSError as error:
        raise StoreError(f"Cannot write {directory / LOCKFILE_NAME}: {error.strerror or error}.") from error


def _list_calibrations(content: dict[str, Any]) -> list[dict[str, Any]]:
    return [entry["calibration"] for entry in content["judges"] if entry.get("calibration")]


def _is_same_judge(current: LockEntry, earlier: LockEntry) -> bool:
    has_same_scope = (current.name, current.criterion) == (earlier.name, earlier.criterion)
    return has_same_scope and not current.signature.find_changes(earlier.signature)
