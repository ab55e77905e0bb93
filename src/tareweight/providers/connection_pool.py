"""The connection pool that carries every request to a hosted provider, including those built by an SDK."""

from collections.abc import Mapping
from ssl import SSLCertVerificationError, SSLContext
from typing import Final

import aiohttp
from yarl import URL

from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.responses import RequestError
from tareweight.providers.errors import RetryableError
from tareweight.providers.proxies import find_proxy
from tareweight.providers.transport import MAX_DOWNLOAD_BYTES, HttpResponse

CONNECT_TIMEOUT_SECONDS: Final = 3.0


class ConnectionPool:
    """Connections to one server. Redirects are not followed, since they could leak a key to another host.

    `setting_name` is the config key or environment variable that `base_url` came from, for error messages.
    `max_response_bytes` limits the decompressed response to a POST.
    """

    def __init__(self, base_url: str, setting_name: str, max_response_bytes: int) -> None:
        self._max_response_bytes = max_response_bytes
        try:
            self.base_url = URL(base_url)
        except ValueError:
            self.base_url = URL()
        if self.base_url.scheme not in ("http", "https") or not self.base_url.host:
            raise InputError(
                f"{setting_name} must be an HTTP or HTTPS URL, such as http://localhost:11434/v1."
            )
        self.display_url = str(self.base_url.with_user(None).with_query(None))
        # aiohttp's `trust_env` would look up the proxy for each request, and send credentials from ~/.netrc.
        self._proxy = find_proxy(self.base_url)
        self._session: aiohttp.ClientSession | None = None

    async def send_request(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | aiohttp.FormData | None
    ) -> HttpResponse:
        self._session = self._session or self._create_session()
        max_bytes = MAX_DOWNLOAD_BYTES if method == "GET" else self._max_response_bytes
        try:
            async with self._session.request(
                method, url, data=body, headers=headers, allow_redirects=False
            ) as response:
                return HttpResponse(response.status, response.headers, await _read_body(response, max_bytes))
        except aiohttp.ClientError as error:
            if detail := _describe_connect_error(error):
                raise RetryableError(ErrorCode.UNREACHABLE, detail) from None
            raise RetryableError(ErrorCode.CONNECTION_DROPPED, type(error).__name__) from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _create_session(self) -> aiohttp.ClientSession:
        ssl = _create_ssl_context() if self.base_url.scheme == "https" else True
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=ssl),
            proxy=self._proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_SECONDS),
        )


def _create_ssl_context() -> SSLContext:
    """Trust the same certificates as the SDKs: the system's, or those in SSL_CERT_FILE."""
    from httpx2 import create_ssl_context

    try:
        return create_ssl_context()
    except OSError as error:
        raise InputError(f"The certificates in SSL_CERT_FILE cannot be read: {error}") from None


async def _read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    body = bytearray()
    while not response.content.at_eof():
        body += await response.content.readany()
        if len(body) > max_bytes:
            raise RequestError(
                ErrorCode.RESPONSE_TOO_LARGE, f"The response exceeded {max_bytes / 1e6:,g} MB."
            )
    return bytes(body)


def _describe_connect_error(error: aiohttp.ClientError) -> str | None:
    """Describe a failure to connect. Return None if `error` occurred on an established connection."""
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=SSLCertVerificationError() as cause):
            verify_message = getattr(cause, "verify_message", cause)
            return f"its certificate is not trusted ({verify_message}); set SSL_CERT_FILE to trust it"
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return "the connection was refused"
        case aiohttp.ClientConnectorError():
            return str(error.os_error).rstrip(".") or type(error.os_error).__name__
        case aiohttp.ClientHttpProxyError():
            return f"the proxy returned HTTP {error.status}"
        case aiohttp.ConnectionTimeoutError():
            return f"no connection within {CONNECT_TIMEOUT_SECONDS:g} s"
    return None
