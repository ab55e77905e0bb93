"""Record the demo model's replies for `tare demo --recorded`. This needs the `local` extra.

Run it after changing the demo's pairs, the prompts or the probes: only new prompts are sent to the model.
After changing the local provider, delete the recording first.
"""

from msgspec import json

from tareweight.api.context import open_context
from tareweight.config.judge import Judge
from tareweight.core.atomic_write import write_text_atomically
from tareweight.core.hashing import compute_digest
from tareweight.core.protocols import Provider
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse
from tareweight.providers.local.provider import LocalProvider
from tareweight.workflows.audit.workflow import run_audit
from tareweight.workflows.demo import (
    DEMO_MODEL,
    DEMO_PAIRS_PATH,
    DEMO_SETTINGS,
    RECORDING_PATH,
    ReplayProvider,
    load_recording,
)


class RecordingProvider:
    """Records the replies of `model`, reusing those in `previous` if the model version is unchanged."""

    def __init__(self, model: Provider, previous: ReplayProvider) -> None:
        self.recording = ReplayProvider("", {})
        self._model = model
        self._previous = previous

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        prompt_digest = compute_digest(prompt)
        # The version is unknown until the audit's first call, which is sent alone, has reached the model.
        is_same_version = self._previous.version == self.recording.version
        provider = (
            self._previous if is_same_version and prompt_digest in self._previous.replies else self._model
        )
        response = await provider.complete_prompt(request, prompt)
        self.recording.version = response.version
        self.recording.replies[prompt_digest] = response.text
        # Saving each new reply lets an interrupted recording resume.
        if provider is self._model and is_same_version:
            save_recording(ReplayProvider(response.version, self._previous.replies | self.recording.replies))
        return response

    async def close(self) -> None:
        await self._model.close()


def save_recording(recording: ReplayProvider) -> None:
    write_text_atomically(
        RECORDING_PATH, json.format(json.encode(recording, order="sorted"), indent=1).decode() + "\n"
    )


def main() -> None:
    previous = load_recording() if RECORDING_PATH.exists() else ReplayProvider("", {})
    recorder = RecordingProvider(LocalProvider(Judge(DEMO_MODEL), None), previous)
    with open_context(**DEMO_SETTINGS) as context:
        context.provider = recorder
        print(run_audit(context, DEMO_PAIRS_PATH).summary)
    save_recording(recorder.recording)


if __name__ == "__main__":
    main()
