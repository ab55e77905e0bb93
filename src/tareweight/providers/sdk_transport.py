"""The base of the transports that take credentials, URLs and headers from a provider's official SDK."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, Final, NamedTuple

import httpx2
from yarl import URL

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.responses import RequestError
from tareweight.providers.connection_pool import ConnectionPool
from tareweight.providers.environment import expand_headers
from tareweight.providers.errors import RetryableError
from tareweight.providers.redaction import SecretRedactor
from tareweight.providers.transport import BASE_URL_VARIABLES, HttpResponse, get_max_response_bytes

# These describe a single transfer, so the connection pool sets them.
_TRANSFER_HEADERS: Final = ("host", "connection", "content-length", "content-encoding")


class _RequestTemplate(NamedTuple):
    url: URL
    headers: dict[str, str]


class SdkTransport(httpx2.AsyncBaseTransport, ABC):
    """The SDK builds a request and passes it to `handle_async_request`. Its retries and timeouts are off.

    Building a request in the SDK costs twice as much CPU as the rest of a call. With a static key only the
    body varies, so the URL and headers of the first POST to a path are reused for later ones.
    """

    _has_static_headers = True  # `_create_client` clears it for a token that expires, or a signature

    def __init__(self, judge: Judge, redactor: SecretRedactor) -> None:
        variable = BASE_URL_VARIABLES[judge.provider]
        create_pool = partial(
            ConnectionPool, setting_name=variable, max_response_bytes=get_max_response_bytes(judge)
        )
        # A URL from the environment is validated before the SDK parses it.
        configured_pool = create_pool(os.environ[variable]) if variable in os.environ else None
        # AWS signs Accept-Encoding, so the SDK must send a value that the connection pool can decode.
        http_client = httpx2.AsyncClient(transport=self, headers={"Accept-Encoding": "gzip"})
        self._client = self._create_client(
            judge,
            {
                "max_retries": 0,
                "timeout": None,
                "http_client": http_client,
                "default_headers": expand_headers(judge),
            },
        )
        self._pool = configured_pool or create_pool(str(self._client.base_url))
        self.display_url = self._pool.display_url
        self._redactor = redactor
        self._templates: dict[str, _RequestTemplate] = {}  # by path

    @abstractmethod
    def _create_client(self, judge: Judge, options: dict[str, Any]) -> Any:
        """Return the SDK's async client. Raise `InputError` if credentials are missing."""

    @abstractmethod
    async def _call_sdk(self, method: Any, path: str, **arguments: Any) -> httpx2.Response:
        """Call the client's raw `get` or `post`, which skip its typed models. Return error statuses too."""

    async def send_request(self, path: str, body: bytes | None = None) -> HttpResponse:
        if body is None:
            return _to_http_response(await self._call_sdk(self._client.get, path))
        if template := self._templates.get(path):
            return await self._pool.send_request("POST", template.url, template.headers, body)
        response = await self._post_body(path, body)
        if self._has_static_headers:
            self._templates[path] = _to_template(response.request)
        elif response.status_code == 401:  # the SDK may have discarded an expired token
            response = await self._post_body(path, body)
        return _to_http_response(response)

    async def _post_body(self, path: str, body: bytes) -> httpx2.Response:
        return await self._call_sdk(self._client.post, path, content=body)

    async def upload_file(self, path: str, content: bytes) -> HttpResponse:
        response = await self._call_sdk(
            self._client.post,
            path,
            body={"purpose": "batch"},
            files=[("file", ("tare.jsonl", content))],
            options={"headers": {"Content-Type": "multipart/form-data"}},
        )
        return _to_http_response(response)

    async def close(self) -> None:
        await self._pool.close()
        await self._client.close()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body = await request.aread() or None
        template = _to_template(request)
        self._redactor.add_credential_headers(template.headers)
        response = await self._pool.send_request(request.method, template.url, template.headers, body)
        headers = _remove_transfer_headers(response.headers)
        return httpx2.Response(response.status, headers=headers, content=response.body)


def unwrap_connection_error(error: Exception) -> Exception:
    """Return the connection pool's error that an SDK wrapped in its `APIConnectionError`."""
    if isinstance(error.__cause__, RequestError | InputError):
        return error.__cause__
    return RetryableError(ErrorCode.CONNECTION_DROPPED, type(error.__cause__).__name__)


def _to_template(request: httpx2.Request) -> _RequestTemplate:
    url = URL(str(request.url.copy_with(userinfo=b"")), encoded=True)
    return _RequestTemplate(url, _remove_transfer_headers(request.headers))


def _remove_transfer_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if name.lower() not in _TRANSFER_HEADERS and value.isascii()
    }


def _to_http_response(response: httpx2.Response) -> HttpResponse:
    return HttpResponse(response.status_code, response.headers, response.content)
