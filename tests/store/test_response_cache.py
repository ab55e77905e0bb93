from concurrent.futures import ThreadPoolExecutor

import pytest

from tareweight.core.responses import ModelResponse


@pytest.fixture
def cache(project):
    return project.responses


def test_response_round_trips_under_its_version_only(cache):
    response = ModelResponse("NUL \0, 東京 and '; --", "v\0", "length", 10, 5, 2, 1, 0.25)
    cache.add_responses([("key", response)])
    assert cache.get_responses(["key", "other"], "v\0") == {"key": response}
    assert cache.get_responses(["key"], "v") == {}


def test_first_response_is_kept(cache):
    for text in ("first", "second"):
        cache.add_responses([("key", ModelResponse(text, "v"))])
    assert cache.get_responses(["key"], "v")["key"].text == "first"


def test_concurrent_writers_of_the_same_keys_lose_nothing(cache):
    rows = [(str(index), ModelResponse(str(index), "v")) for index in range(3000)]
    with ThreadPoolExecutor(4) as writers:
        list(writers.map(cache.add_responses, [rows, rows[::-1], rows[::2], rows[::-3]]))
    assert cache.get_responses(dict(rows), "v") == dict(rows)


def test_state_is_updated_and_deleted_for_one_judge(cache):
    cache.update_state("one", {"version": "1", "cap": "9"})
    cache.update_state("two", {"cap": "8"})
    cache.update_state("one", {"version": "2\0", "cap": None})
    assert (cache.get_state("one"), cache.get_state("two")) == ({"version": "2\0"}, {"cap": "8"})


def test_one_of_concurrent_claims_succeeds(cache):
    with ThreadPoolExecutor(4) as claimants:
        outcomes = list(claimants.map(lambda value: cache.claim_state("judge", "batch", value), "abcd"))
    assert outcomes.count(True) == 1
    assert cache.get_state("judge") == {"batch": "abcd"[outcomes.index(True)]}
