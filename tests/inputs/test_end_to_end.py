"""The shared sample files, read through the public API."""

import pytest

import tareweight as tw
from tareweight.core.errors import InputError
from tests.support.reading import SAMPLE_FILE_NAMES
from tests.support.shared import get_shared_path


@pytest.mark.parametrize("name", SAMPLE_FILE_NAMES)
def test_sample_formats_give_same_metrics(name):
    path = get_shared_path(f"inputs/{name}")
    result = tw.run(path, checks=["json"], store=False).to_dict()
    metrics = result | result["checks"] | result["triggers"]
    expected_rates = {"json": 0.5, "refusal": 0.1, "empty": 0.1, "pass_rate": 0.6, "success_rate": 0.5}
    assert {name: metrics[name]["value"] for name in expected_rates} == pytest.approx(expected_rates)
    assert (result["cost_per_success"]["value"], result["latency"]["median"]) == pytest.approx((0.004, 0.95))
    assert result["items"] == 10

    calibration = tw.calibrate(path, store=False).to_dict()
    assert calibration["confusion"] == {"pass": {"pass": 5, "fail": 1}, "fail": {"pass": 1, "fail": 3}}
    estimates = [calibration[name]["value"] for name in ("agreement", "kappa", "failure_recall")]
    assert estimates == pytest.approx([0.8, 0.583, 0.75], abs=5e-4)
    assert calibration["verdict"] == "inconclusive"


def run_export(name, **settings):
    return tw.run(get_shared_path(f"data/exports/{name}"), store=False, **settings).to_dict()


def test_promptfoo_grader_errors_invalidate_run():
    result = run_export("promptfoo/results.json")
    assert (result["verdict"], result["items"], result["unscored_causes"]) == (
        "invalid",
        10,
        {"grader error": 4},
    )
    assert (result["pass_rate"]["value"], result["pass_rate"]["n"]) == (1, 6)
    assert "60%" not in result["summary"] and "100%" not in result["summary"]


@pytest.mark.parametrize(
    ("name", "item_count", "pass_rate"),
    [
        ("inspect/2025-02-11T15-17-00-05-00_popularity_dPiJifoWeEQBrfWsAopzWr.eval", 10, None),
        ("inspect/2025-05-12T20-28-13-04-00_popularity.json", 3, 2 / 3),
        ("inspect/log_formats.eval", 1, 0),
        ("inspect/log_formats.json", 1, 0),
        ("inspect/mmlu-summary-choices.eval", 1, 0),
        ("label_studio/chat_data.json", 1, None),
        ("label_studio/csv_test.json", 2, None),
        ("label_studio/csv_test_history.json", 1, None),
        ("otel_genai/k8s.json", 1, None),
        ("otel_genai/tempo_export_with_batches.json", 1, None),
    ],
)
def test_tool_exports_run_without_options(name, item_count, pass_rate):
    result = run_export(name)
    assert (result["verdict"], result["items"], result["unscored"]) == ("ungated", item_count, 0)
    assert (result["pass_rate"] or {}).get("value") == pytest.approx(pass_rate)


@pytest.mark.parametrize("name", ["csv_test2.json", "csv_test2_result.csv"])
def test_label_studio_export_without_answers_requires_columns_setting(name):
    with pytest.raises(InputError, match=r"`columns: \{"):
        run_export(f"label_studio/{name}")
    assert run_export(f"label_studio/{name}", columns={"answer": "title", "human": ""})["items"] == 1
