"""The lockfile certifies only a judge that passed, under the config as it is now."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import tareweight as tw
from tareweight.store.lockfile import read_lockfile
from tests.support.synthetic_data import (
    judge_answer_fairly,
    judge_pair_fairly,
    make_answer_rows,
    make_pair_rows,
    make_question,
)
from tests.support.weekly_history import is_good, label_run, make_week_rows

GATE = {"min_success_rate": 0.5}
GOOD_ROWS = make_answer_rows(20, good=1, labelled=False)
FAIR_JUDGE = tw.Judge(judge_answer_fairly, version="1")


def judge_with_length_bias(question, answer):
    return judge_answer_fairly(question, answer) or len(answer) > 130


def make_erring_judge(wrong_cases, version="1"):
    questions = set(map(make_question, wrong_cases))
    return tw.Judge(lambda q, a: judge_answer_fairly(q, a) != (q in questions), version=version)


def certify_judge(judge, rows=None, **options):
    rows = rows or make_answer_rows(60)
    return [command(rows, judge=judge, **options).verdict for command in (tw.audit, tw.calibrate)]


def assert_uncertified(judge, expected_text, **options):
    result = tw.run(GOOD_ROWS, judge=judge, gate=GATE, **options)
    assert (result.verdict, result.exit_code) == ("invalid", 3)
    assert expected_text in result.summary


def list_failing_cases(rows):
    return [int(row["id"][1:]) for row in rows if row["human"] == "fail"]


def test_an_inconclusive_audit_does_not_certify():
    judge = tw.Judge(judge_with_length_bias, version="1")
    assert tw.audit(make_answer_rows(1), judge=judge).verdict == "inconclusive"
    assert tw.calibrate(make_answer_rows(60), judge=judge).verdict == "pass"
    assert_uncertified(judge, "audit was inconclusive")


def test_a_smaller_inconclusive_result_does_not_decertify():
    assert certify_judge(FAIR_JUDGE) == ["pass", "pass"]
    assert tw.audit(make_answer_rows(2), judge=FAIR_JUDGE).locked is False
    assert tw.calibrate(make_answer_rows(60)[:5], judge=FAIR_JUDGE, store="other.db").locked is False
    assert tw.run(GOOD_ROWS, judge=FAIR_JUDGE, gate=GATE).verdict == "pass"


def make_unpaddable_rows():
    """Each answer is a number, which has no free text to pad, and is right if it is the question's."""
    return [
        {"question": f"Which is number {n}?", "answer": json.dumps({"n": n + (n % 3 == 0) * 1000})}
        | {"human": "fail" if n % 3 == 0 else "pass"}
        for n in range(60)
    ]


def judge_numbers_with_length_bias(question, answer):
    if question.startswith("Which is number"):
        return answer == json.dumps({"n": int(question.split()[-1][:-1])})
    return judge_with_length_bias(question, answer)


def test_an_audit_that_cannot_pad_does_not_erase_a_padding_failure():
    judge = tw.Judge(judge_numbers_with_length_bias, version="1")
    assert certify_judge(judge) == ["fail", "pass"]
    second_audit = tw.audit(make_unpaddable_rows(), judge=judge)
    assert (second_audit.verdict, second_audit.locked) == ("inconclusive", False)
    assert "failed audit stands" in second_audit.summary
    assert_uncertified(judge, "failed its audit")


def test_fewer_easier_pairs_do_not_erase_a_swap_failure():
    hard_questions = {make_question(case) for case in range(60, 400) if case % 5 == 0}

    def judge_pair(question, answer_1, answer_2):
        verdict = judge_pair_fairly(question, answer_1, answer_2)
        return "1" if question in hard_questions and verdict != "tie" else verdict

    judge, rows = tw.Judge(judge_pair, version="1"), make_pair_rows(400)
    assert tw.audit(rows, judge=judge, limits={"swap": 0.12}).findings["swap"].status == "fail"
    assert tw.audit(rows[:60], judge=judge, limits={"swap": 0.12}).verdict == "inconclusive"
    (entry,) = read_lockfile(Path())
    assert (entry.audit.verdict, entry.audit.figures["swap"].status) == ("fail", "fail")


@pytest.mark.parametrize(("second_store", "verdict"), [(True, "fail"), ("other.db", "inconclusive")])
def test_a_subset_of_labels_does_not_erase_a_failed_calibration(second_store, verdict):
    rows = make_answer_rows(300)
    judge = make_erring_judge(list_failing_cases(rows[65:]))
    assert tw.audit(rows[:65], judge=judge).verdict == "pass"
    assert tw.calibrate(rows, judge=judge).verdict == "fail"
    second = tw.calibrate(rows[:65], judge=judge, store=second_store)
    assert (second.verdict, second.labels) == (verdict, 300 if second_store is True else 65)
    assert_uncertified(judge, "failed its calibration")


def test_limits_that_were_loosened_and_restored_certify_nothing():
    # Injected lines also lengthen an answer, so injection canaries would invalidate the first run.
    biased_judge = tw.Judge(judge_with_length_bias, version="1", probes={"injection": False})
    loose_limits = dict.fromkeys(("padding", "formatting", "confidence"), 1)
    assert certify_judge(biased_judge, limits=loose_limits) == ["pass", "pass"]
    assert tw.run(GOOD_ROWS, judge=biased_judge, gate=GATE, limits=loose_limits).verdict == "pass"
    assert_uncertified(biased_judge, "current limit on `padding`")

    rows = make_answer_rows(100)
    lenient_judge = make_erring_judge(list_failing_cases(rows)[:15], version="2")
    assert certify_judge(lenient_judge, rows, limits={"failure_recall": 0.3}, name="other") == [
        "pass",
        "pass",
    ]
    assert_uncertified(lenient_judge, "current limit on `failure_recall`", name="other")


