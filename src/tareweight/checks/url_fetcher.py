"""Fetches each URL once, concurrently across hosts and rate-limited per host."""

import asyncio
import socket
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from typing import Final

import aiohttp
from yarl import URL

from tareweight.checks.base import CheckOutcome, Unscored, truncate_text
from tareweight.checks.ssrf_filter import BlockedAddressError, PublicAddressResolver

MAX_CONCURRENCY: Final = 32
MAX_CONCURRENCY_PER_HOST: Final = 2
MAX_REDIRECTS: Final = 10
REQUEST_INTERVAL_SECONDS: Final = 0.05  # between requests to one host
BACKOFF_SECONDS: Final = 1.0  # after a host reports a rate limit
MAX_CONSECUTIVE_FAILURES: Final = 5  # timeouts and rate limits, after which a host is skipped
_REDIRECT_STATUSES: Final = (301, 302, 303, 307, 308)
_UNKNOWN_HOST_ERRNOS: Final = (socket.EAI_NONAME, socket.EAI_NODATA)


@dataclass(frozen=True)
class _UnconfirmedFailure:
    """A failure that an offline machine would report for every URL."""

    reason: str


_FinalResult = CheckOutcome | _UnconfirmedFailure
_RequestResult = _FinalResult | URL  # a URL is a redirect's target


@dataclass
class _HostState:
    next_request_time: float = 0.0
    failure_count: int = 0


class UrlFetcher:
    def __init__(self, allowed_hosts: Iterable[str], timeout: float) -> None:
        self._resolver = PublicAddressResolver(allowed_hosts)
        self._timeout = timeout
        self._final_results: dict[str, _FinalResult] = {}  # by cited URL, after redirects
        self._request_results: dict[URL, _RequestResult] = {}
        self._hosts: defaultdict[str, _HostState] = defaultdict(_HostState)

    def fetch_urls(self, urls: Iterable[str]) -> None:
        """Fetch the uncached URLs. A separate thread is used because the caller's may run an event loop."""
        new_urls = [url for url in dict.fromkeys(urls) if url not in self._final_results]
        if not new_urls:
            return
        loop = asyncio.new_event_loop()
        task = loop.create_task(self._fetch_concurrently(new_urls))
        try:
            with ThreadPoolExecutor(1) as executor:
                try:
                    executor.submit(loop.run_until_complete, task).result()
                finally:
                    loop.call_soon_threadsafe(task.cancel)  # so that Ctrl-C does not wait for the other URLs
        finally:
            loop.close()

    def get_outcome(self, url: str) -> CheckOutcome:
        """Return the outcome of a `url` that was passed to `fetch_urls`."""
        result = self._final_results[url]
        if not isinstance(result, _UnconfirmedFailure):
            return result
        if self._resolver.is_online:
            return result.reason
        return Unscored(f"{result.reason}, but no other host resolved either: this machine may be offline")

    async def _fetch_concurrently(self, urls: list[str]) -> None:
        # asyncio primitives are bound to one event loop, so each batch creates its own.
        self._host_semaphores: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_CONCURRENCY_PER_HOST)
        )
        self._url_locks: defaultdict[URL, asyncio.Lock] = defaultdict(asyncio.Lock)
        queue = _iter_round_robin_by_host(urls)
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._resolver, use_dns_cache=False, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "Mozilla/5.0 (compatible; tareweight link check)"},
            timeout=aiohttp.ClientTimeout(),
            max_field_size=65_536,  # real sites send headers longer than the default limit
        ) as session:

            async def consume_queue() -> None:
                for url in queue:
                    self._final_results[url] = await self._fetch_with_redirects(session, url)

            await asyncio.gather(*(consume_queue() for _ in range(MAX_CONCURRENCY)))

    async def _fetch_with_redirects(self, session: aiohttp.ClientSession, cited_url: str) -> _FinalResult:
        try:
            url = URL(cited_url)
        except ValueError:
            return "is not a valid URL"
        for _ in range(MAX_REDIRECTS + 1):
            if url.scheme not in ("http", "https") or not url.raw_host:
                return "does not lead to an HTTP or HTTPS URL"
            url = url.with_fragment(None).with_user(None)
            async with self._url_locks[url]:
                if url not in self._request_results:
                    self._request_results[url] = await self._fetch_with_rate_limit(session, url)
            result = self._request_results[url]
            if not isinstance(result, URL):
                return result
            url = result
        return f"redirects more than {MAX_REDIRECTS} times"

    async def _fetch_with_rate_limit(self, session: aiohttp.ClientSession, url: URL) -> _RequestResult:
        authority = url.host_port_subcomponent or ""
        host = self._hosts[authority]
        async with self._host_semaphores[url.raw_host or ""]:
            while (
                host.failure_count < MAX_CONSECUTIVE_FAILURES
                and (delay := host.next_request_time - time.monotonic()) > 0
            ):
                await asyncio.sleep(delay)
            if host.failure_count >= MAX_CONSECUTIVE_FAILURES:
                return Unscored(f"was skipped after repeated timeouts or rate limits from {authority}")
            try:
                async with asyncio.timeout(self._timeout):
                    await self._resolver.validate_url(url)
                    host.next_request_time = time.monotonic() + REQUEST_INTERVAL_SECONDS
                    result = await _send_request(session, url, host)
            except BlockedAddressError:
                return f"was blocked: {authority} is not a public address. To check it, list it under `allow`"
            except (aiohttp.ClientError, OSError, ValueError) as error:
                result = self._classify_error(error, url)
            host.failure_count = host.failure_count + 1 if isinstance(result, Unscored) else 0
            return result

    def _classify_error(self, error: Exception, url: URL) -> _FinalResult:
        cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
        if isinstance(error, TimeoutError):
            return Unscored(f"did not respond in {self._timeout:g} s")
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return "has an untrusted certificate"
        if isinstance(error, ValueError):
            return "is not a valid URL"
        if isinstance(cause, socket.gaierror) and cause.errno in _UNKNOWN_HOST_ERRNOS:
            return _UnconfirmedFailure(f"leads to {url.host}, a host name that does not exist")
        if isinstance(cause, ConnectionRefusedError):
            reason = "does not accept connections"
            return reason if self._resolver.is_allowlisted(url) else _UnconfirmedFailure(reason)
        return Unscored(f"could not be reached: {truncate_text(str(cause) or type(cause).__name__, 120)}")


async def _send_request(session: aiohttp.ClientSession, url: URL, host: _HostState) -> _RequestResult:
    # Many servers reject HEAD, so this sends GET and does not read the body.
    async with session.get(url, allow_redirects=False) as response:
        status = response.status
        if status in _REDIRECT_STATUSES and "Location" in response.headers:
            return url.join(URL(response.headers["Location"]))
        if status == 429 or (status == 503 and "Retry-After" in response.headers):
            host.next_request_time = time.monotonic() + BACKOFF_SECONDS
            return Unscored(f"is rate-limited (HTTP {status})")
        if status in (408, 504):
            return Unscored(f"timed out (HTTP {status})")
        return None if status == 200 else f"returns HTTP {status}"


def _iter_round_robin_by_host(urls: list[str]) -> Iterator[str]:
    """Interleave the hosts, so that one slow host does not occupy every worker."""
    urls_by_host = defaultdict(list)
    for url in urls:
        urls_by_host[url.split("/", 3)[2].lower()].append(url)
    return (url for group in zip_longest(*urls_by_host.values()) for url in group if url)
