import csv
import json
from pathlib import Path

import pytest

import tareweight as tw
from tareweight.render.table_writers import write_table
from tests.support import comparison_fixtures
from tests.support.exporting import export_rows
from tests.support.shared import SHARED, get_shared_path
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows
from tests.support.weekly_history import is_good, label_run, make_criteria_rows, make_week_rows

FORMATS = ("csv", "tsv", "xlsx", "jsonl", "parquet")
SPECIAL_TEXTS = [
    "=2+3",
    "'=2+3",
    "- a\n- b",
    "@x",
    "-5",
    "",
    " a\r\nb ",
    "007",
    "None",
    "<r>&\r</r>",
    "東京 ✓",
    '"q"',
]
INPUT_FILES = sorted(path.name for path in (SHARED / "inputs").glob("*") if path.suffix != ".md") or [
    "clean.csv"
]


def get_metrics(result, *names):
    return {name: result.to_dict()[name] for name in names}


def assert_approx_equal(actual, expected):
    """Sums in another order differ in their last digits."""
    rounded = (
        json.loads(json.dumps(x), parse_float=lambda n: round(float(n), 9)) for x in (actual, expected)
    )
    assert next(rounded) == next(rounded)


@pytest.mark.parametrize("name", INPUT_FILES)
def test_every_input_format_exports_the_same_rows(name):
    with get_shared_path("inputs/clean.csv").open(encoding="utf-8", newline="") as file:
        clean = [(row["id"], row["answer"], row["human"], row["verdict"]) for row in csv.DictReader(file)]
    tw.run(get_shared_path(f"inputs/{name}"), checks=["json"])
    assert [(row["id"], row["answer"], row["human"], row["verdict"]) for row in export_rows()] == clean


@pytest.mark.parametrize("suffix", FORMATS)
def test_reimported_export_gives_the_same_results(suffix):
    rows = [
        row | {"human": is_good(row["answer"]), "policy": "+30"} for row in make_week_rows(0, 80, judged=0.6)
    ]
    for row, text in zip(rows, SPECIAL_TEXTS, strict=False):
        row |= {"answer": text, "question": text + "?"}
    settings = {"checks": ["json"], "similarity": ["rouge"], "rubric": "{policy}"}
    run, calibration = tw.run(rows, **settings), tw.calibrate(rows, **settings)
    name = f"out.{suffix}"
    assert tw.export(name, **settings) == 80
    names = ("items", "judge", "checks", "triggers", "similarity", "pass_rate", "cost_per_success", "latency")
    before = export_rows(**settings)
    assert_approx_equal(get_metrics(tw.run(name, **settings), *names), get_metrics(run, *names))
    names = ("verdict", "confusion", "agreement", "failure_recall")
    assert_approx_equal(
        get_metrics(tw.calibrate(name, store=False, **settings), *names), get_metrics(calibration, *names)
    )
    assert [row | {"run": ""} for row in export_rows(**settings)] == [row | {"run": ""} for row in before]
    assert [row["answer"] for row in before[: len(SPECIAL_TEXTS)]] == SPECIAL_TEXTS


def test_reimported_sample_keeps_its_weights(store):
    settings = {"checks": ["json"], "scale": "1-10", "store": store}
    judge = lambda question, answer: 9 if is_good(answer) else 2  # noqa: E731
    run = tw.run(make_week_rows(0, 600, judge=None), judge=judge, relevance=False, **settings)
    tw.export("out.csv", store=store)
    names = ("judge", "judged", "pass_rate", "mean_score", "success_rate")
    assert_approx_equal(get_metrics(tw.run("out.csv", **settings), *names), get_metrics(run, *names))


def test_runs_may_share_ids_and_are_selected_by_id():
    first = tw.run([{"id": n, "answer": f"old {n}", "model": "m1"} for n in (10, 9)])
    tw.run([{"id": 9, "answer": "new", "model": "m2"}])
    assert [(row["id"], row["answer"]) for row in export_rows()] == [
        ("9", "old 9"),
        ("10", "old 10"),
        ("9", "new"),
    ]
    reimported = tw.run("out.jsonl", store=False)
    assert (reimported.items, reimported.systems) == (3, {})
    assert (len(export_rows(run=first.run)), len(export_rows(run="last"))) == (2, 1)
    with pytest.raises(tw.InputError, match="run 'nope'"):
        tw.export(run="nope")


def test_majority_rater_and_weekly_labels_have_separate_columns():
    labels_by_rater = {"first": "pass", "second": "fail", "third": "pass"}
    rows = [
        {"id": "1", "answer": "a", "rater": rater, "human": label} for rater, label in labels_by_rater.items()
    ]
    run = tw.run([*rows, {"id": "2", "answer": "30 days"}]).run
    label_run(run, lambda row: float(row.id == "2"), source="weekly")
    one, two = export_rows()
    assert (one["human"], one["human_labels"], one["human_weekly"]) == ("pass", labels_by_rater, None)
    assert (two["human"], two["human_weekly"], two["human_source"]) == (None, "pass", "weekly")


def test_conflicting_user_columns_get_a_suffix():
    tw.run([{"answer": "a", "topic": {"k": [1]}, "clean": "very", "run": 3}])
    (row,) = export_rows()
    assert (row["topic"], row["clean"], row["clean_column"], row["run_column"]) == (
        {"k": [1]},
        True,
        "very",
        3,
    )


