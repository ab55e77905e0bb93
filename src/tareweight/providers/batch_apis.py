"""One interface to the batch APIs of OpenAI and Anthropic."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from typing import Any, Final, NamedTuple
from urllib.parse import quote

from msgspec import json

from tareweight.providers.error_classification import extract_error_message, parse_body, unwrap_error
from tareweight.providers.errors import NotFoundError
from tareweight.providers.http_provider import HttpProvider

MAX_CLOCK_SKEW_SECONDS: Final = 600
# Anthropic's batch results have an error type but no HTTP status.
_ANTHROPIC_ERROR_STATUSES: Final = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
}


class BatchItemResponse(NamedTuple):
    """The status and decoded body that a synchronous request would have received."""

    status: int
    body: Any


class CompletedBatch(NamedTuple):
    responses: dict[str, BatchItemResponse | None]  # by key; None if the batch expired or was cancelled first
    error: Any = None  # the provider's error, if the whole batch failed
    has_deleted_results: bool = False

    @property
    def is_queue_full(self) -> bool:
        """Whether the batch was rejected, unbilled, because too many tokens were already enqueued."""
        return bool(self.error) and "token_limit_exceeded" in extract_error_message(self.error)


class BatchApi(ABC):
    path: str  # the endpoint that creates and lists batches
    _cursor_parameter: str

    def __init__(self, provider: HttpProvider) -> None:
        self._provider = provider

    @abstractmethod
    async def prepare_request(self, bodies: Mapping[str, Any], token: str) -> bytes:
        """Return the body of the request that creates a batch. Nothing is billed until it is sent."""

    @abstractmethod
    def matches_submission(self, batch: Any, token: str, request_count: int) -> bool:
        """Return whether a listed `batch` may be the one that was submitted with `token`."""

    async def fetch_results(self, batch_id: str) -> CompletedBatch | None:
        """Return None while the batch is in progress."""
        try:
            return await self._download_results(batch_id)
        except NotFoundError:
            return CompletedBatch({}, has_deleted_results=True)

    @abstractmethod
    async def _download_results(self, batch_id: str) -> CompletedBatch | None: ...

    @abstractmethod
    def _get_creation_time(self, batch: Any) -> float: ...

    async def list_batches(self, created_after: float) -> AsyncIterator[Any]:
        """Yield the provider's batches back to the Unix time `created_after`, newest first."""
        query = "limit=100"
        while True:
            page = json.decode(await self._fetch_body(f"{self.path}?{query}"))
            for batch in page["data"]:
                if self._get_creation_time(batch) < created_after - MAX_CLOCK_SKEW_SECONDS:
                    return
                yield batch
            if not (page.get("has_more") and page["data"]):
                return
            query = f"limit=100&{self._cursor_parameter}={quote(page['data'][-1]['id'])}"

    async def _fetch_body(self, path: str) -> bytes:
        return await self._provider.fetch_with_retries(lambda transport: transport.send_request(path))

    async def _fetch_json_lines(self, path: str) -> list[Any]:
        return [parse_body(line) for line in (await self._fetch_body(path)).splitlines() if line.strip()]


class OpenAiBatchApi(BatchApi):
    path = "batches"
    _cursor_parameter = "after"
    _endpoint = "/v1/chat/completions"

    async def prepare_request(self, bodies: Mapping[str, Any], token: str) -> bytes:
        requests = [
            {"custom_id": key, "method": "POST", "url": self._endpoint, "body": body}
            for key, body in bodies.items()
        ]
        content = json.Encoder().encode_lines(requests)
        file = await self._provider.fetch_with_retries(
            lambda transport: transport.upload_file("files", content)
        )
        return json.encode(
            {
                "input_file_id": json.decode(file)["id"],
                "endpoint": self._endpoint,
                "completion_window": "24h",
                "metadata": {"tare": token},
            }
        )

    def matches_submission(self, batch: Any, token: str, request_count: int) -> bool:
        return (batch.get("metadata") or {}).get("tare") == token

    async def _download_results(self, batch_id: str) -> CompletedBatch | None:
        batch = json.decode(await self._fetch_body(f"{self.path}/{quote(batch_id)}"))
        if batch["status"] not in ("completed", "failed", "expired", "cancelled"):
            return None
        responses: dict[str, BatchItemResponse | None] = {}
        has_deleted_results = False
        for file_id in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
            try:
                lines = await self._fetch_json_lines(f"files/{quote(file_id)}/content")
            except NotFoundError:  # the other file's results are still billed and usable
                has_deleted_results = True
                continue
            for line in lines:
                if response := line.get("response"):
                    responses[line["custom_id"]] = BatchItemResponse(
                        response["status_code"], response.get("body")
                    )
                elif line["error"].get("code") not in ("batch_expired", "batch_cancelled"):
                    responses[line["custom_id"]] = BatchItemResponse(500, line)
        if batch["status"] != "failed":
            return CompletedBatch(responses, has_deleted_results=has_deleted_results)
        return CompletedBatch(responses, (batch.get("errors") or {}).get("data") or "no reason was given")

    def _get_creation_time(self, batch: Any) -> float:
        return float(batch["created_at"])


class AnthropicBatchApi(BatchApi):
    path = "v1/messages/batches"
    _cursor_parameter = "after_id"

    async def prepare_request(self, bodies: Mapping[str, Any], token: str) -> bytes:
        return json.encode({"requests": [{"custom_id": key, "params": body} for key, body in bodies.items()]})

    def matches_submission(self, batch: Any, token: str, request_count: int) -> bool:
        # These batches have no metadata, so only the keys of their results identify them for certain.
        return bool(sum(batch["request_counts"].values()) == request_count)

    async def _download_results(self, batch_id: str) -> CompletedBatch | None:
        batch_path = f"{self.path}/{quote(batch_id)}"
        batch = json.decode(await self._fetch_body(batch_path))
        if batch["processing_status"] != "ended":
            return None
        # `results_url` is used only if it is under the base URL, so that the key is sent to no other host.
        results_url = batch.get("results_url") or ""
        _, base_url, relative_path = results_url.partition(self._provider.transport.display_url)
        lines = await self._fetch_json_lines(
            relative_path.lstrip("/") if base_url else f"{batch_path}/results"
        )
        return CompletedBatch({line["custom_id"]: _parse_anthropic_result(line["result"]) for line in lines})

    def _get_creation_time(self, batch: Any) -> float:
        return datetime.fromisoformat(batch["created_at"]).timestamp()


def _parse_anthropic_result(result: Any) -> BatchItemResponse | None:
    if result["type"] == "succeeded":
        return BatchItemResponse(200, result["message"])
    if result["type"] == "errored":
        return BatchItemResponse(_ANTHROPIC_ERROR_STATUSES.get(unwrap_error(result).get("type"), 500), result)
    return None
