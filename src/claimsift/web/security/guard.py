"""Check each request's host, origin, token and size, and add security headers to each reply."""

import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claimsift.report.formats import file_size

_FRAMING = "base-uri 'none'; frame-ancestors 'none'"
#: For the report, the profile and the backtest, which carry their own styles and need no script.
DOCUMENT_POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; {_FRAMING}"
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    f"img-src 'self'; form-action 'self'; {_FRAMING}",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
#: Any other name may be a site that has pointed itself at this machine. Any port, so that tunnels work.
_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::([0-9]{1,5}))?")
_OPEN = "Paste the address that `claimsift serve` printed, with its token, into the address bar."


@dataclass(frozen=True)
class Guard:
    """ASGI middleware. `limit` gives the most bytes that a request for a path may send."""

    app: ASGIApp
    #: The name of each token's holder, which a request then has as `state.actor`.
    tokens: Mapping[str, str | None]
    limit: Callable[[str], int]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        most, received = self.limit(scope["path"]), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise HTTPException(413, _too_large(most))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self._instead(Request(scope), most) or self.app
        return await app(scope, receive_within_limit, send_with_headers)

    def _instead(self, request: Request, most: int) -> Response | None:
        """A refusal, or the exchange of the token for a cookie. None lets the request through."""
        headers = request.headers
        if not (host := _HOST.fullmatch(headers.get("host", ""))):
            return PlainTextResponse("This app answers only as 127.0.0.1 or localhost.", 400)
        origin = f"http://{host[0]}"
        is_asked_here = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not is_asked_here or headers.get("origin", origin) != origin:
            return PlainTextResponse(f"Requests from other sites are refused. {_OPEN}", 403)

        # Browsers keep one jar for all of a host's ports, and two folders may be served at once.
        cookie = f"claimsift-{host[1] or 80}"
        if request.method == "GET" and self._is_token(token := request.query_params.get("token", "")):
            query = request.url.remove_query_params("token").query
            path = quote(request.scope["path"].lstrip("/"))
            response = RedirectResponse(f"/{path}?{query}".removesuffix("?"), 303)
            response.set_cookie(cookie, token, httponly=True, samesite="strict")
            return response
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        token = bearer if scheme.lower() == "bearer" else request.cookies.get(cookie, "")
        if not self._is_token(token):
            message = f"This app needs its token, which changes at each start. {_OPEN}"
            return PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > most:
            return PlainTextResponse(_too_large(most), 413)
        request.state.actor = self.tokens[token]
        return None

    def _is_token(self, given: str) -> bool:
        return any(
            secrets.compare_digest(given.encode(errors="replace"), each.encode()) for each in self.tokens
        )


def _too_large(most: int) -> str:
    return (
        f"The request is over the limit of {file_size(most)}. For larger files, use `claimsift score` on the "
        "command line."
    )
