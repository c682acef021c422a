"""Let a cluster fill the cache, where its workers see the input and the cache as this process does.

Sending a file to a worker would take longer than reading it, so the driver converts whatever they cannot.
"""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from claimsift.core import privacy, workers
from claimsift.sources.cache.entries import Stamp, stamp
from claimsift.sources.conversion.converter import Converter
from claimsift.sources.discovery import InputFile


def convert_on_workers(converter: Converter, files: Sequence[InputFile]) -> None:
    """Offer each file on a disk to the workers. With no cluster, do nothing."""
    if not workers.is_scheduled():
        return
    offers = [(file, seen) for file in files if (seen := stamp(file.path))]
    with privacy.scratch_folder(converter.cache) as proof:
        convert = partial(_convert_if_shared, converter, proof)
        list(workers.map_parts(convert, offers, "Reading files on the cluster", lambda _: ()))


def _convert_if_shared(converter: Converter, proof: Path, offer: tuple[InputFile, Stamp]) -> None:
    """Convert a file if this worker sees the same one, and owns the driver's new folder `proof`."""
    file, seen = offer
    # What another user wrote, even root, the driver could neither read nor delete.
    is_own = os.access(proof, os.W_OK) and (os.name == "nt" or proof.stat().st_uid == os.geteuid())
    if is_own and stamp(file.path) == seen:
        with workers.reading_copies(lambda path: path):  # The cache is read in place.
            converter(file)
