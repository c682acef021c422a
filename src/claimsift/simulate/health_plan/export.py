"""Give a region's numbers their ids, names and dates, as a warehouse would export them."""

from datetime import date

import polars as pl

from claimsift.simulate import identities
from claimsift.simulate.health_plan import ledger, prescriptions
from claimsift.simulate.health_plan.catalog import DRUGS, YEAR
from claimsift.simulate.health_plan.region import NEVER, Region

_OPEN_ENDED = date(9999, 12, 31)
_DRUG_NAMES = sorted({*DRUGS["drug"], *DRUGS["stronger"].drop_nulls()})
#: The drug codes are invented.
_NDCS = {name: f"99999{number:04}01" for number, name in enumerate(_DRUG_NAMES, 1)}
_TRUTH: dict[str, pl.DataType | type[pl.DataType]] = {
    "party": pl.Int64,
    "scheme": pl.String,
    "is_scheme": pl.Boolean,
    "kinds": pl.List(pl.String),
    "resembles": pl.List(pl.String),
    "code": pl.String,
    "clinician": pl.Int64,
    "excluded": pl.Int64,
}


class Export:
    """One region's tables. Its NPIs follow `first_party`, and its other ids start with `number`."""

    def __init__(self, region: Region, number: int, first_party: int) -> None:
        self._region, self._number = region, number
        # The shuffle keeps an NPI from showing a party's specialty or role.
        self._npis = identities.invalid_npis(first_party + region.random.permutation(region.parties))
        self._people = identities.people(region.random, region.parties)
        is_business = pl.col("is_group") | (pl.col("clinicians") == 0)
        self._billers = region.billers.hstack(self._people.head(len(region.billers))).select(
            "specialty",
            is_business=is_business,
            tax_id="00" + self._npis.gather(region.billers["owner"]).str.slice(2, 7),
            name=pl.when(is_business)
            .then(pl.format("{} {}", "last_name", "trade"))
            .otherwise(pl.format("{}, {}", "last_name", "first_name")),
        )

    def lines(self) -> pl.DataFrame:
        """One row for each line of each version of a claim."""
        rows = ledger.adjudicate(self._region)
        return rows.hstack(self._billers[rows["biller"]]).with_columns(
            *(self._npi(role) for role in ("biller", "clinician", "referrer")),
            *(self._id("C", name) for name in ("number", "original")),
            *(_dollars(name) for name in ("charged", "allowed", "paid")),
            self._id("M", "patient"),
            _date("day"),
            _date("paid_day"),
            modifier=pl.coalesce("modifier", "optional"),
            optional=pl.when(pl.col("modifier").is_not_null()).then("optional"),
        )

    def members(self) -> pl.DataFrame:
        """One row for each span of cover."""
        members = self._region.members
        members = members.with_columns(sex=identities.pick(self._region.random, ("F", "M"), len(members)))
        before = members.with_columns(
            leaves=pl.when(pl.col("lapses") < NEVER).then(pl.col("lapses") - 1).otherwise("leaves")
        )
        after = members.filter(pl.col("lapses") < NEVER).with_columns(joins="returns")
        spans = pl.concat([before, after]).sort("patient", "joins")
        return spans.with_columns(born=(-365.25 * pl.col("age")).floor().cast(pl.Int64)).with_columns(
            self._id("M", "patient"),
            *(_date(name) for name in ("born", "joins", "dies")),
            _date("leaves").fill_null(_OPEN_ENDED),
        )

    def fills(self) -> pl.DataFrame:
        """One row for each fill."""
        fills = prescriptions.dispense(self._region).sort("day", maintain_order=True).with_row_index("number")
        cost = (150 + 100 * pl.col("price") * pl.col("quantity")) * self._region.members["share"].gather(
            fills["patient"]
        )
        return fills.with_columns(paid=cost.round().cast(pl.Int64)).with_columns(
            self._id("R", "number"),
            self._id("M", "patient"),
            self._npi("pharmacy"),
            self._npi("prescriber"),
            _date("day"),
            _dollars("paid"),
            ndc=pl.col("drug").replace_strict(_NDCS, return_dtype=pl.String),
        )

    def truth(self) -> pl.DataFrame:
        """One row for each provider in which something was planted."""
        return pl.DataFrame(self._region.truth, _TRUTH).select(
            self._npi("party").alias("provider_id"),
            pl.exclude("party", "clinician", "excluded"),
            clinician_id=self._npi("clinician"),
            exclusion_date=_date("excluded"),
        )

    def excluded(self) -> pl.DataFrame:
        """The excluded parties, under the names that they bill with."""
        truth = pl.DataFrame(self._region.truth, _TRUTH).drop_nulls("excluded")
        party = truth["clinician"].fill_null(truth["party"])
        business = self._billers.select(pl.when("is_business").then("name")).to_series()
        business = business.extend_constant(None, self._region.parties - len(business)).gather(party)
        return self._people[party].with_columns(
            pl.when(business.is_null()).then(pl.col("first_name", "initial")),
            last_name=pl.coalesce(business, "last_name"),
            listed_npi=self._npis.gather(party),
            exclusion_date=truth.select(_date("excluded")).to_series(),
        )

    def _npi(self, column: str) -> pl.Expr:
        return pl.lit(self._npis).gather(pl.col(column)).alias(column)

    def _id(self, prefix: str, column: str) -> pl.Expr:
        number = (self._number + 1) * 1_000_000 + pl.col(column).cast(pl.Int64)
        return (prefix + number.cast(pl.String)).alias(column)


def _date(column: str) -> pl.Expr:
    day = pl.col(column) + (date(YEAR, 1, 1) - date(1970, 1, 1)).days
    return pl.when(pl.col(column) < NEVER).then(day.cast(pl.Date))


def _dollars(column: str) -> pl.Expr:
    return pl.col(column) / 100