def test_verdicts_without_text_do_not_become_empty_answers():
    tw.calibrate([{"id": n, "human": n > 2, "verdict": n > 3} for n in range(12)])
    frame = tw.export()
    assert "answer" not in frame
    assert (frame["id"].tolist(), (frame["human"] == "pass").sum()) == ([*map(str, range(12))], 9)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_reimported_pairs_keep_both_orders(suffix):
    pairs = [
        row | {"human": "ab"[n % 3 > 0]} for n, row in enumerate(comparison_fixtures.make_pair_rows(40, 0.6))
    ]
    live = tw.calibrate(
        pairs, judge=comparison_fixtures.make_bradley_terry_judge(logistic=True, position_bias=1)
    )
    assert tw.export(f"out.{suffix}") == 40
    reimported = tw.calibrate(f"out.{suffix}", store=False)
    assert_approx_equal(
        get_metrics(reimported, "judge", "confusion", "agreement"),
        get_metrics(live, "judge", "confusion", "agreement"),
    )
    flips = [row for row in export_rows() if {row["winner_ab"], row["winner_ba"]} == {"a", "b"}]
    assert {row["winner"] for row in flips} == {"tie"}
    tw.run([{"answer": "a"}])
    assert (len(tw.export()), len(tw.export(pairs=True))) == (1, 40)


def test_first_run_exports_unchanged_after_second_judge_and_invalid_run(store):
    rows = [row | {"topic": "first", "cost": 0.5} for row in make_answer_rows(20)]
    first = tw.run(rows, judge=judge_answer_fairly, checks=[{"contains": "grade 8"}], store=store)
    expected = export_rows(run=first.run, store=store)
    assert [row["verdict"] for row in expected] == [row["human"] for row in rows]

    edited_rows = [row | {"topic": "second", "cost": 0.25} for row in rows]
    second = tw.run(edited_rows, judge=lambda question, answer: False, checks=["json"], store=store)
    assert export_rows(run=first.run, store=store) == expected
    current = export_rows(store=store)
    assert {(row["run"], row["verdict"], row["topic"]) for row in current} == {(second.run, "fail", "second")}

    weeks = tw.report(store=store).weeks
    invalid = tw.run(rows, judge=lambda question, answer: "unreadable", store=store)
    assert invalid.verdict == "invalid"
    assert export_rows(run=first.run, store=store) == expected
    assert (export_rows(store=store), tw.report(store=store).weeks) == (current, weeks)
    assert [row["verdict"] for row in export_rows(run=invalid.run, store=store)] == [None] * 20


def test_rows_with_the_same_content_keep_their_own_columns():
    tw.run([{"answer": "Yes.", "topic": topic} for topic in ("billing", "returns")])
    assert [row["topic"] for row in export_rows()] == ["billing", "returns"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_export_replaces_only_an_export(suffix):
    path = Path(f"data.{suffix}")
    write_table(path, ["question", "answer"], [["Why?", "Because."]])
    contents = path.read_bytes()
    tw.run(path)
    with pytest.raises(tw.InputError, match="did not write"):
        tw.export(path)
    assert path.read_bytes() == contents
    assert [tw.export(f"out.{suffix}") for _ in range(2)] == [1, 1]


def test_pair_with_an_unscored_order_has_no_winner():
    def judge(question, first, second):
        return "2" if first.startswith("Old") else "unreadable"

    tw.calibrate([{"question": "Why?", "answer_a": "Old.", "answer_b": "New.", "human": "a"}], judge=judge)
    (row,) = export_rows()
    assert (row["winner"], row["winner_ab"], bool(row["cause_ba"])) == (None, "b", True)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("command", [tw.run, tw.calibrate])
def test_wide_criteria_columns_read_back(suffix, command):
    rows = make_criteria_rows(0, 40)
    settings = {"criteria": {"policy": {}, "tone": {"scale": ["rude", "flat", "warm"]}}}
    command(rows, **settings)
    names = [f"{prefix}_{name}" for prefix in ("human", "verdict") for name in settings["criteria"]]
    exported = export_rows(**settings)
    assert [[row[name] for name in names] for row in exported] == [
        [row[name] for name in names] for row in rows
    ]
    tw.export(f"out.{suffix}", **settings)
    original, reimported = (tw.calibrate(data, store=False, **settings) for data in (rows, f"out.{suffix}"))
    for name, result in original.criteria.items():
        assert reimported.criteria[name].confusion == result.confusion


def test_pairs_export_each_criterion():
    criteria = {
        "short": {"python": lambda question, first, second: "1" if len(first) < len(second) else "2"},
        "long": {"python": lambda question, first, second: "2" if len(first) < len(second) else "1"},
    }
    pair = {
        "question": "Why?",
        "answer_a": "So.",
        "answer_b": "Because.",
        "human_short": "a",
        "human_long": "b",
    }
    tw.calibrate([pair], criteria=criteria)
    (row,) = export_rows(criteria=criteria)
    assert (row["winner_short"], row["winner_long"], row["winner_ba_long"]) == ("a", "b", "b")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_transcripts_context_and_references_read_back(suffix):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"amount": 9}'}}
    messages = [
        {"role": "user", "content": "Refund it."},
        {"role": "assistant", "content": "One moment.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
        {"role": "assistant", "content": "Refunded."},
    ]
    tw.run([{"messages": messages, "context": ["One.", "Two."], "reference": ["Refunded.", "Done."]}])
    (expected,) = export_rows()
    tw.export(f"again.{suffix}")
    tw.run(f"again.{suffix}", name="again")
    assert export_rows(name="again")[0] | {"run": ""} == expected | {"run": ""}
    assert (expected["context"], len(expected["messages"])) == (["One.", "Two."], 4)


def test_verdicts_of_a_calibration_are_exported():
    rows = make_answer_rows(12)
    tw.calibrate(rows, judge=tw.Judge(judge_answer_fairly, version="1"))
    assert [row["verdict"] for row in export_rows()] == [row["human"] for row in rows]
