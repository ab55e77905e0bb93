import statistics
from collections import defaultdict

import pytest
from scipy.stats import spearmanr

from tareweight.config.models import Config
from tareweight.core.items import select_criterion, select_recorded_judge
from tareweight.core.verdicts import FAIL, PASS, Grade, Vote
from tareweight.inputs.reader import read_dataset
from tests.support.reading import get_input_error, read_all, read_items, read_warnings, write_file
from tests.support.shared import get_shared_path

CRITERIA = {"tone": {}, "facts": {"scale": "1-5"}}
WIDE = "id,answer,human_tone,verdict_tone,Human facts,facts_verdict\n1,x,pass,fail,1,4\n2,y,,pass,5,1"
LONG = "id,answer,criterion,human,verdict\n1,x,tone,pass,fail\n2,y,Tone,,pass\n1,x,facts,1,4\n2,,facts,5,1"
EXPECTED = {
    "tone": [(PASS, FAIL), (None, PASS)],
    "facts": [(Grade(False, 1), Grade(True, 4)), (Grade(True, 5), Grade(False, 1))],
}
DATA = [{"id": 1, "answer": "x"}, {"id": 2, "answer": "y"}]


def get_labels(items):
    return {name: [(item.human, item.verdict) for item in select_criterion(items, name)] for name in CRITERIA}


@pytest.mark.parametrize("text", [WIDE, LONG])
def test_long_and_wide_tables_are_equivalent(text):
    path = write_file(text)
    dataset, items = read_all(path, criteria=CRITERIA)
    assert (get_labels(items), dataset.warnings) == (EXPECTED, [])
    assert [(item.key, item.extra) for item in items] == [(item.key, None) for item in read_items(DATA)]
    assert get_labels(read_items(DATA, labels=path, verdicts=path, criteria=CRITERIA)) == EXPECTED


def test_long_rows_without_ids_merge_by_content():
    rows = [{"answer": text, "criterion": name, "human": "pass"} for name in CRITERIA for text in "xyx"]
    items = read_items(rows, criteria=CRITERIA)
    assert [(item.id, item.answer, len(item.criteria)) for item in items] == [
        ("1", "x", 2),
        ("2", "y", 2),
        ("3", "x", 2),
    ]


def test_inconsistent_long_rows_are_rejected():
    assert "for 'tone'" in get_input_error(write_file(LONG + "\n1,x,tone,fail,fail"), criteria=CRITERIA)
    assert "differ in answer" in get_input_error(write_file(LONG.replace("2,,", "2,z,")), criteria=CRITERIA)


def test_unconfigured_criteria_are_named():
    assert "under `criteria`" in get_input_error(
        write_file(LONG.replace(",1,4", ",1,0").replace("5,1", "0,1"))
    )
    assert (
        "'tone' and 'facts' are not used"
        in read_warnings(write_file(WIDE.replace("facts_verdict", "verdict_facts")))[0]
    )
    assert "lacks 'facts'" in read_warnings(write_file(LONG), criteria=["tone"])[0]


def test_unqualified_label_is_not_applied_to_several_criteria():
    rows = [{"answer": "x", "human": "pass"}]
    dataset, items = read_all(rows, criteria=CRITERIA)
    assert get_labels(items) == {"tone": [(None, None)], "facts": [(None, None)]}
    assert "name no criterion" in dataset.warnings[0]
    assert get_labels(read_items(rows, criteria=CRITERIA, criterion="tone"))["tone"] == [(PASS, None)]
    (batch,) = read_dataset(rows, Config(criteria=CRITERIA).select_criterion("tone")).iter_batches()
    assert get_labels(batch)["tone"] == [(None, None)]


def test_every_rater_row_has_every_verdict():
    path = write_file("id,rater,criterion,human,verdict\n1,r,tone,pass,fail\n1,s,facts,2,4")
    assert get_labels(read_items(path, criteria=CRITERIA)) == {
        "tone": [(PASS, FAIL), (None, FAIL)],
        "facts": [(None, Grade(True, 4)), (Grade(False, 2), Grade(True, 4))],
    }


