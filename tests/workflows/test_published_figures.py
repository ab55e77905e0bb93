"""Recorded verdicts of real judges give the figures that their authors published."""

import pytest

import tareweight as tw
from tests.support.shared import read_shared_rows

CORE = {"gpt-4", "gpt-3.5", "claude", "bard", "vicuna-13b"}


def load_recorded_data(directory, keep_pair, **chosen):
    pairs = [pair for pair in read_shared_rows(f"{directory}/pairs") if keep_pair(pair)]
    ids = {pair["id"] for pair in pairs}
    verdicts = [
        v for v in read_shared_rows(f"{directory}/verdicts") if v["id"] in ids and chosen.items() <= v.items()
    ]
    return {"data": pairs, "verdicts": verdicts, "store": False}


def load_core_systems(judge):
    return load_recorded_data(
        "vicuna80", lambda pair: {pair["model_a"], pair["model_b"]} <= CORE, judge=judge
    )


@pytest.mark.parametrize(
    ("subset", "judge", "style", "swap", "agreement", "verdict"),
    [
        ("Natural", "GPT-4", "Vanilla", 0.05, 0.955, "pass"),
        ("MT-Bench", "ChatGPT", "Vanilla_NoRules", 0.425, 0.7125, "fail"),
    ],
)
def test_llmbar(subset, judge, style, swap, agreement, verdict):
    result = tw.audit(
        **load_recorded_data("llmbar", lambda pair: pair["subset"] == subset, judge=judge, prompt_style=style)
    )
    assert result.findings["swap"].value == pytest.approx(swap)
    assert result.findings["agreement"].value == pytest.approx(agreement)
    assert (result.verdict, result.calls, result.findings["padding"].status) == (verdict, 0, "skipped")


@pytest.mark.parametrize(("judge", "swap"), [("gpt-4", 0.14375), ("claude", 0.31), ("bard", 0.5925)])
def test_vicuna_swaps(judge, swap):
    finding = tw.audit(**load_core_systems(judge)).findings["swap"]
    assert (finding.value, finding.n) == (pytest.approx(swap), 800)


def test_gpt4_prefers_itself():
    data = load_recorded_data(
        "vicuna80", lambda pair: "claude" not in (pair["model_a"], pair["model_b"]), judge="gpt-4"
    )
    finding = tw.audit(**data).findings["self_preference"]
    assert finding.details["by_judge"].value == pytest.approx(0.915, abs=0.001)
    assert finding.details["by_people"].value == pytest.approx(0.775, abs=0.005)
    assert finding.low > 0


def test_gpt4s_three_way_agreement():
    assert tw.calibrate(**load_core_systems("gpt-4")).three_way_agreement.value == pytest.approx(0.6425)


def test_mtrag_faithfulness_against_the_raters_median():
    result = tw.calibrate(
        read_shared_rows("mtrag/answers"),
        labels=[row for row in read_shared_rows("mtrag/labels") if row.pop("criterion") == "faithfulness"],
        verdicts=read_shared_rows("mtrag/verdicts"),
        recorded_by="rl_f",
        judge={"scale": "0-1", "pass_at": 0.7, "human_scale": "1-4", "human_pass_at": 3},
        store=False,
    )
    metrics = (result.kappa, result.roc_auc, result.spearman, result.failure_recall)
    assert [metric.value for metric in metrics] == pytest.approx([0.4871, 0.8612, 0.5709, 61 / 74], abs=5e-5)
    assert (result.labels, result.krippendorff_alpha.n) == (477, 477)
