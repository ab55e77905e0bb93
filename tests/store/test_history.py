"""Runs are appended: each reads back whole, and the current rows follow from the runs that remain."""

import random
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pytest
from msgspec import json
from sqlalchemy import func, select

from tareweight.core.items import Answer, Pair
from tareweight.core.labels import Label
from tareweight.core.verdicts import FAIL, PASS, Grade, Vote
from tareweight.store import trends
from tareweight.store.copy import copy_store
from tareweight.store.database import Database
from tareweight.store.export import iter_comparisons, iter_output_batches
from tareweight.store.project import Store
from tareweight.store.records import (
    CriterionRecord,
    JudgementColumns,
    OutputBatch,
    RunRecord,
    StoredJudgement,
)
from tareweight.store.schema import comparisons, current_outputs, item_versions
from tareweight.store.tags import match_tag

CRITERIA = ("", "tone")


class RunSpec(NamedTuple):
    record: RunRecord
    topics: dict  # by key
    verdicts: dict  # by criterion, then by key


def make_batch(topics, verdicts):
    keys = np.array(list(topics))
    missing = np.full(len(keys), np.nan)
    judgements = {}
    for criterion, passed_by_key in verdicts.items():
        passed = np.array([passed_by_key.get(key) for key in topics], float)
        judgements[criterion] = JudgementColumns(
            inclusion_probabilities=passed * 0 + 0.5, passed=passed, scores=missing
        )
    return OutputBatch(
        keys=keys,
        occurrences=keys * 7919,
        questions=keys,
        ids=list(map(str, topics)),
        systems=[""] * len(keys),
        bodies=[
            json.encode(Answer(id=str(key), key=key, answer="a", extra={"topic": topic}))
            for key, topic in topics.items()
        ],
        timestamps=missing,
        costs=missing,
        latencies=missing,
        clean=keys % 2.0,
        checks={"odd": keys % 2.0},
        triggers={"hedge": missing},
        similarity={},
        slices={"topic": list(topics.values())},
        judgements=judgements,
    )


def make_random_run(rng, index):
    keys = rng.sample(range(1, 9), rng.randint(1, 6))
    criteria = {name: CriterionRecord(rng.choice("AB")) for name in CRITERIA if rng.random() < 0.6}
    record = RunRecord(
        id=f"run-{index}",
        created_at=float(index),
        verdict=rng.choice(["pass", "fail", "invalid"]),
        in_trends=rng.random() < 0.8,
        criteria=criteria,
    )
    verdicts = {name: {key: rng.random() < 0.5 for key in keys if rng.random() < 0.6} for name in criteria}
    return RunSpec(record, {key: rng.choice("xyz") for key in keys}, verdicts)


def save_run(project, run):
    entries = list(run.topics.items())
    batches = (
        make_batch(dict(entries[start : start + 4]), run.verdicts) for start in range(0, len(entries), 4)
    )
    project.runs.save(run.record, batches)


def compute_expected_rows(runs):
    """Fold the runs into each key's (run, topic, {criterion: (judge, verdict)})."""
    rows = {}
    for run in runs:
        rank = run.record.in_trends, run.record.verdict != "invalid"
        for key, topic in run.topics.items():
            previous, _, judged = rows.get(key, (None, None, {}))
            if previous and (previous.in_trends, previous.verdict != "invalid") > rank:
                continue
            for name, criterion in run.record.criteria.items():
                if key in run.verdicts[name] or judged.get(name, [None])[0] != criterion.judge:
                    judged = judged | {name: (criterion.judge, run.verdicts[name].get(key))}
            rows[key] = run.record, topic, judged
    return rows


def assert_outputs_match(project, run_id, expected_rows):
    actual = [
        (
            key,
            batch.run_ids[batch.outputs.run[index]],
            json.decode(batch.outputs.body[index])["extra"]["topic"],
            {
                name: (judged.judge[index], judged.passed[index])
                for name, judged in batch.judgements.items()
                if judged.judge[index]
            },
        )
        for batch in iter_output_batches(project, run_id, CRITERIA)
        for index, key in enumerate(batch.outputs.key)
    ]
    assert sorted(actual) == [
        (key, record.id, topic, {name: entry for name, entry in judged.items() if entry[1] is not None})
        for key, (record, topic, judged) in sorted(expected_rows.items())
    ]


