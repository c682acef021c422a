"""Download over HTTP with retries and resumption, and accept only complete files."""

import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version as installed_version
from pathlib import Path
from urllib.parse import unquote

import httpx
import socksio
import tenacity

from claimsift.core.errors import InputError
from claimsift.sources.fetch.ledger import Version

ATTEMPTS = 6
_LONGEST_PAUSE = 120
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_ABSENT = (403, 404, 410)
_LOGIN = re.compile(r"(?<=://)([^/:@]*)(?::(?!\d+/)(.*))?@")
_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+|\*)")
#: A table starts with a header. Pages start with a tag, and an API's error with a brace.
_NOT_A_TABLE = re.compile(rb"(\xef\xbb\xbf)?\s*([<{]|\Z)")


class NotOfferedError(InputError):
    """The server does not offer the file: it answered with an error status, a web page or nothing."""


class _TransientError(Exception):
    """A failure that is worth retrying."""

    def __init__(self, problem: str, wait: float = 0) -> None:
        super().__init__(problem)
        self.wait = wait


_TRANSIENT = (httpx.RequestError, _TransientError)
_PERMANENT = (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects)


def without_login(url: str) -> str:
    """The address as messages and the ledger may give it."""
    return _LOGIN.sub("", url)


def new_client(*mirrors: str) -> httpx.Client:
    """A client that sends the user and password in a mirror's address to that host alone."""

    def log_in(request: httpx.Request) -> httpx.Request:
        for mirror in mirrors:
            if login := _LOGIN.search(mirror):
                own = httpx.URL(without_login(mirror))
                if (own.scheme, own.netloc) == (request.url.scheme, request.url.netloc):
                    return next(httpx.BasicAuth(*map(unquote, login.groups(""))).auth_flow(request))
        return request

    # Ranges and lengths count the bytes sent, so they describe the file only when it is sent uncompressed.
    headers = {"User-Agent": f"claimsift/{installed_version('claimsift')}", "Accept-Encoding": "identity"}
    try:
        return httpx.Client(headers=headers, auth=log_in, follow_redirects=True, timeout=60)
    except ValueError, httpx.InvalidURL:  # Its message may quote the proxy's password.
        raise InputError(
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY holds an address that cannot be used. A proxy's "
            "must start with http://, https://, socks5:// or socks5h://."
        ) from None
    except OSError as error:
        raise InputError(f"SSL_CERT_FILE names no file of certificates in PEM format: {error}") from error


