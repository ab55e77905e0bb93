"""No option destroys a file or is ignored, and no crash looks like a verdict."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tareweight.cli.main import app
from tareweight.core.atomic_write import write_atomically, write_text_atomically
from tareweight.core.errors import InputError
from tests.support.cli import TARE, write_rows
from tests.support.synthetic_data import make_answer_rows


def invoke_tare(command):
    return CliRunner().invoke(app, command.split())


@pytest.fixture(autouse=True)
def data_file(isolated_directory, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return Path(write_rows("data.jsonl", make_answer_rows(5)))


@pytest.mark.parametrize(
    "command",
    [
        "run --markdown data.jsonl",
        "run data.jsonl --markdown data.jsonl --dry-run",
        "run data.jsonl --junit data.jsonl",
        "audit data.jsonl --junit report.xml --markdown ./data.jsonl",
        "init --force --config data.jsonl",
    ],
)
def test_an_output_option_refuses_to_replace_an_input(command, data_file):
    content = data_file.read_bytes()
    outcome = invoke_tare(command)
    assert (outcome.exit_code, data_file.read_bytes()) == (2, content)
    assert "would replace" in outcome.stderr


@pytest.mark.parametrize(
    ("option", "name", "content"),
    [
        ("--markdown", "README.md", "### Notes\n"),
        ("--junit", "pytest.xml", '<?xml version="1.0"?><testsuites><testsuite name="pytest"/></testsuites>'),
    ],
)
def test_a_report_replaces_only_an_earlier_report(option, name, content):
    Path(name).write_text(content)
    assert (invoke_tare(f"run data.jsonl {option} {name}").exit_code, Path(name).read_text()) == (2, content)
    Path(name).unlink()
    assert invoke_tare(f"run missing.jsonl {option} {name}").exit_code == 2
    assert [invoke_tare(f"run data.jsonl {option} {name}").exit_code for _ in range(2)] == [0, 0]
    assert "missing.jsonl" not in Path(name).read_text("utf-8")


def test_the_step_summary_keeps_what_the_step_wrote_before(monkeypatch):
    summary = Path("step_summary")
    summary.write_text("Built 3 images.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary.resolve()))
    assert [invoke_tare("run data.jsonl --markdown step_summary").exit_code for _ in range(2)] == [0, 0]
    text = summary.read_text("utf-8")
    assert (text.startswith("Built 3 images.\n\n###"), text.count("tare run: ungated")) == (True, 2)


@pytest.mark.parametrize("options", ["--judge openai/a --judge openai/b", "-c a.yaml --config=b.yaml"])
def test_a_repeated_option_is_a_usage_error(options):
    outcome = invoke_tare(f"audit data.jsonl {options}")
    assert (outcome.exit_code, "was given 2 times" in outcome.stderr) == (2, True)


@pytest.mark.parametrize("error", [KeyError("bug"), SystemExit(0), SystemExit(1), MemoryError(), EOFError()])
def test_a_crash_exits_3_and_reaches_the_reports(error, monkeypatch):
    def raise_error(*arguments, **options):
        raise error

    monkeypatch.setattr("tareweight.api.run.run_evaluation", raise_error)
    outcome = invoke_tare("run data.jsonl --json --junit report.xml")
    assert (outcome.exit_code, json.loads(outcome.stdout)["verdict"]) == (3, "invalid")
    assert "<error" in Path("report.xml").read_text("utf-8")


def test_a_crash_while_printing_exits_3(monkeypatch):
    monkeypatch.setattr("tareweight.render.terminal.build_blocks", lambda result: 1 / 0)
    assert invoke_tare("run data.jsonl").exit_code == 3


def test_a_closed_pipe_is_not_a_verdict():
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = subprocess.run([*TARE, "run", "data.jsonl", "--json"], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (process.returncode, process.stderr) == (141, b"")


def test_a_failed_write_leaves_the_old_file_and_no_temporary_one(data_file):
    content = data_file.read_bytes()
    with pytest.raises(InputError, match="No space"), write_atomically(data_file) as temporary_path:
        temporary_path.write_text("partial")
        raise OSError(28, "No space left on device")
    assert (data_file.read_bytes(), os.listdir()) == (content, ["data.jsonl"])  # noqa: PTH208


def test_a_replaced_file_keeps_its_mode_and_its_links(data_file):
    data_file.chmod(0o600)
    Path("link").symlink_to(data_file)
    write_text_atomically(Path("link"), "new")
    assert (data_file.read_text(), data_file.stat().st_mode & 0o777) == ("new", 0o600)
