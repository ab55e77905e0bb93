"""Provider errors, by consequence: retry the request, discard its response, or stop the command."""

from tareweight.core.error_codes import ErrorCode
from tareweight.core.responses import ModelResponse, RequestError


class FatalProviderError(Exception):
    """No request can succeed until the user acts. The message continues "The judge NAME at URL ..."."""


class AuthenticationError(FatalProviderError):
    """The server rejected the credentials."""


class NotFoundError(FatalProviderError):
    """The server has no such model, endpoint, batch or file."""


class UnsupportedParameterError(Exception):
    """The server rejected a request parameter, which later requests omit or rename."""


class RetryableError(RequestError):
    """The same request may succeed later. `is_overload` means that lower concurrency would help."""

    def __init__(
        self,
        code: ErrorCode,
        detail: str = "",
        *,
        status: int | None = None,
        retry_after: float = 0.0,
        is_overload: bool = False,
    ) -> None:
        super().__init__(code, detail, str(status) if code is ErrorCode.HTTP_STATUS else "")
        self.status = status
        self.retry_after = retry_after  # seconds
        self.is_overload = is_overload


class DiscardedResponseError(RequestError):
    """`response` is billed, but must not be cached as the request's result."""

    def __init__(self, code: ErrorCode, detail: str, response: ModelResponse, *, should_retry: bool) -> None:
        super().__init__(code, detail)
        self.response = response
        self.should_retry = should_retry
