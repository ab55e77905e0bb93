"""The judges in the lockfile, and what changed from each to the next."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from msgspec import json

from tareweight.config.models import Config
from tareweight.core.signature import SignatureChange
from tareweight.results.tune import TuneResult
from tareweight.store.lockfile import LockEntry, read_lockfile
from tareweight.store.project import Store


@dataclass(frozen=True)
class LockedJudge:
    entry: LockEntry
    is_latest: bool  # of its criterion and mode
    previous: LockEntry | None
    changes: list[SignatureChange]  # from `previous`
    calibration_id: str | None  # its latest valid calibration, if this store has one


class TextSegment(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def load_locked_judges(store: Store, config: Config) -> list[LockedJudge]:
    """Return this project's judges, the most recently written first."""
    entries = [entry for entry in reversed(read_lockfile(config.directory)) if entry.name == config.name]
    calibrations = [result for result in store.results.load("calibrate") if result.verdict != "invalid"]
    calibration_ids = {result.judge: result.id for result in reversed(calibrations)}
    judges = []
    for index, entry in enumerate(entries):
        previous = next((other for other in entries[index + 1 :] if _has_same_role(entry, other)), None)
        judges.append(
            LockedJudge(
                entry=entry,
                is_latest=not any(_has_same_role(entry, other) for other in entries[:index]),
                previous=previous,
                changes=entry.signature.find_changes(previous.signature) if previous else [],
                calibration_id=calibration_ids.get(str(entry.signature)),
            )
        )
    return judges


def load_latest_tuning(store: Store) -> TuneResult | None:
    return next((json.decode(result.body, type=TuneResult) for result in store.results.load("tune", 1)), None)


def compare_words(before: str, after: str) -> list[TextSegment]:
    old_words, new_words = (re.findall(r"\w+|\s+|.", text) for text in (before, after))
    segments = []
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, old_words, new_words
    ).get_opcodes():
        old_text, new_text = "".join(old_words[old_start:old_end]), "".join(new_words[new_start:new_end])
        if operation == "equal":
            segments.append(TextSegment("same", old_text))
        else:
            segments += [TextSegment("removed", old_text), TextSegment("added", new_text)]
    return [segment for segment in segments if segment.text]


def _has_same_role(entry: LockEntry, other: LockEntry) -> bool:
    return (entry.criterion, entry.signature.mode) == (other.criterion, other.signature.mode)
