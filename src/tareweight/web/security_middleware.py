"""Host, origin and token checks for every request, and security headers for every response."""

from dataclasses import dataclass
from http import HTTPStatus
from secrets import compare_digest
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tareweight.core.hashing import compute_digest
from tareweight.web.server import ServerBinding

_BASE_POLICY = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
PAGE_POLICY = f"{_BASE_POLICY}; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"
# The report is a single file with inline styles and no script.
REPORT_POLICY = f"{_BASE_POLICY}; style-src 'unsafe-inline'; img-src data:"
_DEFAULT_HEADERS = {
    "Content-Security-Policy": PAGE_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOOPBACK_HOSTNAMES = ("127.0.0.1", "localhost", "[::1]")


@dataclass(frozen=True)
class SecurityMiddleware:
    """Checks requests on loopback too, since any site open in the user's browser can send them."""

    app: ASGIApp
    binding: ServerBinding

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = self._check_request(Request(scope)) or self.app
        await handler(scope, receive, send_with_headers)

    def _check_request(self, request: Request) -> Response | None:
        """Return a rejection or a redirect, or None if `request` may proceed."""
        host = request.headers.get("host", "").lower()
        origin = request.headers.get("origin")
        # The port is not checked, since a tunnel may use another.
        hostname, _, port = host.rpartition(":")
        if not port.isdecimal():
            hostname = host
        if self.binding.token is None and hostname not in (*_LOOPBACK_HOSTNAMES, self.binding.hostname):
            return _reject_request("The Host header does not match the address of this server.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return _reject_request("Cross-origin requests are not allowed.")
        return self._check_token(request, self.binding.token) if self.binding.token else None

    def _check_token(self, request: Request, token: str) -> Response | None:
        """Exchange a token in the query for a cookie, which removes it from the address bar."""
        cookie_name = f"tare-review-{self.binding.port}"
        cookie_value = compute_digest("cookie", token)
        if compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            query = request.url.remove_query_params("token").query
            page = quote(request.url.path.rpartition("/")[2])
            response = RedirectResponse(f"./{page}?{query}".removesuffix("?"), HTTPStatus.SEE_OTHER)
            response.set_cookie(cookie_name, cookie_value, httponly=True, samesite="lax")
            return response
        if compare_digest(request.cookies.get(cookie_name, "").encode(), cookie_value.encode()):
            return None
        return _reject_request("Missing or invalid token. Open the full URL that the server printed.")


def _reject_request(message: str) -> Response:
    return PlainTextResponse(message, HTTPStatus.FORBIDDEN)
