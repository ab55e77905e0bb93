"""The queues, and the inclusion probabilities of their labels."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from statistics import fmean, stdev

import pytest

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.core.items import Answer
from tareweight.store.item_results import load_item_judgements
from tests.support.review_simulation import simulate_review_week
from tests.support.reviewing import (
    MONDAY,
    ReviewClient,
    freeze_day,
    load_labeled_items,
    make_answer_rows,
    make_pair_rows,
    serve_review,
)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    if request.param == "sqlite":
        return {}
    return {"store": request.getfixturevalue("postgres")}


def get_item_ids(rows):
    return [row["question"].removeprefix("Question ").removesuffix("?") for row in rows]


def grade_rows(rows, value="pass", **settings):
    return tw.review_labels([row | {"grade": value} for row in rows], **settings)


def test_daily_queue_is_stable_within_a_day_and_never_repeats_items(store):
    graded_ids = []
    for day in range(4):
        with freeze_day(day):
            rows = tw.review_queue(make_answer_rows(50), **store)
            assert tw.review_queue(**store) == rows
            graded_ids.append(get_item_ids(rows))
            if day % 2:
                assert grade_rows(rows, **store) == len(rows)
                assert tw.review_queue(**store) == []
    assert list(map(len, graded_ids)) == [15, 15, 15, 5]
    assert len({item_id for day in graded_ids for item_id in day}) == 50


def test_started_daily_queue_excludes_new_data_until_the_next_day():
    with freeze_day(0):
        first = tw.review_queue(make_answer_rows(30))
        assert tw.review_queue(make_answer_rows(3000, "new")) == first
    with freeze_day(1):
        assert all(item_id.startswith("new") for item_id in get_item_ids(tw.review_queue()))


def test_exhausted_queue_is_refilled():
    grade_rows(tw.review_queue(make_answer_rows(4)))
    assert len(tw.review_queue(make_answer_rows(40, "more"))) == 11


def test_queue_period_is_stable_across_time_zones():
    with freeze_day(1):
        tomorrow = tw.review_queue(make_answer_rows(60))
    with freeze_day(0):
        assert tw.review_queue() == tomorrow


def test_daily_queue_oversamples_hard_items_and_the_latest_week():
    rows = []
    for week in range(6):
        timestamp = str(MONDAY - timedelta(weeks=week))
        rows += make_answer_rows(90, f"w{week}easy", timestamp=timestamp) + make_answer_rows(
            10, f"w{week}hard", timestamp=timestamp, answer=""
        )
    drawn = [
        item_id
        for seed in range(20)
        for item_id in get_item_ids(tw.review_queue(rows, seed=seed, name=f"seed{seed}"))
    ]
    weeks = Counter(item_id[:2] for item_id in drawn)
    assert set(weeks) == {"w0", "w1"}
    assert weeks["w0"] > 0.7 * len(drawn)
    assert fmean("hard" in item_id for item_id in drawn) > 0.17  # a tenth of the rows


def test_daily_queue_falls_back_to_older_weeks(store):
    rows = make_answer_rows(20, timestamp=lambda n: str(MONDAY - timedelta(weeks=3 * n)))
    assert len(tw.review_queue(rows, **store)) == 15


@pytest.mark.parametrize("mode", ["daily", "calibration"])
def test_weighted_labels_are_unbiased(mode):
    """Quality decreases during the week, queues are partly graded, and some items are skipped."""
    trials = [simulate_review_week(seed, mode) for seed in range(32)]

    def compute_z_score(values):
        return abs(fmean(values)) / stdev(values) * len(values) ** 0.5

    assert compute_z_score([trial.weighted_rate for trial in trials]) < 3
    assert compute_z_score([trial.weighted_count for trial in trials]) < 3
    assert compute_z_score([trial.unweighted_rate for trial in trials]) > 3


def test_inclusion_probability_increases_with_later_draws(store):
    probabilities = []
    for day in range(3):
        with freeze_day(day):
            grade_rows(tw.review_queue(make_answer_rows(45), **store), **store)
        # All items have equal weights, and so equal probabilities, whichever day drew them.
        [probability] = {label.inclusion_probability for label, _ in load_labeled_items(**store)}
        probabilities.append(probability)
    assert probabilities == [pytest.approx(1 / 3, abs=0.2), pytest.approx(2 / 3, abs=0.2), 1]


def test_inclusion_probability_includes_the_response_rate():
    rows = tw.review_queue(make_answer_rows(12))
    grade_rows(rows[:3])
    assert [label.inclusion_probability for label, _ in load_labeled_items()] == [0.25] * 3


def test_label_from_another_queue_is_adopted(store):
    first = tw.review_queue(make_answer_rows(18), mode="calibration", size=8, **store)
    grade_rows(first, "fail", **store)
    remaining_rows = tw.review_queue(**store)
    assert sorted(get_item_ids(first + remaining_rows)) == sorted(row["id"] for row in make_answer_rows(18))
    grade_rows(remaining_rows, **store)
    daily = [label for label, _ in load_labeled_items(**store) if label.source == "daily"]
    assert Counter((label.value.passed, label.inclusion_probability) for label in daily) == {
        (True, 1): 10,
        (False, 1): 8,
    }


def test_weekly_queue_has_disputes_and_order_inconsistent_pairs(store):
    long_answer = "one two three four five"
    rows = [
        *make_answer_rows(3, "lenient", answer=long_answer, verdict="pass"),
        *make_answer_rows(2, "strict", verdict="fail"),
        *make_answer_rows(5, "agreed", answer=long_answer, verdict="fail"),
        *make_answer_rows(5, "fine", verdict="pass"),
    ]
    tw.run(rows, checks=[{"max_words": 3}], **store)
    tw.compare(make_pair_rows(2), judge=lambda question, first, second: "1", **store)
    queue = tw.review_queue(mode="weekly", **store)
    assert Counter(item_id[:-1] for item_id in get_item_ids(queue)) == {"p": 2, "lenient": 3, "strict": 2}
    tw.review_labels([row | {"grade": "1" if row["answer_1"] else "pass"} for row in queue], **store)
    assert {(label.source, label.inclusion_probability) for label, _ in load_labeled_items(**store)} == {
        ("weekly", None)
    }
    assert tw.review_queue(mode="weekly", **store) == []


def test_fail_without_checks_is_not_a_dispute():
    assert tw.review_queue(make_answer_rows(5, verdict="fail"), mode="weekly") == []


def test_calibration_queue_oversamples_fails_and_pauses_at_its_quota():
    rows = make_answer_rows(900, "good", verdict="pass") + make_answer_rows(100, "bad", verdict="fail")
    with serve_review(rows, "calibration") as port:
        client = ReviewClient(port, mode="calibration").apply_action("open")
        graded_ids = client.grade_all(lambda client: "fail" if "bad" in client.item_id else "pass")
        assert len(graded_ids) == 50
        assert sum("bad" in item_id for item_id in graded_ids) >= 10
        assert "enough labels" in client.text
        assert client.apply_action("more").ticket
    result = tw.calibrate()
    assert (result.verdict, result.labels, result.agreement.value) == ("pass", 50, 1)


def test_calibration_queue_continues_until_the_fail_quota_is_met():
    with serve_review(make_answer_rows(60), "calibration", size=52) as port:
        client = ReviewClient(port, mode="calibration").apply_action("open")
        assert len(client.grade_all()) == 52
        assert len(client.apply_action("more").grade_all()) == 8
        assert "Every stored item has been seen" in client.text


def test_calibration_queue_excludes_items_labeled_in_a_file():
    rows = make_answer_rows(30, human=lambda n: "pass" if n < 20 else None)
    assert sorted(get_item_ids(tw.review_queue(rows, mode="calibration"))) == [f"q{n}" for n in range(20, 30)]


def test_audit_and_calibrate_use_stored_labels():
    queue = tw.review_queue(make_pair_rows(60), mode="calibration")
    better_positions = ["1" if row["answer_1"].startswith("better") else "2" for row in queue]
    assert 15 < better_positions.count("1") < 35
    tw.review_labels(
        [row | {"grade": position} for row, position in zip(queue, better_positions, strict=True)]
    )
    assert {label.value for label, _ in load_labeled_items()} == {1.0}

    def judge_pair(question, first, second):
        if first[:5] == second[:5]:
            return "tie"
        return "1" if first.startswith("better") else "2"

    assert tw.audit(judge=judge_pair).findings["agreement"].value == 1
    calibration = tw.calibrate(judge=judge_pair)
    assert (calibration.labels, calibration.agreement.value) == (50, 1)


def test_items_stored_only_by_a_calibration_can_be_drawn(store):
    tw.calibrate(make_answer_rows(12, verdict="pass", human=lambda n: None if n else "pass"), **store)
    assert len(tw.review_queue(**store)) == 12


def test_rows_without_text_are_never_drawn():
    tw.run([{"id": n, "verdict": "pass"} for n in range(100)])
    assert len(tw.review_queue(make_answer_rows(3))) == 3
    with pytest.raises(tw.InputError, match="lacks the answers' text"):
        tw.review_queue([{"id": 1, "verdict": "pass"}])


def test_ingestion_calls_no_judge_and_saves_no_result():
    def raise_on_call(question, answer):
        raise AssertionError("the judge was called")

    run = tw.run(make_answer_rows(20))
    assert tw.review_queue(make_answer_rows(20, "new"), judge=raise_on_call, gate={"min_success_rate": 1})
    with open_context() as context:
        assert [result.id for result in context.store.results.load("run")] == [run.run]


@pytest.mark.filterwarnings("ignore:The verdicts in")
@pytest.mark.parametrize("columns", [{}, {"verdict": lambda n: "pass" if n else None}])
def test_ingestion_preserves_verdicts_of_a_live_judge(columns, store):
    tw.run(make_answer_rows(5), judge=lambda question, answer: False, relevance=False, **store)
    tw.review_queue(make_answer_rows(5, **columns), **store)
    with open_context(**store) as context:
        grades = [
            load_item_judgements(context.store, item.key)[0].grade
            for item in context.store.items.load(Answer)
        ]
    assert list(map(str, grades)) == ["fail"] * 5


def test_ingestion_preserves_recorded_verdicts():
    tw.run(make_answer_rows(12), verdicts=[{"id": f"q{n}", "verdict": "fail"} for n in range(12)])
    grade_rows(tw.review_queue(make_answer_rows(12)))
    assert tw.calibrate().confusion["pass"]["fail"] == 12


def test_two_servers_on_one_store_share_the_queue(store):
    with (
        serve_review(make_answer_rows(200), size=20, **store) as first_port,
        serve_review(**store) as second_port,
    ):
        clients = [
            ReviewClient(first_port, "first"),
            ReviewClient(second_port, "second"),
            ReviewClient(first_port, "third"),
        ]
        for client in clients:
            client.apply_action("open")
        with ThreadPoolExecutor() as pool:
            graded_ids = list(pool.map(ReviewClient.grade_all, clients))
    assert all(graded_ids)
    assert (
        len({item_id for client_ids in graded_ids for item_id in client_ids})
        == sum(map(len, graded_ids))
        == 20
    )
    labels = load_labeled_items(**store)
    assert {(label.rater, item.id) for label, item in labels} == {
        (client.rater, item_id)
        for client, client_ids in zip(clients, graded_ids, strict=True)
        for item_id in client_ids
    }
    assert len({label.inclusion_probability for label, _ in labels}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "dayly"}, "Did you mean 'daily'"),
        ({"size": 50}, "must be 10 to 20 for the daily queue, got 50"),
        ({"store": False}, "`store` cannot be false"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.review_queue(make_answer_rows(3), **options)


def test_daily_labels_correct_their_week_in_the_report():
    """The draw oversamples fails, and the weights correct for that."""
    rows = make_answer_rows(320, "good", verdict="pass") + make_answer_rows(80, "bad", verdict="fail")
    for day in range(7):
        with freeze_day(day):
            queue = tw.review_queue(None if day else rows, size=20)
            tw.review_labels([row | {"grade": str("good" in row["answer"])} for row in queue])
    [week] = tw.report().weeks
    assert week.labels == 140
    assert fmean(label.value.passed for label, _ in load_labeled_items()) < 0.68
    assert week.success_by_people.value == pytest.approx(0.8, abs=0.06)


def test_ingestion_preserves_the_recorded_verdicts_of_each_criterion():
    criteria = {"facts": "True?", "tone": "Kind?"}
    tw.run(make_answer_rows(12, verdict_facts="fail", verdict_tone="pass"), criteria=criteria)
    rows = tw.review_queue(make_answer_rows(12), criteria=criteria)
    tw.review_labels([row | {"grade_facts": "pass", "grade_tone": "pass"} for row in rows], criteria=criteria)
    results = tw.calibrate(criteria=criteria).criteria
    assert (results["facts"].confusion["pass"]["fail"], results["tone"].confusion["pass"]["pass"]) == (12, 12)