def test_label_file_replaces_only_its_own_criteria():
    labels = [{"id": 1, "rater": "r", "criterion": "tone", "human": "fail"}]
    items = read_items(write_file(WIDE), labels=labels, criteria=CRITERIA)
    assert [
        (item.rater, item.criteria["tone"].human, item.criteria["facts"].human) for item in items[:2]
    ] == [
        ("", None, Grade(False, 1)),
        ("r", FAIL, None),
    ]


def test_pair_orders_merge_for_each_criterion():
    path = write_file("id,criterion,order,winner\n1,tone,ab,a\n1,facts,ba,tie\n1,tone,ba,b")
    (pair,) = read_items(path, criteria=CRITERIA)
    assert pair.criteria["tone"].votes == (Vote("ab", 0), Vote("ba", 1))
    assert pair.criteria["facts"].votes == (Vote("ba", 0.5),)


def test_criterion_takes_verdicts_of_its_judge():
    verdicts = write_file("id,judge,verdict\n1,tone,fail\n1,j,4\n2,j,2")
    criteria = CRITERIA | {"facts": {"scale": "1-5", "recorded_by": "j"}}
    assert get_labels(read_items(DATA, verdicts=verdicts, criteria=criteria)) == {
        "tone": [(None, FAIL), (None, None)],
        "facts": [(None, Grade(True, 4)), (None, Grade(False, 2))],
    }


@pytest.mark.parametrize("is_joined", [False, True])
def test_all_judges_are_read_in_one_pass(is_joined):
    rows = iter(
        [
            {"id": 1, "judge": "j", "verdict": 1},
            {"id": 2, "judge": "k", "verdict": 1},
            {"id": 1, "judge": "k", "verdict": 0},
        ]
    )
    dataset = read_dataset(
        DATA if is_joined else rows, Config(), verdicts=rows if is_joined else None, all_judges=True
    )
    (items,) = dataset.iter_batches()
    assert dataset.recorded_judges == ("j", "k")
    assert [[item.verdict for item in select_recorded_judge(items, name)] for name in "jk"] == [
        [PASS, None],
        [FAIL, PASS],
    ]


def test_panel_members_read_columns_named_after_them():
    judge = {"panel": [{"recorded_by": "j"}, {"recorded_by": "k"}]}
    (item,) = read_items([{"answer": "x", "j": "pass", "K": "fail"}], judge=judge)
    assert {name: record.verdict for name, record in item.recorded.items()} == {"j": PASS, "k": FAIL}


def read_shared_items(name, **settings):
    answers, labels, verdicts = (
        get_shared_path(f"data/{name}/{stem}.jsonl.gz") for stem in ("answers", "labels", "verdicts")
    )
    return read_items(answers, labels=labels, verdicts=verdicts, **settings)


def test_summeval_reproduces_published_correlations():
    expected = {"coherence": 0.5717, "consistency": 0.5040, "fluency": 0.4700, "relevance": 0.5898}
    criteria = dict.fromkeys(expected) | {"fluency": {"scale": "1-3", "human_scale": "1-5"}}
    items = read_shared_items("summeval", judge={"scale": "1-5"}, criteria=criteria)
    assert len(items) == 1600
    for name, rho in expected.items():
        scores = [
            (item.human.score, item.verdict.score) for item in select_criterion(items, name) if item.verdict
        ]
        assert spearmanr(scores).statistic == pytest.approx(rho, abs=0.001)


def test_mtrag_reproduces_published_recall():
    judge = {"scale": "0-1", "human_scale": "1-4"}
    items = read_shared_items("mtrag", judge=judge, criterion="faithfulness", recorded_by="rl_f")
    scores = defaultdict(list)
    for item in select_criterion(items, "faithfulness"):
        if item.human:
            scores[item.id, item.verdict.passed].append(item.human.score)
    unfaithful = [passed for (_, passed), values in scores.items() if statistics.median(values) < 3]
    assert (len(scores), len(unfaithful), unfaithful.count(False)) == (477, 74, 61)
