"""One clinician's number on the claims of many billers in the same month."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.programs import MONTHLY, Program
from claimsift.features.group_names import billers_of
from claimsift.findings.batch import Batch
from claimsift.findings.rule import Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.public_rates import with_dollars
from claimsift.findings.statistics.rates import compare_averages
from claimsift.findings.table import NEARLY_STRONG, Row

_MONTHS = range(1, 13)
#: An id that serves more billers than this in a month is a state's placeholder.
_MOST_BILLERS = 200


@dataclass(frozen=True)
class ClinicianAtManyBillers(Rule):
    """A servicing NPI's billers in its busiest month, against others who mainly give the same code."""

    kind = "clinician_at_many_billers"
    title = "One clinician at many billers"
    is_fact = False
    allegation = "One clinician is named on the claims of unusually many billers in the same month."
    standard = (
        "Working for several billers breaks no rule. A claim must name the clinician who gave the service."
    )
    innocent = "A supervisor, a remote reader or a locum, or one business that bills under many numbers."
    proof = ("code", "paid")

    fewest_billers: int = 8

    def tests(self) -> Iterator[Test]:
        for program in MONTHLY:
            yield Test(partial(self._search, program), ["clinician"], program.lines)

    def _search(self, program: Program, scope: Scope) -> Search:
        (pairs,) = yield Scan([partial(_pairs, program)])
        counts = [(pl.col("months") & 2**month > 0).sum() for month in _MONTHS]
        clinicians = pairs.group_by(provider_id="clinician").agg(
            total=pl.max_horizontal(counts), key=pl.col("code").filter(pl.col("paid") == pl.max("paid")).min()
        )
        # A count of billers is exact, so it is given no sampling noise to speak of.
        rows = clinicians.with_columns(
            peer_group=billers_of(pl.col("key")), count=1000, total=pl.col("total") * 1000
        )
        many = compare_averages(scope, f"{program.name}_billers_a_clinician", rows, usual_spread=0.8).filter(
            pl.col("rate").is_between(self.fewest_billers, _MOST_BILLERS)
        )
        # No one biller need know where else its clinician works, so this is never a strong finding.
        many = many.select(
            "rate",
            "usual",
            "peers",
            pl.col("strength").clip(upper_bound=NEARLY_STRONG),
            main="key",
            clinician="provider_id",
        )
        listed = pairs.join(many, on="clinician").with_columns(key="clinician")
        return with_dollars(
            listed, program, pl.col("paid") * (1 - pl.col("usual") / pl.col("rate")), _describe
        )


def _pairs(program: Program, batch: Batch) -> pl.DataFrame:
    """Each biller and other NPI that it was paid for, with a bit set for each of their `months`."""
    clinician, paid = pl.col("clinician"), pl.col("paid")
    rows = batch.scan(program.lines).filter(
        paid > 0, clinician != pl.col("provider_id"), clinician.str.len_bytes() == 10
    )
    codes = rows.with_columns(months=2 ** pl.col("month").dt.month().cast(pl.Int32)).group_by(
        "provider_id", "clinician", "code"
    )
    return (
        codes.agg(paid.sum().round(2), pl.col("months").bitwise_or())
        .filter(clinician.str.contains(r"^\d{10}$"))
        .group_by("provider_id", "clinician")
        .agg(
            paid.sum().round(2),
            pl.col("months").bitwise_or(),
            pl.col("code").filter(paid == paid.max()).min(),
        )
        .collect()
    )


def _describe(row: Row) -> str:
    return (
        f"Its clinician {row['clinician']} ({row['code']}) is on the claims of {row['rate']:.0f} billers in "
        f"one month; the median of {row['peers']:,} clinicians who mainly give {row['main']} is "
        f"{row['usual']:.0f}."
    )
