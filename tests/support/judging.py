"""Requests, judges and evaluators for the tests of judging."""

import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tareweight.config.judge import Judge
from tareweight.core.items import Answer, Pair
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest
from tareweight.judges.context import JudgingContext
from tareweight.judges.factory import create_evaluator
from tareweight.store.database import Database
from tareweight.store.response_cache import SqlResponseCache

PRICE = {"input": 2, "cached_input": 0.5, "output": 10}
# Each wire format, through its SDK and through `base_url`.
ROUTES = [
    (provider, transport) for provider in ("openai", "azure", "anthropic") for transport in ("sdk", "direct")
]
WAIT_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class EvaluatorHarness:
    """An evaluator and its context. The methods derive the criterion from `judge` and the requests' mode."""

    judge: Judge
    evaluator: Evaluator
    context: JudgingContext

    @property
    def usage(self):
        return self.context.usage

    def judge_requests(self, requests):
        return self.evaluator.judge_requests(self.judge.build_criterion(requests[0].mode), requests)

    def estimate_usage(self, requests):
        return self.evaluator.estimate_usage(self.judge.build_criterion(requests[0].mode), requests)

    def get_signature(self, mode="rubric"):
        return self.evaluator.get_signature(self.judge.build_criterion(mode))


@contextmanager
def open_evaluator(judge, *, store="store.db", budget=None, **context_options):
    """Yield an `EvaluatorHarness` on a new connection to `store`, as a command does. None is no store."""
    with (
        open_context(store=store, budget=budget, **context_options) as context,
        closing(create_evaluator(judge, context)) as evaluator,
    ):
        yield EvaluatorHarness(judge, evaluator, context)


@contextmanager
def open_context(*, store="store.db", budget=None, **context_options):
    if store is None:
        yield JudgingContext(budget_usd=budget, **context_options)
        return
    with closing(Database(Path(store))) as database:
        yield JudgingContext(cache=SqlResponseCache(database), budget_usd=budget, **context_options)


def judge_requests(judge, requests, **options):
    with open_evaluator(judge, **options) as harness:
        return harness.judge_requests(requests)


def make_answer_request(text, **options):
    return JudgeRequest(Answer(id=text, question="Which tree?", answer=text), (text,), **options)


def make_answer_requests(count, start=0):
    return [make_answer_request(f"<{number}>") for number in range(start, start + count)]


def make_pair_request(first, second):
    return JudgeRequest(
        Pair(id="1", question="Which tree?", answer_a=first, answer_b=second), (first, second)
    )


def extract_answer_number(prompt):
    """Return the number of the request from `make_answer_requests` that `prompt` contains."""
    return next(int(tag) for part in prompt.split("<") if (tag := part.partition(">")[0]).isdigit())


def pass_odd_numbers(prompt):
    number = extract_answer_number(prompt)
    return f"It is {number}.\n{'PASS' if number % 2 else 'FAIL'}"


def make_server_judge(server, model="openai/judge", **settings):
    return Judge(model, base_url=server.origin if model.startswith("azure/") else server.url, **settings)


def make_routed_judge(server, monkeypatch, route, name="judge", key="test-key-0123456789", **settings):
    for variable, value in (server.build_environment(key) | {"SERVER_KEY": key}).items():
        monkeypatch.setenv(variable, value)
    provider, transport = route
    if transport == "sdk":
        return Judge(f"{provider}/{name}", **settings)
    return make_server_judge(server, f"{provider}/{name}", api_key_env="SERVER_KEY", **settings)


def wait_until(condition):
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def get_pass_flags(judgements):
    return [judgement.grade and judgement.grade.passed for judgement in judgements]
