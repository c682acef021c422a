"""Listen on the loopback address, and say where."""

import errno
import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike

lazy import uvicorn

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
lazy from claimsift.cases.store import login_name
lazy from claimsift.web.app import create_app

DEFAULT_PORT = 8765
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 3
_print_now = partial(print, flush=True)


def serve(
    folder: str | PathLike[str],
    port: int = DEFAULT_PORT,
    announce: Callable[[str], object] = _print_now,
    users: Sequence[str] = (),
) -> None:
    """Serve the results in `folder` as the workbench, until interrupted.

    Parameters
    ----------
    folder
        The results of `run` or `score`.
    port
        On the loopback address. 0 takes any free one.
    announce
        Is given the address to open, which holds the token, once connections are accepted. With `users`,
        it is given a line for each.
    users
        The people who share the app. Each gets a token, and a case's history names the holder of the one
        that was used. By default there is one token, held by the account that runs the app.

    Examples
    --------
    >>> serve("results", port=0)  # doctest: +SKIP
    """
    names = list(
        dict.fromkeys(" ".join(name.split()) for name in ([users] if isinstance(users, str) else users))
    )
    if "" in names:
        raise InputError("A user's name cannot be empty.")
    holders: Sequence[str | None] = names or (login_name(),)
    tokens = {secrets.token_urlsafe(24): name for name in holders}
    with _listen(port) as listener:
        # An access log would hold the token and the names that were searched for.
        config = uvicorn.Config(
            create_app(local_path(folder, "The results folder"), tokens),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token="
        announce(
            "\n".join(address + token + (f" for {name}" if names else "") for token, name in tokens.items())
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Choose one from 1 to 65535, or 0 for any free one.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise InputError(f"Port {port} {cause}. Choose another with --port, or 0 for any free one.") from None
    # Accepted connections inherit this. Without it, a small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
