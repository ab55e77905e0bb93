import os
import re
import subprocess
import sysconfig
from pathlib import Path

from tareweight.inputs.aliases import FIELDS, resolve_field_name

PAGE_TEXT = (Path(__file__).parents[2] / "docs/data.md").read_text(encoding="utf-8")


def test_documented_aliases_are_recognized():
    table = re.findall(
        r"(?m)^\| (`.*?) \|.*\|(.*)\|$", PAGE_TEXT.partition("## Columns")[2].partition("## ")[0]
    )
    rows = [[re.findall(r"`([a-z]\w*)`", cell) for cell in row] for row in table]
    assert {field for fields, _ in rows for field in fields} == set(FIELDS)
    for fields, aliases in rows:
        suffix = "_a" * ("answer_a" in fields)
        assert {resolve_field_name(name + suffix) for name in aliases} <= set(fields)


def test_shell_examples_run():
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", PAGE_TEXT))
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    stdout = subprocess.check_output(["sh", "-ec", script], env=os.environ | {"PATH": path}, text=True)
    assert stdout.count("2 items") == 2 and Path("tare.yaml").exists()
