"""Tags: the checks, triggers, slices and judges of an output, in a form that SQL can filter on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from tareweight.core.hashing import compute_hash64
from tareweight.store.schema import tags
from tareweight.store.statements import insert_rows, replace_nul_characters, select_by_keys

TagKind = Literal["check", "trigger", "slice", "judge"]
OUTCOME_VALUES = {True: "true", False: "false", None: None}


class Tag(NamedTuple):
    kind: TagKind
    name: str  # of the check, the trigger, the slice's column, or the judge's criterion
    value: str | None

    @property
    def outcome(self) -> bool | None:
        """Whether a check passed or a trigger fired; None if it was unscored."""
        return None if self.value is None else self.value == "true"


def save_tag_sets(connection: Connection, tag_sets: Sequence[Sequence[Tag]]) -> list[int]:
    """Store each combination of tags, and return their ids."""
    set_ids = [compute_hash64(tag_set) for tag_set in tag_sets]
    rows = [
        (set_id, position, kind, replace_nul_characters(name), value and replace_nul_characters(value))
        for set_id, tag_set in sorted(dict(zip(set_ids, tag_sets, strict=True)).items())
        for position, (kind, name, value) in enumerate(tag_set)
    ]
    insert_rows(connection, tags, rows)
    return set_ids


def load_tags(connection: Connection, set_ids: Iterable[int]) -> dict[int, list[Tag]]:
    """Return the tags of each set, in the order in which they were saved."""
    query = select(tags.c.tag_set, tags.c.kind, tags.c.name, tags.c.value).order_by(*tags.primary_key)
    tags_by_set: dict[int, list[Tag]] = defaultdict(list)
    for set_id, *fields in select_by_keys(connection, query, tags.c.tag_set, set_ids):
        tags_by_set[set_id].append(Tag(*fields))
    return tags_by_set


def save_judge_set(connection: Connection, judges: Mapping[str, str]) -> int | None:
    """Store the judge of each criterion as a tag set. Return None if there is no judge."""
    if not judges:
        return None
    return save_tag_sets(connection, [[Tag("judge", *entry) for entry in sorted(judges.items())]])[0]


def load_judge_set(connection: Connection, set_id: int | None) -> dict[str, str]:
    """Return the judge of each criterion."""
    if set_id is None:
        return {}
    return {tag.name: tag.value or "" for tag in load_tags(connection, [set_id])[set_id]}


def match_tag(
    column: ColumnElement[Any], kind: TagKind, name: str | None = None, value: str | None = None
) -> ColumnElement[bool]:
    """Return the condition that the tag set in `column` has such a tag. None matches any name or value."""
    query = select(tags.c.tag_set).where(tags.c.kind == kind)
    if name is not None:
        query = query.where(tags.c.name == replace_nul_characters(name))
    if value is not None:
        query = query.where(tags.c.value == replace_nul_characters(value))
    return column.in_(query)
