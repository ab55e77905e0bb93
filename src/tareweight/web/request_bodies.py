"""The JSON bodies that the site's scripts post."""

from http import HTTPStatus
from typing import Annotated, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from tareweight.core.errors import InputError

MAX_NOTE_LENGTH = 5000
_MAX_REQUEST_BYTES = 64_000
_BodyT = TypeVar("_BodyT")

Note = Annotated[str, msgspec.Meta(max_length=MAX_NOTE_LENGTH)]


async def read_json_body(request: Request, body_type: type[_BodyT]) -> _BodyT:
    # A form cannot send this content type, and a cross-origin script needs a CORS preflight for it.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json.")
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_REQUEST_BYTES:
            message = f"The request body exceeds {_MAX_REQUEST_BYTES:,} bytes."
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
    try:
        return msgspec.json.decode(body, type=body_type)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"Invalid request body: {error}.") from None
