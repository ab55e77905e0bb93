"""The transports for Anthropic's models: its own API, Bedrock, Vertex AI and Foundry."""

import json
import os
from typing import Any, cast

import anthropic
import httpx2

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError, require_extra
from tareweight.providers.entra import EntraTokenProvider
from tareweight.providers.environment import (
    make_missing_key_error,
    read_api_key,
    read_configured_key,
    require_variable,
)
from tareweight.providers.errors import FatalProviderError
from tareweight.providers.sdk_transport import SdkTransport, unwrap_connection_error


class AnthropicSdkTransport(SdkTransport):
    def _create_client(self, judge: Judge, options: dict[str, Any]) -> Any:
        api_key = (
            read_configured_key(judge)
            or read_api_key("ANTHROPIC_API_KEY")
            or read_api_key("ANTHROPIC_AUTH_TOKEN")
        )
        try:
            client = anthropic.AsyncAnthropic(api_key=api_key, **options)
        except anthropic.AnthropicError as error:
            raise InputError(f"Anthropic's credentials cannot be read: {error}") from None
        if not (api_key or client.credentials):
            raise make_missing_key_error(judge, "ANTHROPIC_API_KEY")
        self._has_static_headers = not client.credentials
        return client

    async def _call_sdk(self, method: Any, path: str, **arguments: Any) -> httpx2.Response:
        try:
            return cast(httpx2.Response, await method(f"/{path}", cast_to=httpx2.Response, **arguments))
        except anthropic.APIStatusError as error:
            return error.response
        except anthropic.APIConnectionError as error:
            raise unwrap_connection_error(error) from None
        except FatalProviderError:
            raise
        except Exception as error:  # the errors of the SDK, botocore and google-auth share no base class
            raise FatalProviderError(f"could not be authenticated to: {error}") from None


class FoundrySdkTransport(AnthropicSdkTransport):
    def _create_client(self, judge: Judge, options: dict[str, Any]) -> Any:
        if base_url := os.environ.get("ANTHROPIC_FOUNDRY_BASE_URL"):
            options["base_url"] = base_url
        else:
            options["resource"] = require_variable(judge, "a resource name", "ANTHROPIC_FOUNDRY_RESOURCE")
        if judge.entra:
            self._has_static_headers = False
            options["azure_ad_token_provider"] = EntraTokenProvider(judge.provider).fetch_token
        elif api_key := read_configured_key(judge) or read_api_key("ANTHROPIC_FOUNDRY_API_KEY"):
            options["api_key"] = api_key
        else:
            raise make_missing_key_error(judge, "ANTHROPIC_FOUNDRY_API_KEY")
        return anthropic.AsyncAnthropicFoundry(**options)


class _RewritingSdkTransport(AnthropicSdkTransport):
    """The client moves the model from the body to the URL, so it needs each body decoded."""

    _has_static_headers = False

    async def _post_body(self, path: str, body: bytes) -> httpx2.Response:
        return await self._call_sdk(self._client.post, path, body=json.loads(body))


class BedrockSdkTransport(_RewritingSdkTransport):
    def _create_client(self, judge: Judge, options: dict[str, Any]) -> Any:
        api_key = read_configured_key(judge) or read_api_key("AWS_BEARER_TOKEN_BEDROCK")
        if not api_key:
            with require_extra("bedrock", "Bedrock without an API key"):
                import botocore  # noqa: F401
        try:
            return anthropic.AsyncAnthropicBedrock(api_key=api_key, **options)
        except Exception as error:  # no region, or an error of botocore, which is optional
            raise InputError(f"The judge {judge.model} cannot be configured: {error}") from None


class VertexSdkTransport(_RewritingSdkTransport):
    def _create_client(self, judge: Judge, options: dict[str, Any]) -> Any:
        region = require_variable(judge, "a region, such as global", "CLOUD_ML_REGION")
        project_id = require_variable(judge, "a project", "ANTHROPIC_VERTEX_PROJECT_ID")
        if not (access_token := read_configured_key(judge)):
            with require_extra("vertex", "Vertex AI without an access token"):
                import google.auth  # noqa: F401
        return anthropic.AsyncAnthropicVertex(
            region=region, project_id=project_id, access_token=access_token, **options
        )
