"""The transport for OpenAI and Azure OpenAI."""

from typing import Any, cast

import httpx2
import openai
from yarl import URL

from tareweight.config.judge import Judge
from tareweight.providers.entra import EntraTokenProvider, is_entra_token
from tareweight.providers.environment import (
    get_azure_api_version,
    make_missing_key_error,
    read_api_key,
    read_configured_key,
    require_variable,
)
from tareweight.providers.sdk_transport import SdkTransport, unwrap_connection_error


class OpenAiSdkTransport(SdkTransport):
    def _create_client(self, judge: Judge, options: dict[str, Any]) -> openai.AsyncOpenAI:
        if judge.provider == "azure":
            self._has_static_headers = not judge.entra
            return _create_azure_client(judge, options)
        api_key = read_configured_key(judge) or read_api_key("OPENAI_API_KEY")
        if not api_key:
            raise make_missing_key_error(judge, "OPENAI_API_KEY")
        return openai.AsyncOpenAI(api_key=api_key, **options)

    async def _call_sdk(self, method: Any, path: str, **arguments: Any) -> httpx2.Response:
        try:
            return cast(httpx2.Response, await method(f"/{path}", cast_to=httpx2.Response, **arguments))
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            raise unwrap_connection_error(error) from None


def _create_azure_client(judge: Judge, options: dict[str, Any]) -> openai.AsyncOpenAI:
    credential = _get_azure_credential(judge)
    endpoint = require_variable(judge, "an endpoint", "AZURE_OPENAI_ENDPOINT")
    # The portal also shows endpoints that continue with a path, which the client would append again.
    url = URL(endpoint)
    path_prefix, _, api_path = f"{url.path}/".partition("/openai/")
    resource_url = str(url.with_path(path_prefix)).rstrip("/")
    if api_path.startswith("v1/"):
        if "api_key" in credential:
            options["default_headers"] = {"api-key": credential["api_key"], **options["default_headers"]}
        (bearer_token,) = credential.values()
        return openai.AsyncOpenAI(base_url=f"{resource_url}/openai/v1", api_key=bearer_token, **options)
    return openai.AsyncAzureOpenAI(
        azure_endpoint=resource_url,
        azure_deployment=judge.name,
        api_version=get_azure_api_version(),
        **credential,
        **options,
    )


def _get_azure_credential(judge: Judge) -> dict[str, Any]:
    """Return the one keyword argument that authenticates an Azure client."""
    if judge.entra:
        return {"azure_ad_token_provider": EntraTokenProvider(judge.provider).fetch_token}
    if key := read_configured_key(judge):
        return {"azure_ad_token" if is_entra_token(judge, key) else "api_key": key}
    if token := read_api_key("AZURE_OPENAI_AD_TOKEN"):
        return {"azure_ad_token": token}
    if key := read_api_key("AZURE_OPENAI_API_KEY"):
        return {"api_key": key}
    raise make_missing_key_error(judge, "AZURE_OPENAI_API_KEY")
