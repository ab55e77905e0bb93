import json
from pathlib import Path

import tareweight as tw


def export_rows(**options):
    """Export to out.jsonl, and return its rows."""
    tw.export("out.jsonl", **options)
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]
