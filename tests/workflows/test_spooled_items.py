import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.core.items import Answer
from tareweight.stats.grouping import group_rows, pair_group_members
from tareweight.workflows.spooled_items import SpooledItems
from tests.support.comparison_fixtures import make_answer_rows, run_compare, run_rank
from tests.support.synthetic_data import judge_pair_fairly


@given(st.lists(st.text(max_size=20), max_size=10), st.slices(10))
def test_spooled_items_behave_as_a_list(texts, index_range):
    items = [Answer(id=str(index), answer=text) for index, text in enumerate(texts)]
    spooled = SpooledItems(Answer, items)
    assert (list(spooled), list(reversed(spooled)), spooled[index_range]) == (
        items,
        items[::-1],
        items[index_range],
    )


@given(st.lists(st.integers(0, 4), max_size=20))
def test_groups_match_a_dictionary(keys):
    expected = [[index for index, other in enumerate(keys) if other == key] for key in dict.fromkeys(keys)]
    groups = group_rows(np.array(keys))
    assert [groups.get_rows(index) for index in range(len(groups))] == expected


@given(st.lists(st.integers(1, 7), min_size=1, max_size=5))
def test_distances_give_every_pair_of_a_group_once(sizes):
    ends = np.cumsum(sizes)
    expected = [
        pair
        for end, size in zip(ends, sizes, strict=True)
        for pair in combinations(range(end - size, end), 2)
    ]
    pairs = np.hstack([pair_group_members(np.array(sizes), distance) for distance in (1, 2, 3)])
    assert sorted(tuple(sorted(pair)) for pair in pairs.T) == expected


@pytest.mark.parametrize("run_command", [run_compare, run_rank])
def test_text_that_is_not_judged_is_not_held(run_command, monkeypatch):
    monkeypatch.setattr("tareweight.workflows.spool_file._MAX_IN_MEMORY_BYTES", 1)
    held_bytes = []

    def judge_pair(question, answer_1, answer_2):
        held_bytes.append(tracemalloc.get_traced_memory()[0])
        return judge_pair_fairly(question, answer_1, answer_2)

    rows = make_answer_rows(1500, system="old") + make_answer_rows(1500, 1, system="new")
    run_command(rows[::100], judge=judge_pair_fairly)  # imports the modules
    tracemalloc.start()
    try:
        result = run_command((row | {"notes": row["id"].ljust(10_000)} for row in rows), judge=judge_pair)
    finally:
        tracemalloc.stop()
    assert result.exit_code == 0 and max(held_bytes) < len(rows) * 10_000 / 4


def test_many_systems_are_ranked_on_a_linear_number_of_graded_comparisons(monkeypatch):
    rng, rates = np.random.default_rng(0), np.append(np.full(29, 0.4), 0.8)
    rows = [
        {"id": case, "system": f"s{index:02}", "verdict": "pass" if passed else "fail"}
        for (case, index), passed in np.ndenumerate(rng.random((100, 30)) < rates)
    ]
    complete = run_rank(rows, top=1)
    monkeypatch.setattr("tareweight.metrics.battles.MAX_GRADED_COMPARISONS", 12_000)
    sampled = run_rank(rows, top=1)
    assert (complete.battles, sampled.battles, sampled.top, sampled.verdict) == (
        43_500,
        12_000,
        ["s29"],
        "pass",
    )
    assert sampled.systems[0].strength == pytest.approx(complete.systems[0].strength, abs=0.1)
