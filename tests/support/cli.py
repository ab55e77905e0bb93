"""The `tare` command in a process of its own, as users run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

TARE = [sys.executable, "-m", "tareweight"]


def run_tare(*arguments, env=None, **options):
    process = subprocess.run(
        [*TARE, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        timeout=240,
        **{"encoding": "utf-8", **options},
    )
    assert "Traceback" not in process.stderr, process.stderr
    return process


def run_tare_json(*arguments, **options):
    return json.loads(run_tare(*arguments, "--json", **options).stdout)


def write_rows(name, rows):
    Path(name).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return name


def write_config(**settings):
    Path("tare.yaml").write_text(yaml.safe_dump(settings, allow_unicode=True), "utf-8")
