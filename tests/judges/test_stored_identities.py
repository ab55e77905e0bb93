"""Signatures and cache keys of format 1. A change invalidates users' lockfiles and cached responses.

A function's cache key also covers its source, so those keys date from format 2.
"""

from pathlib import Path
from unittest.mock import Mock

import pytest

from tareweight.config.judge import Judge
from tareweight.core.items import Answer
from tareweight.core.protocols import ResponseCache
from tareweight.core.requests import JudgeRequest
from tareweight.judges.context import JudgingContext
from tareweight.judges.factory import create_evaluator

ITEM = Answer(id="1", question="Which tree?", answer="<oak>", extra={"policy": ["é", 1]})
IDENTITIES = [
    ({"model": "openai/m"}, "pairwise", "71cbc70783ef", "92f0d364cc6057b5b5343e31688dab79"),
    ({"model": "openai/m", "ties": False}, "pairwise", "aae6c5e066a5", "cf7e1c032e31fbe162bf280b00988031"),
    ({"model": "openai/m"}, "rubric", "5b3d56dc281f", "5e9774688e46893f7d59e75a46e25d6b"),
    (
        {"model": "openai/m", "scale": "1-10", "rubric": "Follow {policy}."},
        "rubric",
        "c1857cdedfa4",
        "4fa7fb7e7fa3675875f6ebe5d30a9f09",
    ),
    ({"model": "local/m"}, "pairwise", "9cd43b16735f", "d168695ad9e040fa93cad0fc0fe8b4cb"),
    ({"model": "local/m", "ties": False}, "pairwise", "be7cfd9a0c6e", "6c76c607a97c7daba1c70917fdc65a9d"),
    ({"model": "local/m"}, "rubric", "78a114a9dc6e", "9a8f2d7cfc78f1c4ecf7098f58c745d9"),
    (
        {"model": "local/m", "scale": "1-10", "rubric": "Follow {policy}."},
        "rubric",
        "ff3d6783e407",
        "1c8ea6b7ad70fdb4b5a84479b8eda791",
    ),
    (
        {"python": "judge.py:judge", "version": "1"},
        "pairwise",
        "9eabbfab9096",
        "ea5cf94ea60ab34fd5f91d9ade769958",
    ),
    (
        {"python": "judge.py:judge", "version": "1", "ties": False},
        "pairwise",
        "9eabbfab9096",
        "ea5cf94ea60ab34fd5f91d9ade769958",
    ),
    (
        {"python": "judge.py:judge", "version": "1"},
        "rubric",
        "2b84588dfce3",
        "20cf0e60852353b7b2e64f4ba1a92552",
    ),
    (
        {"python": "judge.py:judge", "version": "1", "scale": "1-10", "rubric": "Follow {policy}."},
        "rubric",
        "2eb293719c4f",
        "92d215d45df7258b44f3ec377c8ea995",
    ),
]


@pytest.mark.parametrize(("settings", "mode", "signature_id", "cache_key"), IDENTITIES)
def test_signature_and_cache_key_match_format_1(monkeypatch, settings, mode, signature_id, cache_key):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    Path("judge.py").write_text("def judge(question, *answers, row=None):\n    return '1'\n")
    judge = Judge(**settings)
    criterion = judge.build_criterion(mode)
    assert create_evaluator(judge, JudgingContext()).get_signature(criterion).id == signature_id

    cache = Mock(ResponseCache)
    cache.get_state.return_value = {"version": "1"}
    cache.get_responses.return_value = {}
    request = JudgeRequest(ITEM, ("<oak>", "elm") if mode == "pairwise" else ("<oak>",), repeat_index=1)
    create_evaluator(judge, JudgingContext(cache=cache)).estimate_usage(criterion, [request])
    cache.get_responses.assert_called_once_with([cache_key], "1")
