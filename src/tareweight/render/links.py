"""Links between the pages of `tare view`."""

from urllib.parse import urlencode


def build_url(page: str, /, **parameters: object) -> str:
    """Return the relative URL of `page`, with those of `parameters` that are neither None nor empty."""
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{page}?{query}" if query else page
