import subprocess
import sys
from pathlib import Path

USERS_TESTS = """
import tareweight

GATE = {"checks": ["json"], "gate": {"min_success_rate": 0.9}}

def test_good(tare):
    assert tare.gate([{"answer": "{}"}], **GATE).items == 1

def test_bad(tare):
    tare.gate([{"id": "q7", "answer": "oops"}], **GATE)

def test_forgot_the_gate(tare):
    tare.gate([{"answer": "oops"}], checks=["json"])

def test_any_result(tare):
    tare.require(tareweight.calibrate([{"id": 1, "human": "pass", "verdict": "pass"}]))
"""


def test_a_gate_that_does_not_pass_reads_as_an_assertion_message():
    Path("test_release.py").write_text(USERS_TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "--numprocesses=0", "test_release.py"]
    output = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    assert "3 failed, 1 passed" in output
    assert "The gate fails: the success rate is 0%, under its limit of 90%." in output
    assert "q7  json:" in output
    assert "could never fail" in output
    assert "Calibration is inconclusive" in output
    assert "pytest_plugin.py" not in output