def assert_store_matches(project, runs):
    expected_rows = compute_expected_rows(runs)
    assert_outputs_match(project, None, expected_rows)
    assert sorted(item.key for item in project.items.load(Answer)) == sorted(expected_rows)
    for run in runs:
        assert_outputs_match(project, run.record.id, compute_expected_rows([run]))
    for name in CRITERIA:
        expected = {
            key: judged.get(name, (None, None))
            for key, (record, _, judged) in expected_rows.items()
            if record.in_trends
        }
        actual = {}
        if trend := project.trends.load_criteria([name]).get(name):
            columns = trend.take(slice(None))
            assert (
                columns["checks.odd"].tolist() == columns["clean"].tolist() == (columns["key"] % 2).tolist()
            )
            for key, judge, passed in zip(columns["key"], columns["judge"], columns["passed"], strict=True):
                actual[key] = [*trend.judges, None][judge], None if np.isnan(passed) else bool(passed)
        assert actual == expected


@pytest.mark.parametrize("seed", range(4))
def test_random_saves_and_deletions_match_a_fold_of_the_runs(project, seed, monkeypatch):
    monkeypatch.setattr(trends, "ROWS_PER_PARTITION", 3)
    rng = random.Random(seed)
    runs = [make_random_run(rng, index) for index in range(7)]
    for run in runs:
        save_run(project, run)
    assert_store_matches(project, runs)
    while runs:
        project.runs.delete(runs.pop(rng.randrange(len(runs))).record.id)
        assert_store_matches(project, runs)
    with project.database.transaction() as connection:
        assert connection.scalar(select(func.count()).select_from(item_versions)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_merged_stores_match_one_store_with_all_runs(project, seed, tmp_path):
    rng = random.Random(seed)
    runs = [make_random_run(rng, index) for index in range(8)]
    with closing(Store(Database(tmp_path / "local.db"), project.project)) as local:
        for run in runs:
            save_run(rng.choice([project, local]), run)
        for _ in range(2):
            copy_store(local.database, project.database)
    assert_store_matches(project, runs)


def test_deletion_keeps_labelled_items_and_counts_its_rows(project):
    record = RunRecord(id="run", criteria={"": CriterionRecord("A", "Be right.", {"model": "m"})})
    save_run(project, RunSpec(record, {1: "x", 2: "y"}, {"": {1: True}}))
    project.labels.save([Label(key=2, value=FAIL)])
    assert [vars(run) for run in project.runs.load_all()] == [vars(record) | {"row_count": 2}]
    assert project.runs.count_rows("run") == {"rows": 2, "judgements": 1}
    project.runs.delete("run")
    assert (project.runs.find("run"), project.items.find_keys([1, 2]), len(project.labels.load(None))) == (
        None,
        [2],
        1,
    )


def test_outputs_are_filtered_by_tag(project):
    save_run(project, RunSpec(RunRecord(id="run"), {1: "x", 2: "%", 3: "%"}, {}))

    def find_keys(*tag):
        with project.database.transaction() as connection:
            query = select(current_outputs.c.key).where(match_tag(current_outputs.c.tag_set, *tag))
            return sorted(connection.scalars(query))

    assert find_keys("slice", "topic", "%") == [2, 3]
    assert find_keys("check", "odd", "false") == [2]
    assert find_keys("check", "hedge") == []


def test_judgements_outside_runs_are_found_by_judge_and_stay_out_of_trends(project):
    save_run(
        project,
        RunSpec(
            RunRecord(id="run", criteria={"": CriterionRecord("A")}),
            {1: "x", 2: "x"},
            {"": {1: True, 2: True}},
        ),
    )
    scored = StoredJudgement(Grade(False, 1.0, "wrong"), "Why.", probabilities={"wrong": 0.75})
    unscored = StoredJudgement(None, error="timeout", cause="timed out")
    project.judgements.save("calibration", "A", {2: scored})
    project.judgements.save("calibration", "A", {3: unscored})
    assert project.judgements.load_by_judge("A") == {1: StoredJudgement(PASS), 2: scored, 3: unscored}
    assert project.judgements.load_by_judge("B") == {}
    assert project.trends.load_criteria([""])[""].columns["passed"].tolist() == [1, 1]


def test_second_judge_supersedes_votes_without_erasing_them(project):
    project.items.save([Pair(id="1", key=1)])
    for judge, winner in (("A", 0.0), ("B", 1.0)):
        project.comparisons.save(
            judge, [Pair(id="1", key=1, votes=(Vote("ab", winner), Vote("ba", None, cause="cut off")))]
        )
    assert [(row.judge, row.ab, row.cause_ba) for row in iter_comparisons(project)] == [("B", 1.0, "cut off")]
    with project.database.transaction() as connection:
        assert sorted(connection.execute(select(comparisons.c.judge, comparisons.c.ab))) == [
            ("A", 0.0),
            ("B", 1.0),
        ]