class Transfers:
    """HTTP requests that are retried on transient failures."""

    def __init__(self, client: httpx.Client, pause: float, attempts: int = ATTEMPTS) -> None:
        self._client = client
        self._attempts = attempts
        self._pause = pause

    def read(self, url: str) -> bytes:
        """Download a small document into memory."""

        def attempt() -> bytes:
            with self._open(url, {"Accept-Encoding": "gzip"}) as reply:
                return reply.read()

        return self._retry(url, attempt)

    def probe(self, url: str, modified: str | None) -> Version:
        """Find a file's version and size by requesting one byte of it."""

        def attempt() -> Version:
            with self._open(url, {"Range": "bytes=0-0"}) as reply:
                if reply.status_code == 416:
                    raise NotOfferedError(f"{url} is empty. Try again later.")
                if reply.status_code == 206:
                    reply.read()  # leaves the connection fit for the next request
                return _version(reply, url, modified)

        return self._retry(url, attempt)

    def download(
        self,
        offered: Version,
        part: Path,
        held: Version | None,
        on_start: Callable[[Version], None],
        on_growth: Callable[[int], None],
    ) -> Version:
        """Complete `part`, which holds the start of release `held`. Returns the release that it then holds.

        `on_start` is called when a download starts from the first byte, and `on_growth` with each new length.
        """
        held = held if held == offered else None

        def attempt() -> Version:
            nonlocal held
            start, headers = 0, {}
            if held and held.validator and (start := length(part)):
                if start == held.size:
                    return held
                headers = {"Range": f"bytes={start}-", "If-Range": held.validator}
            with self._open(offered.url, headers) as reply:
                sent = _version(reply, offered.url, offered.modified)
                if reply.status_code == 200:
                    part.unlink(missing_ok=True)
                    start, held = 0, sent
                    on_start(sent)
                elif sent != held or _first_byte(reply) != start:
                    held = None
                    raise _TransientError("the server sent the wrong part of the file")
                with part.open("ab") as file:
                    for chunk in reply.iter_bytes():
                        file.write(chunk)
                        on_growth(file.tell())
            # A reply that ends by closing the connection states no length, but the probe may have.
            expected = sent.size or (offered.size if sent.validator == offered.validator else None)
            if expected is not None and length(part) != expected:
                raise _TransientError(f"{length(part):,} bytes arrived of {expected:,}")
            return sent

        received = self._retry(offered.url, attempt, lambda: length(part))
        with part.open("rb") as file:
            is_table = not _NOT_A_TABLE.match(file.read(4096))
        if not is_table:
            part.unlink()
            raise _not_data(offered.url)
        return received

    def _retry[Outcome](
        self, url: str, attempt: Callable[[], Outcome], reached: Callable[[], int] = int
    ) -> Outcome:
        """Retry `attempt`, doubling the pause each time. Progress in `reached` resets the count."""
        furthest = reached()
        doubling = tenacity.wait_exponential(self._pause)

        def note_progress(state: tenacity.RetryCallState) -> None:
            nonlocal furthest
            if reached() > furthest:
                state.attempt_number, furthest = 1, reached()

        def pause(state: tenacity.RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            return min(
                _LONGEST_PAUSE, max(doubling(state), error.wait if isinstance(error, _TransientError) else 0)
            )

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: (
                    isinstance(error, _TRANSIENT)
                    and not (isinstance(error, _PERMANENT) or _certificate_fault(error))
                )
            ),
            after=note_progress,
            wait=pause,
            stop=tenacity.stop_after_attempt(self._attempts),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except socksio.SOCKSError as error:  # httpx lets this one through.
            raise InputError(f"The SOCKS proxy failed: {error}. Check its address and its kind.") from error
        except _PERMANENT as error:
            raise InputError(f"Cannot download {url}: {error} Check the address.") from error
        except _TRANSIENT as error:
            if fault := _certificate_fault(error):
                raise InputError(
                    f"The certificate offered for {url} is not trusted: {fault.rstrip('.')}. If your network "
                    "inspects HTTPS, set SSL_CERT_FILE to a PEM file with its root certificate."
                ) from error
            raise InputError(
                f"Could not download {url} in {self._attempts} attempts: {str(error) or 'no reply'}. "
                "Check the connection and run the command again; it goes on from where it stopped."
            ) from error

    @contextmanager
    def _open(self, url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
        with self._client.stream("GET", url, headers=headers) as reply:
            status = f"the server answered {reply.status_code} {reply.reason_phrase}"
            if url.startswith("https://") and reply.url.scheme != "https":
                raise InputError(f"{url} redirects to an unencrypted address. Download the file by hand.")
            if reply.status_code in _TRANSIENT_STATUSES:
                wait = reply.headers.get("Retry-After", "")
                raise _TransientError(status, int(wait) if wait.isdecimal() else 0)
            if reply.status_code == 416 and "Range" in headers:
                yield reply
                return
            if reply.status_code not in (200, 206):
                refusal = NotOfferedError if reply.status_code in _ABSENT else InputError
                raise refusal(f"Cannot download {url}: {status}. Try again later, or download it by hand.")
            if "html" in reply.headers.get("Content-Type", "").lower():
                raise _not_data(url)
            yield reply


def length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _certificate_fault(error: BaseException | None) -> str | None:
    """Why the server's certificate was refused, if that is what caused the error."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message
    return _certificate_fault(error.__cause__ or error.__context__) if error else None


def _not_data(url: str) -> NotOfferedError:
    return NotOfferedError(
        f"{url} gave a web page or an empty reply instead of data. "
        "Try again later, or download the file in a browser."
    )


def _first_byte(reply: httpx.Response) -> int | None:
    found = _RANGE.fullmatch(reply.headers.get("Content-Range", ""))
    return int(found[1]) if found else None


def _version(reply: httpx.Response, url: str, modified: str | None) -> Version:
    if reply.headers.get("Content-Encoding", "identity") != "identity":
        # The server compressed it unasked, so its length cannot be checked and it cannot be resumed.
        return Version(url=url, modified=modified)
    # If-Range does not accept a weak ETag, which starts with W/.
    tag = reply.headers.get("ETag", "")
    validator = tag if tag.startswith('"') else reply.headers.get("Last-Modified")
    if reply.status_code == 200:
        size = reply.headers.get("Content-Length", "")
    else:
        size = reply.headers.get("Content-Range", "").rpartition("/")[2]
    return Version(
        url=url, modified=modified, validator=validator, size=int(size) if size.isdecimal() else None
    )
