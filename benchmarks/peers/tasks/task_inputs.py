"""The settings and rows that the harness wrote to the working directory."""

import json
from pathlib import Path
from types import SimpleNamespace

settings = SimpleNamespace(**json.loads(Path("settings.json").read_text()))
with Path("rows.jsonl").open() as file:
    rows = [json.loads(line) for line in file]
