"""Restricts model-generated URLs to public addresses, to prevent server-side request forgery."""

import asyncio
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Final, NamedTuple

from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from tareweight.core.errors import InputError

_GLOBAL_UNICAST: Final = ip_network("2000::/3")
_NAT64: Final = ip_network("64:ff9b::/96")
# Special-purpose blocks that some Python versions classify as global, and Azure's platform endpoint.
_RESERVED_NETWORKS: Final = [
    ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "3fff::/20")
]


class BlockedAddressError(Exception):
    """The host has a non-public address and is not listed under `allow`."""


class _AllowlistEntry(NamedTuple):
    host: str
    port: int | None  # None allows every port


class PublicAddressResolver(AbstractResolver):
    """Resolves each host once and returns only validated addresses, which prevents DNS rebinding."""

    def __init__(self, allowed_hosts: Iterable[str]) -> None:
        self._allowlist = {_parse_allowlist_entry(entry) for entry in allowed_hosts}
        self._addresses_by_host: dict[str, list[str]] = {}
        self.is_online = False  # whether any host name has resolved to a public address

    def is_allowlisted(self, url: URL) -> bool:
        host = (url.raw_host or "").rstrip(".")
        return (host, None) in self._allowlist or (host, url.port) in self._allowlist

    async def validate_url(self, url: URL) -> None:
        """Raise `BlockedAddressError` unless `url` may be fetched.

        Call this before each request, because aiohttp does not call `resolve` for an IP literal.
        """
        host = url.raw_host or ""
        if literal_address := _parse_ip_literal(host):
            addresses = [literal_address]
        elif not (addresses := self._addresses_by_host.get(host.rstrip("."), [])):
            addresses = self._addresses_by_host.setdefault(host.rstrip("."), await _resolve_host(host))
            self.is_online |= any(map(is_public, addresses))
        if not self.is_allowlisted(url) and not all(map(is_public, addresses)):
            raise BlockedAddressError

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if host.rstrip(".") not in self._addresses_by_host:
            raise BlockedAddressError
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses_by_host[host.rstrip(".")]
        ]

    async def close(self) -> None:
        """The resolver holds no resources."""


async def _resolve_host(host: str) -> list[str]:
    records = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(socket_address[0]) for *_, socket_address in records))


def is_public(ip_text: str) -> bool:
    address = ip_address(ip_text)
    if isinstance(address, IPv6Address):
        embedded_address = _extract_ipv4(address)
        if embedded_address is None and address not in _GLOBAL_UNICAST:
            return False
        address = embedded_address or address
    is_reserved = any(address in network for network in _RESERVED_NETWORKS)
    return address.is_global and not address.is_multicast and not is_reserved


def _extract_ipv4(address: IPv6Address) -> IPv4Address | None:
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour


def _parse_ip_literal(host: str) -> str | None:
    """Parse an address in any form that sockets accept, such as 127.1, 0x7f000001 or 2130706433."""
    if ":" in host:
        return str(ip_address(host))
    try:
        return socket.inet_ntoa(socket.inet_aton(host.rstrip(".")))
    except OSError:
        return None


def _parse_allowlist_entry(entry: str) -> _AllowlistEntry:
    is_bare_ipv6 = entry.count(":") > 1 and "[" not in entry and "/" not in entry
    authority = f"[{entry}]" if is_bare_ipv6 else entry
    try:
        url = URL(entry if "://" in entry else f"//{authority}")
        if url.raw_host and url.path in ("", "/") and "*" not in entry:
            return _AllowlistEntry(url.raw_host.rstrip("."), url.explicit_port)
    except ValueError:
        pass
    raise InputError(
        f"`allow` entries must be a host or host:port, such as wiki.internal:8080, got '{entry}'."
    )
