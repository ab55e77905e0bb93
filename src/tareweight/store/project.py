"""The entry point of the store: one project's repositories."""

import stat
from contextlib import suppress
from pathlib import Path
from typing import Self

from tareweight.config.models import Config
from tareweight.core.errors import StoreError
from tareweight.store.comparisons import ComparisonRepository
from tareweight.store.database import Database
from tareweight.store.items import ItemRepository
from tareweight.store.judgements import JudgementRepository
from tareweight.store.key_migration import KeyMigrator
from tareweight.store.labels import LabelRepository
from tareweight.store.response_cache import SqlResponseCache
from tareweight.store.results import ResultRepository
from tareweight.store.runs import RunRepository
from tareweight.store.trends import TrendReader

DEFAULT_FILE = Path(".tare", "tare.db")


class Store:
    """A database, scoped to `project`, which is the config's `name`."""

    def __init__(self, database: Database, project: str) -> None:
        self.database = database
        self.project = project
        self.items = ItemRepository(database, project)
        self.labels = LabelRepository(database, project)
        self.runs = RunRepository(database, project)
        self.judgements = JudgementRepository(database, project)
        self.comparisons = ComparisonRepository(database, project)
        self.results = ResultRepository(database, project)
        self.trends = TrendReader(database, project)
        self.keys = KeyMigrator(database, project)
        self.responses = SqlResponseCache(database)

    @classmethod
    def open(cls, config: Config, *, create: bool = True) -> Self | None:
        """Return None if the store is disabled, or if its file is missing and `create` is false."""
        location = resolve_store_location(config)
        if location is None:
            return None
        if isinstance(location, Path) and not location.exists():
            if not create:
                return None
            _create_store_file(location)
        if isinstance(location, Path):
            _restrict_permissions(location)
        return cls(Database(location), config.name)

    def close(self) -> None:
        self.database.close()


def resolve_store_location(config: Config) -> Path | str | None:
    """Return the SQLite path or the PostgreSQL URL that `store` names."""
    if isinstance(config.store, bool):
        return config.directory / DEFAULT_FILE if config.store else None
    if "://" in config.store and not config.store.startswith("sqlite:///"):
        return config.store
    path = config.directory / Path(config.store.removeprefix("sqlite:///")).expanduser()
    is_directory = path.is_dir() or not (path.suffix or path.exists())
    return path / DEFAULT_FILE.name if is_directory else path


def _create_store_file(path: Path) -> None:
    """The store holds users' text, so it is hidden from version control and from other accounts."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.parent.name == DEFAULT_FILE.parent.name:
            (path.parent / ".gitignore").write_text("*\n")
        path.touch(mode=0o600)  # SQLite gives its write-ahead log the same mode
    except OSError as error:
        raise StoreError(f"Cannot create the store {path}: {error.strerror}.") from error


def _restrict_permissions(path: Path) -> None:
    """Remove other accounts' access to an existing store. A group that may write it shares it on purpose."""
    for suffix in ("", "-wal", "-shm"):
        file = Path(f"{path.resolve()}{suffix}")
        with suppress(OSError):  # it may be absent, another account's, or on a read-only file system
            mode = stat.S_IMODE(file.stat().st_mode)
            private_mode = mode & (0o770 if mode & stat.S_IWGRP else 0o700)
            if private_mode != mode:
                file.chmod(private_mode)
