import re
from pathlib import Path

import pytest

import tareweight as tw
from tests.support.cli import write_rows
from tests.support.gating import certify_judge, make_json_rows, make_output_rows
from tests.support.synthetic_data import judge_answer_fairly

CHECKS = {"checks": ["json"]}
DROP = {**CHECKS, "gate": {"max_drop": 0.03}}


def add_questions(rows, edited_count=0):
    return [row | {"question": f"q{row['id']}" + "?" * (row["id"] < edited_count)} for row in rows]


@pytest.mark.parametrize("options", [{"baseline": "last"}, {"baseline": "b.json", "save_baseline": "b.json"}])
@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (make_json_rows(40, 60), "fail"),
        (make_json_rows(91, 9), "inconclusive"),
        (make_json_rows(5, 0), "inconclusive"),
    ],
)
def test_retry_of_rejected_run_has_same_verdict(options, rows, verdict):
    tw.run(make_json_rows(95, 5), save_baseline="b.json", **DROP)
    content = Path("b.json").read_bytes()
    assert [tw.run(rows, **options, **DROP).verdict for _ in range(3)] == [verdict] * 3
    assert Path("b.json").read_bytes() == content


def test_failed_run_saves_no_baseline_but_can_be_named_by_id():
    result = tw.run(make_json_rows(4, 6), gate={"min_success_rate": 0.9}, save_baseline="b.json", **CHECKS)
    assert "left b.json as it was" in result.warnings[-1]
    assert not Path("b.json").exists()
    assert tw.run(make_json_rows(4, 6), baseline=result.run, **DROP).verdict == "pass"
    assert tw.run(make_json_rows(4, 6), baseline="last", **DROP).baseline.run != result.run


@pytest.mark.parametrize("gate", [{"max_drop": 0.03}, {"min_success_rate": 0.9}])
def test_missing_baseline_rows_prevent_pass(gate):
    tw.run(make_json_rows(94, 6, cost=0.002), **CHECKS)
    result = tw.run(make_json_rows(5, 0, cost=0.002), baseline="last", gate=gate, **CHECKS)
    assert (result.verdict, result.baseline.missing) == ("inconclusive", 95)
    assert "95 of the baseline's 100 rows are missing" in result.summary
    assert "Restore the 95 missing rows" in result.next_steps[0]
    cost = result.baseline.changes["cost_per_success"]
    assert (cost.before, cost.after) == pytest.approx((0.002, 0.002))


@pytest.mark.parametrize(("row_count", "verdict"), [(95, "pass"), (94, "inconclusive"), (120, "pass")])
def test_up_to_5_percent_of_baseline_may_be_missing(row_count, verdict):
    tw.run(make_json_rows(100, 0), **CHECKS)
    assert tw.run(make_json_rows(row_count, 0), baseline="last", **DROP).verdict == verdict


def test_lost_repeats_of_one_question_count_as_missing():
    tw.run(make_json_rows(100, 0, question="Summarise."), **CHECKS)
    result = tw.run(make_json_rows(5, 0, question="Summarise."), baseline="last", **DROP)
    assert (result.verdict, result.baseline.missing) == ("inconclusive", 95)


def test_drop_covers_edited_questions():
    tw.run(add_questions(make_json_rows(285, 15)), **CHECKS)
    rows = add_questions(make_json_rows(285, 15), edited_count=140)
    rows[:135] = [row | {"answer": "no"} for row in rows[:135]]
    result = tw.run(rows, baseline="last", **DROP)
    assert (result.verdict, result.gate[0].value) == ("fail", pytest.approx(0.45))


def test_max_drop_without_baseline_raises_input_error():
    gate = {"max_drop": 0.03, "min_success_rate": 0.5}
    with pytest.raises(tw.InputError, match="max_drop requires --baseline"):
        tw.run(make_json_rows(10, 0), gate=gate, **CHECKS)
    assert tw.run(make_json_rows(10, 0), gate=gate, save_baseline="b.json", **CHECKS).verdict == "pass"
    assert tw.run(make_json_rows(10, 0), save_baseline="b.json", **DROP).verdict == "ungated"


@pytest.mark.parametrize("baseline_checks", [[], ["json", {"max_words": 5}]])
def test_max_drop_against_baseline_with_other_success_is_inconclusive(baseline_checks):
    tw.run(make_json_rows(50, 0), checks=baseline_checks)
    gate = {"max_drop": 0.03, "min_success_rate": 0.5}
    result = tw.run(make_json_rows(50, 0), baseline="last", gate=gate, **CHECKS)
    assert result.verdict == "inconclusive"
    assert "Run its outputs again" in result.next_steps[0]


