"""Sentences about the results of several criteria."""

from collections.abc import Mapping, Sequence
from typing import Final

from tareweight.core.formatting import format_list
from tareweight.core.results import Result

_VERDICT_PHRASES: Final = {"a": "a wins", "b": "b wins"}


def describe_criteria(results: Mapping[str, Result], worst_verdict: str) -> str:
    """Return the summary of the first criterion with the worst verdict, and the others' verdicts."""
    worst_name = next(name for name, result in results.items() if result.verdict == worst_verdict)
    if len(results) > 1 and all(result.verdict == "pass" for result in results.values()):
        quantifier = "Both" if len(results) == 2 else f"All {len(results)}"
        return f"{quantifier} criteria pass: {format_list(list(results))}."
    others = [
        f"{name}: {_VERDICT_PHRASES.get(result.verdict, result.verdict)}"
        for name, result in results.items()
        if name != worst_name
    ]
    return f"{worst_name}: {results[worst_name].summary}" + (f" ({'; '.join(others)})" if others else "")


def merge_notes(notes_by_criterion: Mapping[str, Sequence[str]]) -> list[str]:
    """List each note once, after the names of its criteria unless it applies to all."""
    names_by_note: dict[str, list[str]] = {}
    for name, notes in notes_by_criterion.items():
        for note in dict.fromkeys(notes):
            names_by_note.setdefault(note, []).append(name)
    return [
        note if len(names) == len(notes_by_criterion) else f"{', '.join(names)}: {note}"
        for note, names in names_by_note.items()
    ]
