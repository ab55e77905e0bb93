"""Selects the proxy for a URL from the environment."""

from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import Final
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from tareweight.core.errors import InputError

_LOOPBACK_PATTERNS: Final = ("localhost", "127.0.0.0/8", "::1")


def find_proxy(url: URL) -> str | None:
    """Return the URL of the proxy for `url`, or None to connect directly."""
    proxies = getproxies()
    if not (proxy := proxies.get(url.scheme) or proxies.get("all")):
        return None
    patterns = (*_LOOPBACK_PATTERNS, *proxies.get("no", "").lower().replace(",", " ").split())
    if any(_matches_url(pattern, url) for pattern in patterns):
        return None
    if proxy_bypass(f"{url.host_subcomponent}:{url.port}"):
        return None
    if proxy.startswith("socks"):
        raise InputError(f"SOCKS proxies are not supported. Set {url.scheme.upper()}_PROXY to an HTTP proxy.")
    return proxy if "://" in proxy else f"http://{proxy}"


def _matches_url(pattern: str, url: URL) -> bool:
    """Match the forms of NO_PROXY that `proxy_bypass` does not: CIDR ranges and wildcards."""
    host = url.host or ""
    try:
        return ip_address(host) in ip_network(pattern.strip("[]"), strict=False)
    except ValueError:
        return fnmatchcase(host, pattern) or fnmatchcase(f"{host}:{url.port}", pattern)
