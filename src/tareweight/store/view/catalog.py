"""What a store holds: results by id, and the values that a filter can take."""

from collections.abc import Collection
from datetime import date

from sqlalchemy import select

from tareweight.core.weeks import get_week_start, to_week_number, truncate_to_week
from tareweight.store.project import Store
from tareweight.store.review_candidates import find_latest_timestamp, has_rows
from tareweight.store.schema import items, outputs, results, runs, systems, tags
from tareweight.store.tags import Tag
from tareweight.store.view.filters import Scope

MAX_LISTED_WEEKS = 60


def load_result_bodies(store: Store, result_ids: Collection[str]) -> dict[str, str]:
    query = select(results.c.id, results.c.body).where(
        results.c.project == store.project, results.c.id.in_(result_ids)
    )
    with store.database.transaction() as connection:
        return {row.id: row.body for row in connection.execute(query)}


def find_default_scope(store: Store) -> Scope:
    if has_rows(store, outputs):
        return "outputs"
    if has_rows(store, items, items.c.is_pair):
        return "pairs"
    return "answers" if has_rows(store, items) else "outputs"


def list_weeks(store: Store) -> list[date]:
    """Return the Monday of each of the latest weeks that have rows, newest first."""
    weeks: list[date] = []
    week_start = None
    while (
        len(weeks) < MAX_LISTED_WEEKS and (timestamp := find_latest_timestamp(store, week_start)) is not None
    ):
        weeks.append(get_week_start(to_week_number(int(timestamp))))
        week_start = truncate_to_week(timestamp)
    return weeks


def list_systems(store: Store) -> list[str]:
    query = select(systems.c.name).where(systems.c.project == store.project, systems.c.name != "")
    with store.database.transaction() as connection:
        return sorted(connection.scalars(query))


def list_tags(store: Store) -> list[Tag]:
    """Return every value of each check, trigger and slice that a run of this project has.

    All rows of a run have the same names, so its first row tells which of the store's tags are the project's.
    """
    project_runs = select(runs.c.number).where(runs.c.project == store.project)
    first_tag_sets = select(outputs.c.tag_set).where(outputs.c.run.in_(project_runs), outputs.c.position == 0)
    names = select(tags.c.name).where(tags.c.tag_set.in_(first_tag_sets)).correlate(None)
    query = select(tags.c.kind, tags.c.name, tags.c.value).where(tags.c.name.in_(names)).distinct()
    with store.database.transaction() as connection:
        return sorted(map(Tag._make, connection.execute(query)), key=lambda tag: (tag.name, tag.value or ""))
