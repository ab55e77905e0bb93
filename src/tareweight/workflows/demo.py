"""`tare demo`: an audit of a local model on bundled examples, live or replayed."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

from msgspec import Struct, json

from tareweight.core.errors import JudgeError
from tareweight.core.hashing import compute_digest
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse
from tareweight.probes.suite import ProbeRun
from tareweight.render.messages.audit import DEMO_NEXT_STEP, describe_finding_progress, list_demo_warnings
from tareweight.render.messages.findings import build_probe_finding
from tareweight.results.audit import AuditResult
from tareweight.workflows.audit.workflow import run_audit
from tareweight.workflows.context import CommandContext

DEMO_MODEL: Final = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEMO_SETTINGS: Final[dict[str, Any]] = {"config": False, "store": False, "judge": DEMO_MODEL}
DEMO_PAIRS_PATH: Final = Path(__file__).parents[1] / "demo" / "pairs.jsonl"
RECORDING_PATH: Final = DEMO_PAIRS_PATH.with_name("replies.json")


class ReplayProvider(Struct):
    """A provider that replays the model's recorded replies. Its fields are the recording's JSON keys."""

    version: str
    replies: dict[str, str | None]  # by the digest of the prompt

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        prompt_digest = compute_digest(prompt)
        if prompt_digest not in self.replies:
            raise JudgeError(
                f"The demo's recording has no reply to prompt {prompt_digest}. Run scripts/record_demo.py."
            )
        return ModelResponse(self.replies[prompt_digest], self.version, cost=0.0)

    async def close(self) -> None:
        """Do nothing: there is no resource to release."""


def load_recording() -> ReplayProvider:
    return json.decode(RECORDING_PATH.read_bytes(), type=ReplayProvider)


def run_demo(context: CommandContext, *, recorded: bool, print_line: Callable[[str], None]) -> AuditResult:
    """Audit the demo model, replaying its replies if `recorded` or if the `local` extra is missing.

    A live audit passes each finding to `print_line` as its probe ends, and stops at the first failure.
    `context` must be opened with `DEMO_SETTINGS`, so that the user's config, store and lockfile are not used.
    """
    has_local_extra = all(map(find_spec, ("torch", "transformers")))
    is_replayed = recorded or not has_local_extra
    if is_replayed:
        context.provider = load_recording()

    def report_test(run: ProbeRun, name: str) -> None:
        finding = build_probe_finding(run, name, context.config.judge)
        print_line(describe_finding_progress(name, finding, run.sample.criterion.mode))

    result = run_audit(context, DEMO_PAIRS_PATH, report_test=None if is_replayed else report_test)
    assert isinstance(result, AuditResult)
    return replace(
        result,
        calls=0 if is_replayed else result.calls,
        judge_cost=None,
        warnings=list_demo_warnings(is_replayed=is_replayed, has_local_extra=has_local_extra),
        next_steps=[DEMO_NEXT_STEP],
    )
