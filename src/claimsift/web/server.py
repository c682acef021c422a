"""Listen on the loopback address, and say where."""

import errno
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from os import PathLike

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError

DEFAULT_PORT = 8765
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 3
_print_now = partial(print, flush=True)


def serve(
    folder: str | PathLike[str], port: int = DEFAULT_PORT, announce: Callable[[str], object] = _print_now
) -> None:
    """Serve the results in `folder` as the workbench, until interrupted.

    Parameters
    ----------
    folder
        The results of `run` or `score`.
    port
        On the loopback address. 0 takes any free one.
    announce
        Is given the address to open, which holds the token, once connections are accepted.

    Examples
    --------
    >>> serve("results", port=0)  # doctest: +SKIP
    """
    import uvicorn

    from claimsift.web.app import create_app

    with _listen(port) as listener:
        token = secrets.token_urlsafe(24)
        # An access log would hold the token and the names that were searched for.
        config = uvicorn.Config(
            create_app(local_path(folder, "The results folder"), token),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}")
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
