"""Every command and snippet of the guides runs, and prints what the page says."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from typer.testing import CliRunner

from tareweight.cli.main import app
from tareweight.pytest_plugin import TareFixture
from tests.support.cli import TARE
from tests.support.server import JudgeServer

ROOT = Path(__file__).parents[1]
GUIDES = [ROOT / "docs" / "walkthrough.md", *sorted(ROOT.glob("docs/guides/*.md"))]


def judge_refund_prompt(prompt):
    """Stand in for a hosted model, on the guide's own prompt or on the default one."""
    own_prompt = re.search(r"Question: (.*)\nAnswer: (.*)\nDoes the answer", prompt, re.DOTALL)
    question, answer = (
        own_prompt or re.search(r"<question.*?>(.*)<answer.*?>(.*)", prompt, re.DOTALL)
    ).groups()
    order, window = re.search(r"\d{4}", question)[0], re.search(r"Refunds within (\d+ days)", prompt)[1]
    passed = order in answer and window in answer
    return (
        f"Checked. [RESULT] {5 if passed else 1}"
        if own_prompt
        else f"Checked.\n{'PASS' if passed else 'FAIL'}"
    )


def run_server_command(arguments):
    command = [*TARE, *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            line = process.stdout.readline()
            with build_opener(ProxyHandler({})).open(
                re.search(r"http://\S+", line)[0], timeout=60
            ) as response:
                assert response.status == 200
        finally:
            process.terminate()
    return line


def check_command(command, expected_line):
    arguments = shlex.split(command)
    if "http://" in expected_line:
        output = run_server_command(arguments)
    else:
        outcome = CliRunner().invoke(app, arguments)
        output = outcome.stdout or outcome.stderr
    pattern = ".*".join(map(re.escape, expected_line.split("…")))
    assert re.fullmatch(pattern, output.splitlines()[0]), f"tare {command}\n{output}"


def write_yaml_block(body):
    """A block that starts with a comment names its file. Any other is appended to tare.yaml."""
    path = Path(match[1] if (match := re.match(r"# (\S+)\n", body)) else "tare.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(body)
    for command in re.findall(r"- run: tare (.*)", body):
        check_command(command.replace("$GITHUB_STEP_SUMMARY", "step_summary"), "The gate passes…")


def run_python_block(body):
    namespace = {}
    exec(body, namespace)
    if test_release := namespace.get("test_release"):
        test_release(TareFixture())


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_prints_what_it_says(guide, monkeypatch):
    text = guide.read_text("utf-8")
    shutil.copytree(ROOT / re.search(r"examples/\w+", text)[0], ".", dirs_exist_ok=True)
    command_count = 0
    with JudgeServer(judge_refund_prompt) as server:
        for name, value in server.build_environment().items():
            monkeypatch.setenv(name, value)
        for language, body in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            if language != "console":
                {"yaml": write_yaml_block, "python": run_python_block}[language](body)
            for command, expected_line in re.findall(r"^\$ tare (.*)\n(.*)", body, re.MULTILINE):
                check_command(command, expected_line)
                command_count += 1
    assert command_count == text.count("$ tare") > 0
    if guide.stem == "walkthrough":
        Path("tare.yaml").write_text(Path("tare.yaml").read_text().replace("gives", "states"))
        check_command("run outputs.csv --baseline baseline.json", "This run is invalid: the rubric changed…")
