"""Keep patient data from other users, and off the disk once a job has been stopped."""

import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_OWNER = stat.S_IRWXU
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def make_private(path: Path) -> Path:
    """Let only its owner use a file or folder. Some disks, and other people's folders, do not allow that."""
    with suppress(PermissionError):
        path.chmod(path.stat().st_mode & _OWNER)
    return path


def match_folder(tree: Path, folder: Path) -> None:
    """Give `tree` and all in it the access that `folder` has, so that a file that is copied out keeps it."""
    mode = stat.S_IMODE(folder.stat().st_mode) & ~stat.S_IRWXO | _OWNER
    with suppress(PermissionError):
        for path in (tree, *tree.rglob("*")):
            path.chmod(mode if path.is_dir() else mode & 0o666)


@contextmanager
def exiting_on_stop_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP raise SystemExit, so that what the block wrote is cleaned up.

    A handler that the calling program has set is left alone.
    """

    def stop(number: int, _: FrameType | None) -> None:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _STOP_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def scratch_folder(parent: Path | None = None, prefix: str = ".claimsift-") -> Iterator[Path]:
    """A private folder that is deleted however the block ends, short of SIGKILL."""
    with exiting_on_stop_signals():
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
