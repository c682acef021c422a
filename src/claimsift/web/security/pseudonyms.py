"""Stand-ins for identifiers, which only the holder of a folder's case store can trace back."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from claimsift.findings import RULES

_PROVIDER = re.compile(r"P(-[0-9A-F]{4}){3}")
#: What only the sentence about a measure holds. It names a peer group and nobody else.
_COMPARISON = "; the median of "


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

    def table(self, rows: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
        """Rows of the queue, without what names anyone."""
        titles = titles_by_sentence(findings.join(rows, on="provider_id", how="semi"))
        reasons = [each and nameless(each, titles) for each in rows["reasons"].to_list()]
        return rows.drop("name", "owner").with_columns(
            provider_id=pl.Series(map(self.of, rows["provider_id"]), dtype=pl.String),
            reasons=pl.Series(reasons, dtype=pl.List(pl.String)),
        )


def is_pseudonym(text: str) -> bool:
    """Whether the text looks like a provider's stand-in."""
    return bool(_PROVIDER.fullmatch(text))


def titles_by_sentence(findings: pl.DataFrame) -> dict[str, str]:
    """Each finding's title, by the sentence that it has as a reason."""
    pairs = findings.select("detail", "kind").iter_rows()
    return {detail.removesuffix("."): RULES[kind].title for detail, kind in pairs}


def nameless(reasons: Iterable[str], titles: dict[str, str]) -> list[str]:
    """A finding's sentence cites claims and other providers, so only its title is given."""
    return [titles.get(each, each) for each in reasons if each in titles or _COMPARISON in each]
