"""The transport for a server that is named by `base_url`.

The SDKs would send that server the environment's keys, organization and custom headers, and importing one
takes longer than two thousand requests. This transport sends only the credentials that the judge names.
"""

from typing import Final

from aiohttp import FormData
from yarl import URL

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError
from tareweight.providers.connection_pool import ConnectionPool
from tareweight.providers.entra import EntraTokenProvider, is_entra_token
from tareweight.providers.environment import expand_headers, get_azure_api_version, read_configured_key
from tareweight.providers.redaction import SecretRedactor
from tareweight.providers.transport import HttpResponse, get_max_response_bytes

ANTHROPIC_API_VERSION: Final = "2023-06-01"  # the version that compatible servers implement


class HttpTransport:
    def __init__(self, judge: Judge, base_url: str, redactor: SecretRedactor) -> None:
        self._pool = ConnectionPool(base_url, "`base_url`", get_max_response_bytes(judge))
        self.display_url = self._pool.display_url
        self._redactor = redactor
        self._base_url = _normalize_base_url(judge, self._pool.base_url)
        self._urls_by_path: dict[str, URL] = {}
        self._headers = _build_headers(judge) | expand_headers(judge)
        self._json_headers = {"content-type": "application/json", **self._headers}
        self._token_provider = EntraTokenProvider(judge.provider) if judge.entra else None
        has_url_credentials = self._base_url.user or self._base_url.password
        if has_url_credentials and (judge.entra or "authorization" in self._headers):
            raise InputError(
                "A password in `base_url` cannot be combined with `api_key_env`, `entra` or an "
                "Authorization header."
            )

    async def send_request(self, path: str, body: bytes | None = None) -> HttpResponse:
        headers = self._json_headers
        if self._token_provider:
            headers = headers | {"authorization": f"Bearer {await self._token_provider.fetch_token()}"}
            self._redactor.add_credential_headers(headers)
        return await self._pool.send_request(
            "GET" if body is None else "POST", self._get_url(path), headers, body
        )

    async def upload_file(self, path: str, content: bytes) -> HttpResponse:
        form = FormData({"purpose": "batch"})
        form.add_field("file", content, filename="tare.jsonl")
        return await self._pool.send_request("POST", self._get_url(path), self._headers, form)

    async def close(self) -> None:
        await self._pool.close()

    def _get_url(self, path: str) -> URL:
        if path not in self._urls_by_path:
            relative_url = URL(path)
            query = {**self._base_url.query, **relative_url.query}
            self._urls_by_path[path] = (self._base_url / relative_url.path).with_query(query)
        return self._urls_by_path[path]


def _normalize_base_url(judge: Judge, url: URL) -> URL:
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    query = dict(url.query)
    if judge.provider == "anthropic":
        path = path.removesuffix("/v1")
    elif judge.provider == "azure" and not path.endswith("/v1"):
        if "/deployments/" not in path:
            path = f"{path.removesuffix('/openai')}/openai/deployments/{judge.name}"
        query.setdefault("api-version", get_azure_api_version())
    return url.with_path(path).with_query(query)


def _build_headers(judge: Judge) -> dict[str, str]:
    """Return the wire format's headers, with lower-case names."""
    headers = {"anthropic-version": ANTHROPIC_API_VERSION} if judge.provider == "anthropic" else {}
    if not (api_key := read_configured_key(judge)):
        return headers
    if judge.provider == "azure" and not is_entra_token(judge, api_key):
        return {"api-key": api_key}
    if judge.provider == "anthropic":
        headers["x-api-key"] = api_key
    return headers | {"authorization": f"Bearer {api_key}"}
