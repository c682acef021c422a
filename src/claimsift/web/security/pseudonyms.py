"""Stand-ins for identifiers, which only the holder of a folder's case store can trace back."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from claimsift.leads.reasons.records import ReasonsByProvider
from claimsift.report.reasons import sentences

_PROVIDER = re.compile(r"P(-[0-9A-F]{4}){3}")


@dataclass(frozen=True)
class Pseudonyms:
    """A keyed hash, since anyone could hash the list of all NPIs and reverse a plain one."""

    key: bytes

    def of(self, identifier: str | None, kind: str = "P") -> str:
        """The same stand-in every time. `kind` is its prefix: P for a provider."""
        if identifier is None:
            return ""
        digest = hashlib.blake2b(identifier.encode(), digest_size=6, key=self.key, person=kind.encode())
        return f"{kind}-{digest.digest().hex('-', 2).upper()}"

    def trace(self, pseudonym: str, ids: Iterable[str]) -> str | None:
        """The provider among `ids` that a pseudonym stands for."""
        return next((each for each in ids if self.of(each) == pseudonym), None)

    def table(self, rows: pl.DataFrame, leads: ReasonsByProvider) -> pl.DataFrame:
        """Rows of the queue, without what names anyone."""
        reasons = [
            sentences(leads[each], anonymous=True) if each in leads else None for each in rows["provider_id"]
        ]
        return rows.drop("name", "owner").with_columns(
            provider_id=pl.Series(map(self.of, rows["provider_id"]), dtype=pl.String),
            reasons=pl.Series(reasons, dtype=pl.List(pl.String)),
        )


def is_pseudonym(text: str) -> bool:
    """Whether the text looks like a provider's stand-in."""
    return bool(_PROVIDER.fullmatch(text))
