"""Write a simulation's files block by block, and move them into their folder once all are complete."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.core.privacy import scratch_folder
from claimsift.sources.discovery import SIMULATED_MARKER, TRUTH_FILE

MOST_PROVIDERS = 10_000_000

_NOTICE_TEXT = """\
# Simulated data

`claimsift simulate` made up every provider, patient, address and amount in these files. The NPIs start with 9
and fail the check digit, so no real provider holds one. Results on this data show that the software works,
not how well it detects fraud. `.truth.parquet` lists the providers in whom a scheme was planted.

"""


class Output:
    """The files being written, and in `truth` the providers in whom a scheme was planted."""

    def __init__(self, folder: Path, writer: ThreadPoolExecutor) -> None:
        self._folder = folder
        self._writer = writer
        self._pending: Future[None] | None = None
        self._parquet: dict[str, pq.ParquetWriter] = {}
        self.names: list[str] = []
        self.truth: list[pl.DataFrame] = []

    def append(self, name: str, rows: pl.DataFrame, **style: Any) -> None:
        """Add rows to a file, after a header if they are its first. `style` goes to `write_csv`."""
        is_new = name not in self.names
        if is_new:
            self.names.append(name)

        def write() -> None:
            if name.endswith(".parquet"):
                table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
                if is_new:
                    self._parquet[name] = pq.ParquetWriter(self._folder / name, table.schema)
                self._parquet[name].write_table(table)
                return
            with (self._folder / name).open("ab") as file:
                rows.write_csv(file, include_header=is_new, **style)

        # One table is written while the next is drawn.
        self.flush()
        self._pending = self._writer.submit(write)

    def write_text(self, name: str, text: str) -> None:
        """Add a whole file that is not a table."""
        self.names.append(name)
        (self._folder / name).write_text(text, encoding="utf-8", newline="\n")

    def flush(self) -> None:
        """Wait until all appended rows are written."""
        if self._pending:
            self._pending.result()

    def close(self) -> None:
        """Finish every file."""
        self.flush()
        for writer in self._parquet.values():
            writer.close()


def check_request(providers: int, seed: int) -> None:
    """Raise InputError if the number of providers or the seed is out of range."""
    if not 1 <= providers <= MOST_PROVIDERS:
        raise InputError(f"Cannot simulate {providers:,} providers. Ask for 1 to {MOST_PROVIDERS:,}.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a seed of 0 or more.")


def blocks(providers: int, most: int, stage: str) -> Iterator[range]:
    """Split the provider numbers into nearly equal ranges of at most `most`, to bound memory."""
    count = -(-providers // most)
    for block in range(count):
        progress.report(stage, block, count)
        yield range(providers * block // count, providers * (block + 1) // count)
    progress.report(stage, count, count)


@contextmanager
def output_folder(out: Path) -> Iterator[Output]:
    """Yield an Output whose files then replace those in `out`, which must hold no real data."""
    earlier = _earlier_files(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
        with scratch_folder(out) as staging, ThreadPoolExecutor(1) as writer:
            yield (output := Output(staging, writer))
            output.close()
            pl.concat(output.truth).sort("provider_id").write_parquet(staging / TRUTH_FILE)
            for path in earlier:
                path.unlink()
            # The notice is written first, so that simulated files are never in the folder without it.
            listing = "".join(f"- {name}\n" for name in sorted(output.names))
            (out / SIMULATED_MARKER).write_text(_NOTICE_TEXT + listing, encoding="utf-8", newline="\n")
            for path in list(staging.iterdir()):
                path.replace(out / path.name)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error}. Choose another folder or free space.") from error


def _earlier_files(out: Path) -> list[Path]:
    """List the files of an earlier simulation, and raise InputError if `out` holds any other."""
    if not out.is_dir():
        return []
    notice = out / SIMULATED_MARKER
    listed = notice.read_text(encoding="utf-8", errors="replace").splitlines() if notice.is_file() else []
    present = sorted(path for path in out.iterdir() if path != notice and not path.name.startswith("."))
    for path in present:
        if f"- {path.name}" not in listed:
            raise InputError(
                f"{out} holds {path.name}, which no simulation wrote. "
                "Choose an empty folder, so that made-up data is never mixed with real data."
            )
    return present
