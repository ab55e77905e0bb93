"""The listening socket and HTTP server of the local site."""

import errno
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import quote

import uvicorn
from starlette.types import ASGIApp

from tareweight.core.errors import InputError

DEFAULT_PORTS = range(8765, 8785)
TOKEN_VARIABLE = "TARE_REVIEW_TOKEN"
MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class ServerBinding:
    """A listening socket. If `token` is set, every client must present it."""

    listener: socket.socket
    hostname: str  # as written in a URL, so an IPv6 address is in brackets
    token: str | None

    @property
    def port(self) -> int:
        return int(self.listener.getsockname()[1])

    @property
    def url(self) -> str:
        query = f"?token={quote(self.token, safe='')}" if self.token else ""
        return f"http://{self.hostname}:{self.port}/{query}"


@contextmanager
def bind_server(host: str, port: int | None) -> Iterator[ServerBinding]:
    """Listen on `port`, or on the first free one of `DEFAULT_PORTS`. A non-loopback `host` gets a token."""
    with _create_listener(host, port) as listener:
        address = ip_address(listener.getsockname()[0])
        hostname = f"[{host}]" if ":" in host else host
        if address.is_unspecified:
            hostname = socket.gethostname()
        yield ServerBinding(listener, hostname.lower(), _resolve_token(is_required=not address.is_loopback))


def _resolve_token(*, is_required: bool) -> str | None:
    """A configured token also applies on loopback, which a proxy or another local user can reach."""
    token = os.environ.get(TOKEN_VARIABLE)
    if not token:
        return secrets.token_urlsafe(24) if is_required else None
    if len(token) < MIN_TOKEN_LENGTH:
        raise InputError(
            f"{TOKEN_VARIABLE} must have at least {MIN_TOKEN_LENGTH} characters, got {len(token)}."
        )
    return token


def _create_listener(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate_port in DEFAULT_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, candidate_port), family=family)
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
                raise InputError(f"Cannot listen on {host}, port {candidate_port}: {cause}.") from error
    raise InputError(
        f"Port {candidate_port} is in use, possibly by another `tare view` or `tare review`. "
        "Stop that process, or set --port (0 selects any free port)."
    )


def serve_app(app: ASGIApp, binding: ServerBinding, *, open_browser: bool) -> None:
    """Serve `app` until the process is interrupted."""
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[binding.url], daemon=True).start()
    # With Nagle's algorithm, a response body waits 40 ms for the delayed ACK of its header.
    binding.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # An access log would record the token in the URL of the first request.
    server_config = uvicorn.Config(
        app, log_level="error", access_log=False, lifespan="off", ws="none", server_header=False
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(server_config).run([binding.listener])
