"""The `urls` check: every URL in the answer responds with HTTP 200."""

import re
from collections.abc import Iterable
from typing import Annotated, Final

from msgspec import Meta

from tareweight.checks.base import (
    BatchCheck,
    CheckFunction,
    CheckOutcome,
    TextCheckSpec,
    Unscored,
    truncate_text,
)
from tareweight.core.items import Answer

MAX_URLS: Final = 200  # in one answer
# These patterns are compiled on first use, so that a run without this check does not compile them.
_DELIMITERS: Final = r"""\s<>"`|\\“”‘’«»—…\u200b\u3000-\u303f\uff01-\uff0f\uff1a-\uff20"""
# Only balanced brackets are part of a URL, which excludes those of a Markdown link.
_URL: Final = (
    r"(?i)(?:https?://|(?<![\w@./-])www\.(?=\w))"
    rf"(?:[^{_DELIMITERS}()\[\]]++|\([^{_DELIMITERS}()]*+\)|\[[^{_DELIMITERS}\[\]]*+\](?!\())++"
)
_FOOTNOTE_MARKERS: Final = r"(?<!\w)\[\^?\d+\].*|\[\^?\d+\](?:\[\d+\]){0,20}$"
_TRAILING_PUNCTUATION: Final = ".,;:!?*'}"


class UrlsCheck(TextCheckSpec, frozen=True):
    allow: str | tuple[str, ...] = ()
    timeout: Annotated[float, Meta(gt=0, le=600)] = 10.0

    @property
    def is_portable(self) -> bool:
        """Deduplication and per-host rate limits require a single process."""
        return False

    def build_check(self) -> CheckFunction:
        allowed_hosts = [self.allow] if isinstance(self.allow, str) else self.allow
        return _UrlChecker(allowed_hosts, self.timeout)


class _UrlChecker(BatchCheck):
    def __init__(self, allowed_hosts: Iterable[str], timeout: float) -> None:
        from tareweight.checks.url_fetcher import UrlFetcher

        self._fetcher = UrlFetcher(allowed_hosts, timeout)

    def prepare_batch(self, texts: Iterable[str]) -> None:
        self._fetcher.fetch_urls(
            url for urls in map(extract_urls, texts) if len(urls) <= MAX_URLS for url in urls
        )

    def __call__(self, text: str, row: Answer) -> CheckOutcome:
        urls = extract_urls(text)
        if len(urls) > MAX_URLS:
            return Unscored(f"cites more than {MAX_URLS} URLs")
        unscored = None
        for url in urls:
            outcome = self._fetcher.get_outcome(url)
            if isinstance(outcome, str):
                return f"{truncate_text(url, 200)} {outcome}"
            if outcome and not unscored:
                unscored = Unscored(f"{truncate_text(url, 200)} {outcome.reason}")
        return unscored


def extract_urls(text: str) -> list[str]:
    """Return the distinct URLs in `text`, without surrounding punctuation."""
    text = text.replace("\\/", "/").replace("','", "', '")  # JSON-escaped slashes, and list literals
    if "://" not in text and "www." not in text:
        return []
    urls = []
    for match in re.finditer(_URL, text):
        url, previous_character = match[0], text[match.start() - 1 : match.start()]
        if previous_character == "'":
            url = url.partition("'")[0]
        url = re.sub(_FOOTNOTE_MARKERS, "", url.rstrip(_TRAILING_PUNCTUATION))
        emphasis_marker = previous_character if previous_character in "_~" else ""
        url = url.rstrip(_TRAILING_PUNCTUATION + emphasis_marker)
        if "{" not in url and not url.endswith("//"):  # skip URL templates and bare schemes
            urls.append(f"https://{url}" if url[0] in "wW" else url)
    return list(dict.fromkeys(urls))