def test_added_check_is_not_a_drop():
    tw.run(make_json_rows(100, 0), **CHECKS)
    result = tw.run(make_json_rows(100, 0), baseline="last", **DROP | {"checks": ["json", {"contains": "x"}]})
    assert (result.verdict, result.success_rate.value) == ("pass", 0)


def test_drop_is_decided_for_each_system():
    large = make_json_rows(2000, 0, system="large")
    tw.run(large + make_json_rows(40, 0, system="small"), **CHECKS)
    result = tw.run(large + make_json_rows(10, 30, system="small"), baseline="last", **DROP)
    assert result.verdict == "fail"
    assert [limit.group for limit in result.gate if limit.status == "fail"] == [{"system": "small"}]


def test_single_system_is_compared_with_its_own_baseline_rows():
    tw.run(
        make_json_rows(100, 0, system="a") + make_json_rows(20, 80, system="b"),
        save_baseline="b.json",
        **CHECKS,
    )
    assert tw.run(make_json_rows(70, 30, system="a"), baseline="b.json", **DROP).verdict == "fail"
    assert tw.run(make_json_rows(20, 80, system="b"), baseline="b.json", **DROP).verdict == "pass"


def test_regenerated_outputs_pass_max_drop():
    options = {"judge": certify_judge(), "gate": {"max_drop": 0.03}, "store": False}
    assert tw.run(make_output_rows(0.9, 2000), save_baseline="b.json", **options).judged == 2000
    assert tw.run(make_output_rows(0.9, 2000, seed=1), baseline="b.json", **options).verdict == "pass"
    assert tw.run(make_output_rows(0.85, 2000, seed=1), baseline="b.json", **options).verdict == "fail"


def test_sampled_baseline_asks_for_larger_baseline_sample():
    judge = certify_judge()
    tw.run(make_output_rows(0.7, 1000), judge=judge)
    result = tw.run(
        make_output_rows(0.67, 1000, seed=1), judge=judge, gate={"max_drop": 0.03}, baseline="last"
    )
    assert result.verdict == "inconclusive"
    assert "baseline judged too few" in result.next_steps[0]


def test_same_outputs_show_no_change_from_fully_judged_baseline():
    options = {"judge": tw.Judge(judge_answer_fairly, version="1"), "store": False}
    tw.run(make_output_rows(0.7, 1000, cost=0.01), save_baseline="b.json", **options)
    result = tw.run(make_output_rows(0.7, 1000, cost=0.01), baseline="b.json", **options)
    assert result.judged == 200
    assert [delta.value for delta in result.baseline.changes.values()] == pytest.approx([0] * 6)


def test_insignificant_drop_says_how_many_questions_would_settle_it():
    tw.run(make_json_rows(95, 5), **CHECKS)
    result = tw.run(make_json_rows(91, 9), baseline="last", **DROP)
    assert int(re.search(r"about (\d+) of the same questions", result.next_steps[0])[1]) > 100


def test_every_changed_item_is_listed_with_its_earlier_answer():
    tw.run(make_json_rows(20, 8), **CHECKS)
    rows = [row | {"answer": "no" if row["id"] < 20 else "[]"} for row in make_json_rows(20, 8)]
    baseline = tw.run(rows, baseline="last", **CHECKS).to_dict()["baseline"]
    assert [example["id"] for example in baseline["examples"]] == list(map(str, range(20)))
    assert baseline["examples"][19]["texts"] == {"before": "{}", "answer": "no"}
    assert baseline["improved_examples"][0]["texts"] == {"before": "no", "answer": "[]"}
    assert (baseline["rose"], baseline["fail_to_pass"]) == (8, list(map(str, range(20, 28))))


@pytest.mark.parametrize("dry_run", [False, True])
def test_save_baseline_refuses_to_replace_other_file(dry_run):
    content = Path(write_rows("data.jsonl", make_json_rows(3, 0))).read_bytes()
    with pytest.raises(tw.InputError, match=r"would replace data\.jsonl"):
        tw.run("data.jsonl", save_baseline="data.jsonl", dry_run=dry_run, **CHECKS)
    assert Path("data.jsonl").read_bytes() == content


def test_failed_write_keeps_earlier_baseline(monkeypatch):
    tw.run(make_json_rows(3, 0), save_baseline="b.json", store=False, **CHECKS)
    content, write_bytes = Path("b.json").read_bytes(), Path.write_bytes

    def write_until_disk_is_full(path, data):
        write_bytes(path, data[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_until_disk_is_full)
    with pytest.raises(tw.InputError, match="No space left"):
        tw.run(make_json_rows(4, 0), save_baseline="b.json", store=False, **CHECKS)
    assert Path("b.json").read_bytes() == content
