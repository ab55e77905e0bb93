"""Making stored labels and outputs follow their items when content keys come to cover other fields."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import json
from msgspec.structs import replace

from tareweight.core.items import Answer, Item, compute_content_key
from tareweight.core.transcripts import format_turns
from tareweight.store.records import Keying, RowMove

if TYPE_CHECKING:
    from tareweight.store.project import Store

_ITEMS_PER_BATCH = 20_000
_CONTEXT_COLUMNS = ("context", "contexts", "retrieved_contexts", "retrieval_context", "passages")


def migrate_keys(
    store: "Store | None", items: Iterable[Item], input_fields: Sequence[str], evidence_fields: Sequence[str]
) -> None:
    """Move what is stored under an earlier key of any of `items` to its key today.

    `items` is read only if the store has also held keys that covered other fields.
    """
    if store is None:
        return
    keying = Keying(tuple(input_fields), tuple(evidence_fields))
    stored_keyings = store.keys.load_keyings()
    if keying not in stored_keyings:
        store.keys.register_keying(keying)
    earlier_keyings = [earlier for earlier in stored_keyings if earlier != keying]
    if not earlier_keyings:
        return
    moves_by_old_key: dict[int, list[RowMove]] = defaultdict(list)
    unattributable_keys = set()
    for stored, item in _match_stored_items(store, iter(items), earlier_keyings):
        moves_by_old_key[stored.key].append(
            RowMove(stored.key, item.key, item.id, item.get_column("system") or "")
        )
        if _has_other_content(stored, item, input_fields):
            unattributable_keys.add(stored.key)
    new_keys, row_moves = {}, []
    for old_key, moves in moves_by_old_key.items():
        # If one old key maps to several new ones, its labels cannot be attributed to any of them.
        if old_key in unattributable_keys or len({move.new_key for move in moves}) > 1:
            row_moves += [move for move in moves if move.new_key != old_key]
        elif moves[0].new_key != old_key:
            new_keys[old_key] = moves[0].new_key
    if new_keys or row_moves:
        store.keys.move_keys(new_keys, row_moves)


def _match_stored_items(
    store: "Store", items: Iterator[Item], keyings: Sequence[Keying]
) -> Iterator[tuple[Item, Item]]:
    """Yield each stored item with an item of `items` that had its key under one of `keyings`."""
    has_flat_transcripts = any("messages" not in keying.evidence_fields for keying in keyings)
    while batch := list(islice(items, _ITEMS_PER_BATCH)):
        candidates = [(key, item) for item in batch for key in _list_earlier_keys(item, keyings)]
        stored_items = store.items.find([key for key, _ in candidates])
        yield from ((stored_items[key], item) for key, item in candidates if key in stored_items)
        if has_flat_transcripts:
            yield from _match_trajectories(store, batch)


def _list_earlier_keys(item: Item, keyings: Sequence[Keying]) -> set[int]:
    keys = set()
    for keying in keyings:
        changes: dict[str, Any] = {}
        if item.context and "context" not in keying.evidence_fields:
            context = item.context[0] if len(item.context) == 1 else list(item.context)
            changes |= {"context": (), "extra": {"context": context, **(item.extra or {})}}
        if item.references and "reference" not in (*keying.evidence_fields, *keying.input_fields):
            changes |= {"reference": None, "other_references": ()}
        keys.add(compute_content_key(replace(item, **changes), keying.input_fields))
    return keys


def _match_trajectories(store: "Store", items: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
    """Format 1 flattened a transcript with tool calls, so its key cannot be computed from today's item."""
    trajectories = {
        (item.id, item.answer): item for item in items if isinstance(item, Answer) and item.trajectory
    }
    stored_keys = set(store.items.find_keys([item.key for item in trajectories.values()]))
    if ids := {item.id for item in trajectories.values() if item.key not in stored_keys}:
        for stored in store.keys.iter_answers(ids):
            item = trajectories.get((stored.id, stored.answer))
            if item and not stored.messages and stored.question in format_turns(item.messages):
                yield stored, item


def _has_other_content(stored: Item, item: Item, input_fields: Sequence[str]) -> bool:
    """Return whether a rater who saw `stored` saw another reference, context or column than `item` has."""
    if stored.reference is not None and not _contains_texts(stored.get_column("reference"), item.references):
        return True
    stored_context = list(filter(None, map(stored.get_column, _CONTEXT_COLUMNS)))
    if stored_context and not _contains_texts(stored_context, item.context):
        return True
    names = set(input_fields) - {"context", "reference"}
    return any(stored.get_column(name) not in (None, item.get_column(name)) for name in names)


def _contains_texts(stored_value: Any, texts: Sequence[str]) -> bool:
    """Format 1 kept a list as a JSON value or as JSON text, so only letters and digits are compared."""
    stored_text = _extract_alphanumerics(stored_value)
    return all(_extract_alphanumerics(text) in stored_text for text in texts)


def _extract_alphanumerics(value: Any) -> str:
    return "".join(filter(str.isalnum, json.encode(value).decode()))
