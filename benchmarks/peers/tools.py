"""The tools that are compared: their installation, network isolation, command line and output parsing."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

TASKS_DIRECTORY = Path(__file__).parent / "tasks"
OPENAI_REQUIREMENT = "openai==3.77.0"
REASON = "It is about the order that was asked about, and states the refund window."


@dataclass(frozen=True)
class Tool:
    task: str  # the command line; {tasks} is TASKS_DIRECTORY
    format_reply: Callable[[bool], str]  # formats a verdict as the tool's prompt requires
    command: str | None = None
    packages: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)  # {server} is the loopback server
    count_passes: Callable[[str], int] = lambda output: int(output.split()[-1])
    extra_call_count: int = 0


def _count_tare_passes(output: str) -> int:
    result = json.loads(output)
    return round(result["success_rate"]["value"] * result["items"])


def _make_tare_tool(config: str) -> Tool:
    return Tool(
        f"tare run rows.jsonl --json --config {config}",
        lambda passed: f"{REASON}\n{'PASS' if passed else 'FAIL'}",
        command="tare",
        count_passes=_count_tare_passes,
        extra_call_count=5,  # the canaries
    )


def _format_json_verdict(passed: bool) -> str:
    return json.dumps({"reason": REASON, "pass": passed, "score": int(passed)})


TAREWEIGHT_TOOLS = {"tare": _make_tare_tool("tare.yaml"), "tare-sdk": _make_tare_tool("sdk.yaml")}
PEERS = {
    "promptfoo": Tool(
        "promptfoo eval --config {tasks}/with_promptfoo.mjs"
        " --no-cache --no-write --no-table --no-progress-bar --no-share",
        _format_json_verdict,
        command="promptfoo",
        packages=("promptfoo@0.126.0",),
        environment={
            "PROMPTFOO_DISABLE_TELEMETRY": "1",
            "PROMPTFOO_DISABLE_UPDATE": "1",
            "PROMPTFOO_DISABLE_SHARING": "1",
            "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
            "PROMPTFOO_DISABLE_DEBUG_LOG": "1",
            "PROMPTFOO_FAILED_TEST_EXIT_CODE": "0",
            # With telemetry off it still posts one event to say so. Our server, as its proxy, refuses that.
            "HTTPS_PROXY": "{server}",
        },
        count_passes=lambda output: int(re.findall(r"([\d,]+) passed", output)[-1].replace(",", "")),
    ),
    "deepeval": Tool(
        "python {tasks}/with_deepeval.py",
        _format_json_verdict,
        command="deepeval",
        packages=("deepeval==4.3.1", OPENAI_REQUIREMENT),
        # Its update check is off unless asked for, and it uploads only after a login.
        environment={"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DEEPEVAL_DISABLE_TIMEOUTS": "1"},
    ),
    # The remaining tools send nothing unless a hook or an exporter is set up, and have no update check.
    "mlflow": Tool(
        "python {tasks}/with_mlflow.py",
        lambda passed: json.dumps({"rationale": REASON, "result": passed}),
        packages=("mlflow==3.19.0", OPENAI_REQUIREMENT),
        environment={
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_GENAI_EVAL_PREDICT_RATE_LIMIT": "0",
            "MLFLOW_GENAI_EVAL_SCORER_RATE_LIMIT": "0",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "HTTPS_PROXY": "{server}",  # which refuses any other request
        },
    ),
    "ragas": Tool(
        "python {tasks}/with_ragas.py",
        lambda passed: json.dumps({"reason": REASON, "value": "pass" if passed else "fail"}),
        packages=("ragas==0.4.3", "langchain-community<0.4"),
        environment={"RAGAS_DO_NOT_TRACK": "true", "HTTPS_PROXY": "{server}"},
    ),
    "inspect": Tool(
        "python {tasks}/with_inspect.py",
        lambda passed: f"{REASON}\nGRADE: {'C' if passed else 'I'}",
        command="inspect",
        packages=("inspect-ai==0.3.299", OPENAI_REQUIREMENT),
    ),
    "pydantic-evals": Tool(
        "python {tasks}/with_pydantic_evals.py",
        _format_json_verdict,
        packages=("pydantic-evals==2.85.0", "pydantic-ai-slim[openai]==2.85.0", OPENAI_REQUIREMENT),
    ),
    "autoevals": Tool(
        "python {tasks}/with_autoevals.py",
        lambda passed: json.dumps({"reasons": REASON, "choice": "PASS" if passed else "FAIL"}),
        packages=("autoevals==0.4.1", OPENAI_REQUIREMENT),
    ),
}
TOOLS = TAREWEIGHT_TOOLS | PEERS


def install_tool(name: str, cache_directory: Path) -> Path:
    """Return the directory of a tool's executables, installing a peer unless these versions are cached."""
    if name in TAREWEIGHT_TOOLS:
        return Path(sys.executable).parent
    packages, directory = PEERS[name].packages, cache_directory / name
    if is_npm_package := "@" in packages[0]:
        flags = ("--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier", "--engine-strict")
        commands = [["npm", "install", "--prefix", directory, *flags, *packages]]
    else:
        pip = [directory / "bin/python", "-m", "pip", "--disable-pip-version-check"]
        commands = [[sys.executable, "-m", "venv", directory], [*pip, "install", "--quiet", *packages]]
    marker_file, requirements = directory / "installed.txt", " ".join(packages)
    if not marker_file.exists() or marker_file.read_text() != requirements:
        print(f"Installing {requirements}", file=sys.stderr)
        if not shutil.which(commands[0][0]) or any(
            subprocess.call(command, stdout=sys.stderr) for command in commands
        ):
            hint = " It needs npm, and Node.js 22.22 or later, on PATH." if is_npm_package else ""
            sys.exit(f"Could not install {name}.{hint} Exclude it with --tools.")
        marker_file.write_text(requirements)
    return directory / ("node_modules/.bin" if is_npm_package else "bin")
