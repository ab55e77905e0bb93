"""The calls into azure-identity, which only the `azure` extra installs."""

import logging
from collections.abc import Callable

from azure import identity
from azure.core.exceptions import AzureError

from tareweight.providers.errors import FatalProviderError


def create_token_getter(scope: str) -> Callable[[], str]:
    """Return a blocking function that gets a token for `scope` from `DefaultAzureCredential`."""
    # Without a handler, logging would print the warning that the error below already contains.
    logging.getLogger("azure.identity").addHandler(logging.NullHandler())
    request_token = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), scope)

    def get_token() -> str:
        try:
            return request_token()
        except AzureError as error:
            raise FatalProviderError(f"needs an Entra ID token, and none was issued: {error}") from None

    return get_token
