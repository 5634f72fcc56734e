"""The API's one error format."""

from pydantic import BaseModel
from starlette.responses import JSONResponse

from crossfind.errors import CrossfindError, ForbiddenError, NotFoundError, TooLargeError, UnavailableError

_TYPES = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    413: "too_large",
    429: "overloaded",
    500: "internal",
    503: "unavailable",
}
_STATUSES = {ForbiddenError: 403, NotFoundError: 404, TooLargeError: 413, UnavailableError: 503}


class ErrorDetail(BaseModel):
    type: str
    message: str


class ErrorReply(BaseModel):
    error: ErrorDetail


def error_reply(status: int, message: str) -> JSONResponse:
    headers = {"Retry-After": "2"} if status in (429, 503) else {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    detail = {"type": _TYPES.get(status, "bad_request"), "message": message.encode("utf-8", "replace").decode()}
    return JSONResponse({"error": detail}, status, headers)


def reply_to(error: CrossfindError) -> JSONResponse:
    return error_reply(next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400), str(error))
