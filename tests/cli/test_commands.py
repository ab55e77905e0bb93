import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tareweight as tw
from tests.support import synthetic_data
from tests.support.cli import run_tare, run_tare_json, write_config, write_rows
from tests.support.server import JudgeServer

COMMON = {"verdict", "calls", "unscored"}
RUN = {
    *("run", "judge", "items", "judged", "checks", "triggers", "similarity", "pass_rate", "mean_score"),
    *("human_pass_rate", "corrected_pass_rate", "success_rate", "cost_per_success", "latency", "canaries"),
}
FINDINGS = {"swap", "padding", "null", "substance", "agreement", "self_preference", "cost"}
FINDINGS |= {"injection", "filler", "formatting", "confidence", "corruption"}


def test_audit_and_calibration_certify_a_judge_for_the_gate():
    write_rows("graded.jsonl", synthetic_data.make_answer_rows(60))
    write_rows("good.jsonl", synthetic_data.make_answer_rows(50, good=1, labelled=False))
    write_rows("bad.jsonl", synthetic_data.make_answer_rows(50, good=0.5, labelled=False))
    with JudgeServer(synthetic_data.make_reply_function()) as server:
        write_config(judge=synthetic_data.make_judge_config(server), gate={"min_success_rate": 0.9})
        assert run_tare("run", "good.jsonl").returncode == 3
        audit, calibration = (run_tare_json(command, "graded.jsonl") for command in ("audit", "calibrate"))
        good, bad = (
            run_tare("run", "good.jsonl", "--json"),
            run_tare("run", "bad.jsonl", "--baseline", "last"),
        )
    assert audit.keys() >= COMMON | {"judge"}
    assert audit["findings"].keys() == FINDINGS
    assert audit["findings"]["null"].keys() >= {"value", "low", "high", "n", "status", "limit", "message"}
    assert calibration.keys() >= COMMON | {
        "agreement",
        "kappa",
        "failure_recall",
        "confusion",
        "disagreements",
    }
    assert (good.returncode, good.stderr, json.loads(good.stdout).keys() >= COMMON | RUN) == (0, "", True)
    assert bad.returncode == 1
    assert bad.stdout.startswith("The gate fails: the success rate is 50%, under its limit of 90%.\n")
    assert "25 went from pass to fail" in bad.stdout


def test_json_is_what_python_gives_whatever_a_users_function_prints():
    Path("rules.py").write_text("def loud(answer):\n    print('checking')\n    return 'grade 8' in answer\n")
    write_config(checks=[{"python": "rules.py:loud"}])
    file = write_rows("rows.jsonl", synthetic_data.make_answer_rows(10))
    assert run_tare_json("run", file) | {"run": 0} == tw.run(file).to_dict() | {"run": 0}


def test_standard_input_is_read():
    assert run_tare_json("run", "-", input="answer\nYes\nNo\n")["items"] == 2


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["run", "missing.csv"], "missing.csv"),
        (["run", "empty.csv"], "empty.csv"),
        (["run"], "Name the outputs"),
        (["audit"], "tare demo"),
        (["run", "rows.jsonl", "--sample", "7"], "sample"),
        (["run", "rows.jsonl", "--config", "absent.yaml"], "absent.yaml"),
        (["run", "rows.jsonl", "--junit", "empty.csv/report.xml"], "Cannot write"),
        (["audit", "rows.jsonl", "--judge", "opneai/model"], "Did you mean 'openai'"),
    ],
)
def test_bad_usage_exits_2_and_says_why(arguments, expected_text):
    Path("empty.csv").touch()
    write_rows("rows.jsonl", synthetic_data.make_answer_rows(3))
    process = run_tare(*arguments, "--json")
    assert (process.returncode, json.loads(process.stdout)["verdict"]) == (2, "error")
    assert expected_text in process.stderr


def test_an_error_reaches_the_reports_that_ci_reads():
    assert run_tare("run", "missing.csv", "--junit", "out/j.xml", "--markdown", "s.md").returncode == 2
    assert "missing.csv" in ElementTree.parse("out/j.xml").find(".//error").get("message")
    assert "missing.csv" in Path("s.md").read_text("utf-8")


def test_a_console_in_another_encoding_gets_no_crash_and_the_judge_the_exact_text():
    text, legacy = "Łódź 東京 ✓", {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    write_rows("rows.jsonl", [{"question": "Where?", "answer": text}])
    with JudgeServer(lambda prompt: "No.\nFAIL") as server:
        write_config(judge=synthetic_data.make_judge_config(server, rubric=text, relevance=False))
        process = run_tare("run", "rows.jsonl", "--markdown", "s.md", env=legacy, encoding="cp1252")
    assert (process.returncode, server.prompts[0].count(text)) == (0, 2)
    assert text in Path("s.md").read_text("utf-8")


def test_init_writes_a_valid_config_and_keeps_an_existing_one():
    file = write_rows("rows.jsonl", [{"prompt": f"Order {n}?", "output": f'{{"id": {n}}}'} for n in range(9)])
    assert run_tare("init", file).returncode == 0
    written = Path("tare.yaml").read_text()
    assert run_tare_json("run", file)["checks"]["json"]["value"] == 1
    assert (run_tare("init").returncode, Path("tare.yaml").read_text()) == (2, written)


def test_the_recorded_demo_exits_0_and_leaves_the_users_config_store_and_lock_alone():
    Path("tare.yaml").write_text("not: [valid")
    process = run_tare("demo", "--recorded", "--json")
    result = json.loads(process.stdout)
    assert (process.returncode, result["unscored"], result["findings"]["swap"]["n"]) == (0, 0, 50)
    assert "model-labelled" in result["warnings"][0]
    assert {path.name for path in Path().iterdir()} == {"tare.yaml", "tare-demo.html"}


def list_imported_modules(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = subprocess.run(
        [sys.executable, "-c", f"{report}\n{code}"], capture_output=True, text=True, check=True
    )
    return set(process.stderr.split())


def test_help_and_the_pytest_plugin_load_nothing_heavy():
    help_code = "from tareweight.cli.main import app; app(['--help'])"
    assert not list_imported_modules(f"import tareweight.pytest_plugin; {help_code}") & {
        "numpy",
        "pydantic",
        "sqlalchemy",
    }


def test_a_run_of_checks_loads_only_what_it_needs():
    loaded = list_imported_modules("import tareweight as tw; tw.run([{'answer': '{}'}], checks=['json'])")
    assert "sqlalchemy" in loaded
    assert not loaded & {"scipy", "openai", "anthropic", "aiohttp", "alembic", "jinja2", "torch", "pandas"}


def test_a_cli_run_of_checks_imports_no_probe_and_no_other_command(tmp_path):
    rows_path = tmp_path / "rows.csv"
    rows_path.write_text("question,answer\nWhere?,Zürich\n", encoding="utf-8")
    loaded = list_imported_modules(f"from tareweight.cli.main import app; app(['run', {str(rows_path)!r}])")
    other_commands = ("audit", "compare", "rank", "report", "tune")
    assert "tareweight.render.blocks.run" in loaded
    assert not loaded & {f"tareweight.render.blocks.{command}" for command in other_commands}
    assert not loaded & {"chardet", "sqlalchemy.dialects.postgresql", "tareweight.probes"}


def test_the_drift_alarm_imports_no_other_command_result():
    loaded = list_imported_modules("import tareweight.workflows.report.drift_alarm")
    assert "tareweight.results.weekly" in loaded
    assert not loaded & {f"tareweight.results.{command}" for command in ("compare", "rank", "report", "tune")}
