"""The interface for sending HTTP requests to a hosted provider."""

from collections.abc import Mapping
from typing import Final, NamedTuple, Protocol

from tareweight.config.judge import Judge

BASE_URL_VARIABLES: Final = {
    "openai": "OPENAI_BASE_URL",
    "azure": "AZURE_OPENAI_ENDPOINT",
    "anthropic": "ANTHROPIC_BASE_URL",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL",
    "vertex": "ANTHROPIC_VERTEX_BASE_URL",
    "foundry": "ANTHROPIC_FOUNDRY_BASE_URL",
}
ANTHROPIC_FORMAT_PROVIDERS: Final = frozenset({"anthropic", "bedrock", "vertex", "foundry"})
MAX_RESPONSE_BYTES: Final = 4_000_000  # about a million tokens
MAX_LOGPROBS_RESPONSE_BYTES: Final = 32_000_000  # each token then takes about a kilobyte
MAX_DOWNLOAD_BYTES: Final = 1_000_000_000  # of a batch's results


def get_max_response_bytes(judge: Judge) -> int:
    has_logprobs = judge.logprobs or "logprobs" in judge.extra_body
    return MAX_LOGPROBS_RESPONSE_BYTES if has_logprobs else MAX_RESPONSE_BYTES


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]  # case-insensitive
    body: bytes


class Transport(Protocol):
    """Sends single requests. Any status is returned; a connection failure raises `RetryableError`."""

    display_url: str  # the base URL without credentials or query

    async def send_request(self, path: str, body: bytes | None = None) -> HttpResponse:
        """POST a JSON `body`, or GET if it is None."""

    async def upload_file(self, path: str, content: bytes) -> HttpResponse:
        """POST the JSONL input file of a batch."""

    async def close(self) -> None: ...
