"""Public data that is kept beside the checkout, not in it."""

import gzip
import json
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def require_dependency(is_available, description):
    """Skip a test whose dependency is absent, except in CI, which provides every one."""
    if not is_available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {description}")


def get_shared_path(name):
    require_dependency((SHARED / name).exists(), f"../shared/{name}")
    return SHARED / name


def read_shared_rows(name):
    with gzip.open(get_shared_path(f"data/{name}.jsonl.gz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
