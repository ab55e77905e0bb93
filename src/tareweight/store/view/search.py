"""The filters that need an item's body: its text, and columns that the store does not index."""

from collections.abc import Generator
from dataclasses import dataclass, field

from msgspec import json
from sqlalchemy import select

from tareweight.core.items import Answer, Pair
from tareweight.core.slices import NO_VALUE, format_slice_name
from tareweight.store.project import Store
from tareweight.store.schema import items

_ROWS_PER_FETCH = 500


@dataclass(frozen=True)
class BodyFilter:
    text: str = ""  # ignoring case
    system: str = ""
    columns: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.text or self.system or self.columns)

    def matches_item(self, item: Answer | Pair) -> bool:
        systems = (item.system,) if isinstance(item, Answer) else (item.model_a, item.model_b)
        lowercase_text = self.text.lower()
        return (
            (not self.system or self.system in systems)
            and all(format_slice_name(item.get_column(name)) == value for name, value in self.columns.items())
            and any(lowercase_text in part.lower() for part in list_searched_texts(item))
        )


def list_searched_texts(item: Answer | Pair) -> tuple[str, ...]:
    return *item.texts, item.question, item.history, *item.context, *item.references, item.id


def iter_matching_keys(store: Store, body_filter: BodyFilter, *, pairs: bool) -> Generator[int, None, None]:
    """Yield the keys of matching items as the scan finds them. LIKE only narrows the scan."""
    query = select(items.c.key, items.c.body)
    decode_item = (json.Decoder(Pair) if pairs else json.Decoder(Answer)).decode
    with store.database.scan() as connection:
        like = items.c.body.like if connection.dialect.name == "sqlite" else items.c.body.ilike
        values = (value for value in body_filter.columns.values() if value != NO_VALUE and '"' not in value)
        for text in filter(None, (body_filter.text, body_filter.system, *values)):
            query = query.where(like(_build_like_pattern(text), escape="/"))
        query = query.where(items.c.project + "" == store.project, items.c.is_pair == pairs)
        with connection.execute(query.execution_options(yield_per=_ROWS_PER_FETCH)) as rows:
            yield from (key for key, body in rows if body_filter.matches_item(decode_item(body)))


def _build_like_pattern(text: str) -> str:
    """SQLite folds the case of ASCII alone, so any other letter with a case becomes a wildcard."""
    escaped = json.encode(text).decode()[1:-1]
    for character in "/%_":
        escaped = escaped.replace(character, "/" + character)
    pattern = "".join(char if char.isascii() or char.lower() == char.upper() else "_" for char in escaped)
    return f"%{pattern}%"
