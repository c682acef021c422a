"""Read the claim lines and drug fills of a few providers, or of a share of the patients, in one shape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from claimsift.findings.batch import CLAIM, Batch
from claimsift.findings.table import EVIDENCE
from claimsift.sources import Dataset, Part
from claimsift.sources.cache.store import BUCKETS, share_of

#: The columns of evidence as a results folder holds them, less the finding's kind.
LINE_COLUMNS = {name: dtype for name, dtype in EVIDENCE.items() if name != "together"}
#: For each role, the column that names who has it: in `claim_lines`, and in `fills`.
CLAIM_ROLES = {
    "biller": "biller_id",
    "rendering": "physician",
    "referrer": "referring_physician",
    "tax-id": "tax_id",
}
FILL_ROLES = {"prescriber": "physician", "pharmacy": "biller_id"}
#: The columns of a line that name someone.
NAMED_ON_A_LINE = ("biller_id", "physician", "referring_physician")

_NO_GROUPS = pl.DataFrame(schema=dict.fromkeys(("provider_id", "peer_group"), pl.String))


def batch_of(dataset: Dataset, part: Part, providers: list[str] | None = None) -> Batch:
    """A batch without the patients' facts, which would be read whole for each provider."""
    billing = tuple(table for table in dataset.stored if table.table != "patients")
    return Batch(replace(dataset, stored=billing), part, _NO_GROUPS, providers)


def batches_of(dataset: Dataset, providers: Iterable[str]) -> Iterator[Batch]:
    """The rows of these providers, read from the few files that can hold them."""
    ids = pl.Series(sorted(set(providers)), dtype=pl.String)
    buckets = defaultdict(list)
    for provider_id, share in zip(ids, share_of(ids), strict=True):
        buckets[share % BUCKETS].append(provider_id)
    for bucket, own in buckets.items():
        yield batch_of(dataset, Part(None, bucket, BUCKETS), own)


def claim_lines(batch: Batch) -> pl.DataFrame:
    """Every line, with its `tax_id`. A claim without coded lines is a line itself."""
    return _shaped(batch.lines_of(batch.claims.select(CLAIM)).lazy(), "tax_id").collect()


def fills(dataset: Dataset, part: Part | None = None) -> pl.LazyFrame:
    """Every fill, as a line that its pharmacy billed and its prescriber rendered."""
    names = {
        "pharmacy_id": "biller_id",
        "prescriber_id": "physician",
        "fill_date": "service_date",
        "drug_code": "code",
        "quantity": "units",
    }
    return _shaped(dataset.scan("prescriptions", part).rename(names).with_columns(provider_id="biller_id"))


def _shaped(rows: pl.LazyFrame, *more: str) -> pl.LazyFrame:
    given = rows.collect_schema()
    absent = {name: pl.lit(None, dtype) for name, dtype in LINE_COLUMNS.items() if name not in given}
    return rows.with_columns(**absent).select(*LINE_COLUMNS, *more)