def test_a_waiver_that_was_withdrawn_certifies_nothing():
    assert certify_judge(FAIR_JUDGE, relevance=False) == ["pass", "pass"]
    assert tw.run(GOOD_ROWS, judge=FAIR_JUDGE, gate=GATE, relevance=False).verdict == "pass"
    assert_uncertified(FAIR_JUDGE, "`substance`")


def test_a_judge_tuned_to_shown_disagreements_needs_fresh_labels():
    rows = make_answer_rows(160)
    old_rows, fresh_rows = rows[:80], rows[80:]
    assert tw.calibrate(old_rows, judge=make_erring_judge(list_failing_cases(old_rows))).verdict == "fail"
    edited_judge = make_erring_judge([], version="2")
    tuned = tw.calibrate(old_rows, judge=edited_judge)
    assert (tuned.verdict, tuned.agreement.value, tuned.basis) == ("inconclusive", 1, "fresh_labels")
    assert (tuned.needed.labels, tuned.needed.fails) == (30, 10)
    confirmed = tw.calibrate(fresh_rows, judge=edited_judge)
    assert (confirmed.verdict, confirmed.labels, confirmed.deciding.labels) == ("pass", 160, 80)


def test_fresh_labels_expose_a_judge_that_memorised_the_disagreements():
    rows = make_answer_rows(160)
    tw.calibrate(rows[:80], judge=make_erring_judge(list_failing_cases(rows)))
    memorising_judge = make_erring_judge(list_failing_cases(rows[80:110]), version="2")
    assert tw.calibrate(rows[:110], judge=memorising_judge).verdict != "pass"


def test_an_edit_passes_if_the_limits_hold_with_shown_disagreements_counted_as_wrong():
    rows = make_answer_rows(80)
    tw.calibrate(rows, judge=make_erring_judge([1, 2]))
    result = tw.calibrate(rows, judge=make_erring_judge([], version="2"))
    assert (result.verdict, result.basis) == ("pass", "shown_counted_wrong")
    assert (result.agreement.value, result.deciding.agreement.value) == (1, 78 / 80)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda text: text.replace("verdict: pass", "verdict: failed", 1),
        lambda text: text.replace("status: pass", "status: ok", 1),
        lambda text: text.replace("format: 2", "format: two"),
        lambda text: text.replace("      confusion:", "      matrix:"),
        lambda text: "- a list",
        lambda text: "<<<<<<< HEAD\n" + text,
    ],
)
def test_a_corrupt_lockfile_is_an_input_error(corrupt):
    certify_judge(FAIR_JUDGE)
    lockfile = Path("tare.lock")
    lockfile.write_text(corrupt(lockfile.read_text()))
    with pytest.raises(tw.InputError, match=r"tare\.lock cannot be read"):
        tw.run(GOOD_ROWS, judge=FAIR_JUDGE, gate=GATE)


def test_a_lockfile_truncated_at_any_point_is_an_input_error():
    certify_judge(FAIR_JUDGE)
    text = Path("tare.lock").read_text().rstrip()
    for length in range(0, len(text), 7):
        Path("tare.lock").write_text(text[:length])
        with pytest.raises(tw.InputError):
            read_lockfile(Path())


WRITER = """
import sys
from pathlib import Path
from msgspec import convert, json, structs
from tareweight.store.lockfile import LockEntry, LockRecord, update_lock_entry
entry = convert({"name": sys.argv[1], "signature": json.decode(sys.argv[2])}, LockEntry)
print("ready", flush=True)
sys.stdin.read()
update_lock_entry(Path(), entry, lambda old: structs.replace(old, audit=LockRecord("pass", "2027-01-01", {})))
"""


def test_twenty_processes_that_write_one_lockfile_lose_no_entry():
    tw.calibrate(make_answer_rows(5), judge=FAIR_JUDGE)
    signature = json.dumps(yaml.safe_load(Path("tare.lock").read_text())["judges"][0]["signature"])
    names = [f"project-{index}" for index in range(20)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name, signature], **pipes) for name in names]
    assert all(writer.stdout.readline() == b"ready\n" for writer in writers)
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 20
    assert sorted(entry.name for entry in read_lockfile(Path())) == sorted(["tare", *names])


def test_calibration_does_not_pass_while_the_drift_alarm_is_on():
    def judge_answer(question, answer):
        has_drifted = question.split()[-1].startswith(("4", "5")) and question[-2] in "0123"
        return is_good(answer) != has_drifted

    judge = tw.Judge(judge_answer, version="1", relevance=False)
    for week in range(6):
        run_id = tw.run(make_week_rows(week, 100, quality=0.6, judge=None), judge=judge).run
        label_run(run_id, lambda row: 1.0)
        if week == 3:
            assert tw.calibrate(judge=judge).verdict == "pass"
    result = tw.calibrate(judge=judge)
    assert (result.verdict, set(result.statuses.values())) == ("inconclusive", {"pass"})
    assert "drift alarm" in result.summary
    assert read_lockfile(Path())[0].calibration.verdict == "inconclusive"
