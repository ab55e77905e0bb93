"""Microsoft Entra ID tokens, for Azure OpenAI and Foundry. Requires the `azure` extra."""

import asyncio
import re
from typing import Final

from tareweight.config.judge import Judge
from tareweight.core.errors import require_extra

TOKEN_SCOPES: Final = {
    "azure": "https://cognitiveservices.azure.com/.default",
    "foundry": "https://ai.azure.com/.default",
}
_JSON_WEB_TOKEN: Final = re.compile(r"eyJ[\w-]*\.[\w-]+\.[\w-]*")


def is_entra_token(judge: Judge, key: str) -> bool:
    """Return whether the `key` in `api_key_env` is a bearer token, which Azure rejects as an API key."""
    return (judge.api_key_env or "").endswith("AD_TOKEN") or _JSON_WEB_TOKEN.fullmatch(key) is not None


class EntraTokenProvider:
    """Gets tokens from `DefaultAzureCredential`. azure-identity caches each until it nearly expires."""

    def __init__(self, provider: str) -> None:
        with require_extra("azure", "`entra: true`"):
            from tareweight.providers.entra_credentials import create_token_getter

        self._get_token = create_token_getter(TOKEN_SCOPES[provider])
        self._lock = asyncio.Lock()  # concurrent requests share one refresh

    async def fetch_token(self) -> str:
        async with self._lock:
            return await asyncio.to_thread(self._get_token)
