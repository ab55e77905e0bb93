from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tareweight.config.judge import Judge
from tareweight.core.labels import Label
from tareweight.core.verdicts import FAIL, PASS, Grade
from tareweight.store.copy import copy_store
from tareweight.store.database import Database
from tareweight.store.project import Store


def list_history(project, key=1):
    return [
        (entry.label.value, entry.is_current, entry.is_withdrawal)
        for entry in project.labels.load_history(key)
    ]


def test_label_round_trips_with_every_field(project):
    label = Label(
        key=-1,
        value=Grade(True, 3.0, "correct"),
        criterion="tone",
        rater="first",
        source="daily",
        created_at=5.0,
        inclusion_probability=0.25,
        note="東京",
        rubric="Be kind.",
        was_verdict_visible=True,
    )
    project.labels.save([label])
    assert project.labels.load(None, criterion="tone") == project.labels.load(None, criterion=None) == [label]
    assert project.labels.load(None) == []


def test_changed_label_is_appended_and_identical_label_is_not(project):
    for value in (PASS, PASS, FAIL, FAIL, PASS):
        project.labels.save([Label(key=1, value=value)])
    assert list_history(project) == [(PASS, False, False), (FAIL, False, False), (PASS, True, False)]
    assert project.labels.count_calibration_labels(pairs=False) == (1, 0)


def test_withdrawal_keeps_history_and_other_labels(project):
    sources = [("first", "daily"), ("first", "file"), ("second", "daily")]
    project.labels.save([Label(key=1, value=FAIL, rater=rater, source=source) for rater, source in sources])
    for _ in range(2):
        project.labels.withdraw(1, "first")
    assert {(label.rater, label.source) for label in project.labels.load(None, keys=[1])} == set(sources[1:])
    project.labels.save([Label(key=1, value=FAIL, rater="first", source="daily")])
    assert list_history(project)[3:] == [(FAIL, False, True), (FAIL, True, False)]


def test_score_passes_by_the_current_scale(project):
    project.labels.save([Label(key=1, value=Grade(True, 7.0))])
    assert project.labels.load(Judge(scale="1-10", pass_at=8))[0].value == Grade(False, 7.0)


def test_concurrent_revisions_are_all_kept(project):
    with ThreadPoolExecutor(4) as writers:
        list(writers.map(project.labels.save, ([Label(key=1, value=PASS, note=str(n))] for n in range(12))))
    assert sorted(is_current for _, is_current, _ in list_history(project)) == [False] * 11 + [True]


def test_copy_appends_only_newer_revisions(project, tmp_path):
    project.labels.save([Label(key=key, value=PASS, created_at=2) for key in (1, 2)])
    with closing(Store(Database(tmp_path / "local.db"), project.project)) as local:
        local.labels.save([Label(key=1, value=FAIL, created_at=1), Label(key=2, value=FAIL, created_at=3)])
        for _ in range(2):
            copy_store(local.database, project.database)
    assert list_history(project, 1) == [(PASS, True, False)]
    assert list_history(project, 2) == [(PASS, False, False), (FAIL, True, False)]


def test_human_pass_mark_is_applied_to_ordered_labels_and_to_the_human_scale(project):
    project.labels.save(
        [Label(key=1, value=Grade(False, 2.0, "partial")), Label(key=2, value=Grade(False, 3.0))]
    )
    ordered = Judge(scale=["wrong", "partial", "correct"], pass_at="partial")
    assert project.labels.load(ordered, keys=[1])[0].value == Grade(True, 2.0, "partial")
    numeric = Judge(scale="1-10", human_scale="1-4", human_pass_at=3)
    assert project.labels.load(numeric, keys=[2])[0].value == Grade(True, 3.0)
