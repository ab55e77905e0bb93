"""Selects a judge's transport. Each is imported on first use, because an SDK takes a second to import."""

from tareweight.config.judge import Judge
from tareweight.providers.redaction import SecretRedactor
from tareweight.providers.transport import ANTHROPIC_FORMAT_PROVIDERS, Transport


def create_transport(judge: Judge, redactor: SecretRedactor) -> Transport:
    if judge.base_url:
        from tareweight.providers.http_transport import HttpTransport

        return HttpTransport(judge, judge.base_url, redactor)
    if judge.provider not in ANTHROPIC_FORMAT_PROVIDERS:
        from tareweight.providers.openai_sdk import OpenAiSdkTransport

        return OpenAiSdkTransport(judge, redactor)
    from tareweight.providers import anthropic_sdk

    transport_types = {
        "anthropic": anthropic_sdk.AnthropicSdkTransport,
        "bedrock": anthropic_sdk.BedrockSdkTransport,
        "vertex": anthropic_sdk.VertexSdkTransport,
        "foundry": anthropic_sdk.FoundrySdkTransport,
    }
    return transport_types[judge.provider](judge, redactor)
