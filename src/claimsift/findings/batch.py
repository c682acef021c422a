"""One share of the billing, with the tables that several rules need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import xor

import polars as pl

from claimsift.core.programs import Program
from claimsift.core.tables import CLAIM_LINES, CONDITIONS
from claimsift.features.group_names import billers_of
from claimsift.sources import Dataset, Part
from claimsift.sources.claims.columns import is_repeated

IS_INPATIENT = pl.col("setting") == "inpatient"
CLAIM = ["provider_id", "claim_id"]
LINE = [*CLAIM, "line_number"]
#: One provider's care of one patient on one day, in claims and in lines.
VISIT = ["provider_id", "patient_id", "start_date"]
PATIENT_DAY = ["provider_id", "patient_id", "service_date"]
#: The setting of claims that state none.
ANY_SETTING = "any"
#: A line at $0 may be a denial that the files do not mark, unless it has an allowed amount.
IS_ACCEPTED = (pl.col("paid") > 0).fill_null(True) | (pl.col("allowed") > 0).fill_null(False)
#: Hospitals and clinicians bill one code differently, so they are never compared with each other.
_IN_FACILITY = pl.col("setting").is_in(
    ["inpatient", "outpatient", "ancillary", "nursing", "home_health", "hospice", "dialysis"]
)
_FROM_THE_CLAIM = (
    "setting",
    "specialty",
    "peer_group",
    "tax_id",
    "provider_npi",
    "provider_state",
    "biller_id",
)


def hashed(*columns: str | pl.Expr) -> pl.Expr:
    """One number for the values of several columns. Grouping or joining on it is several times as fast."""
    parts = (pl.col(each) if isinstance(each, str) else each for each in columns)
    return reduce(xor, (part.hash(seed) for seed, part in enumerate(parts, start=1)))


def first_of_each(rows: pl.DataFrame, **sums: pl.Expr) -> pl.DataFrame:
    """One row for each `key`, with `sums` of its rows. Most keys have one row, which needs no grouping."""
    has_several = is_repeated(rows["key"])
    several = rows.filter(has_several).group_by("key").agg(pl.exclude(*sums).first(), **sums)
    both = [rows.filter(~has_several), several.select(rows.columns)]
    return pl.concat(both, how="vertical_relaxed", rechunk=True)


def has_modifier(pattern: str) -> pl.Expr:
    """Whether any of a line's modifiers matches this regular expression as a whole."""
    return pl.col("modifier_text").str.contains(rf"\b(?:{pattern})\b")


@dataclass(frozen=True)
class Batch:
    """The rows of some providers or some patients. Each table is read on first use, and then kept.

    A kept table is in one chunk. Polars copies a table whose columns are chunked unlike each other at every
    use, and adding a column to one of many chunks brings that about.
    """

    dataset: Dataset
    part: Part
    #: As in `Scope`.
    groups: pl.DataFrame
    providers: Sequence[str] | None = None

    def scan(self, table: str) -> pl.LazyFrame:
        """Its rows of a canonical table that has a `provider_id`."""
        rows = self.dataset.scan(table, self.part)
        return rows if self.providers is None else rows.filter(pl.col("provider_id").is_in(self.providers))

    def public_lines(self, program: Program) -> pl.DataFrame:
        """The program's coded rows for the year, each with the `peer_group` in which it is compared."""
        if program.name not in self._public_lines:
            counts = ("patients", "services", "patient_days", "paid")
            rows = self.scan(program.lines).drop_nulls("code")
            rows = rows.select("provider_id", "code", "variant", "is_drug", *counts, peer_group="specialty")
            rows = self._by_code(program) if program.is_monthly else rows
            self._public_lines[program.name] = rows.collect().rechunk()
        return self._public_lines[program.name]

    @cached_property
    def _public_lines(self) -> dict[str, pl.DataFrame]:
        return {}

    def _by_code(self, program: Program) -> pl.LazyFrame:
        """A monthly file's year. Each state sets its own rates, so peers share one where NPPES gives it."""
        codes = (
            self.scan(program.lines)
            .group_by("provider_id", "code")
            .agg(pl.sum("patients", "claims", "paid").round(2))
        )
        states = self.scan("registry").group_by("provider_id").agg(pl.min("state"))
        group = pl.concat_str(billers_of(pl.col("code")), "state", separator=" in ", ignore_nulls=True)
        return codes.join(states, on="provider_id", how="left").with_columns(peer_group=group)

    def with_history(self) -> Batch:
        """The same batch with the claims from before the window too."""
        return replace(self, dataset=self.dataset.history)

    @cached_property
    def claims(self) -> pl.DataFrame:
        """Each claim with its patient's facts and its `peer_group`. `claim_key` stands for `CLAIM`."""
        diagnoses, procedures = pl.col("diagnoses"), pl.col("procedures")
        conditions = pl.sum_horizontal(CONDITIONS)
        patients = self.dataset.scan("patients", self.part).select(
            "patient_id",
            "death_date",
            "alive_until",
            place=pl.concat_str("state", "county", separator="/", ignore_nulls=True),
            # Renal failure brings more care than any number of other conditions.
            sickness=pl.when("renal_failure").then(9).otherwise((conditions // 2).clip(0, 4)).cast(pl.Int8),
        )
        line_counts = (
            self.scan("claim_lines").drop_nulls("code").group_by(claim_key=hashed(*CLAIM)).len("line_count")
        )
        return (
            self.scan("claims")
            .with_columns(claim_key=hashed(*CLAIM))
            .join(line_counts, on="claim_key", how="left")
            .select(
                *CLAIM,
                "claim_key",
                *("patient_id", "start_date", "end_date", "admission_date", "discharge_date", "paid"),
                *("attending_physician", "referring_physician", "provider_state", "provider_npi", "tax_id"),
                *("operating_physician", "line_count", "source_file", "source_line"),
                biller_id=pl.coalesce("biller_id", "provider_id"),
                setting=pl.col("setting").fill_null(ANY_SETTING),
                specialty=pl.col("specialty").fill_null(""),
                main_diagnosis=diagnoses.list.first(),
                # The first three characters of an ICD code are its category.
                diagnosis=diagnoses.list.first().str.slice(0, 3).fill_null(""),
                has_procedure=procedures.list.len().fill_null(0) > 0,
                code_count=diagnoses.list.len().fill_null(0) + procedures.list.len().fill_null(0),
            )
            .join(patients, on="patient_id", how="left")
            .join(self.groups.lazy(), on="provider_id", how="left")
            .with_columns(pl.col("sickness").fill_null(0), pl.col("place").fill_null(""))
            .collect()
            .rechunk()
        )

    @cached_property
    def lines(self) -> pl.DataFrame:
        """The lines that have a code, each completed from its claim.

        `days` is how many days the line covers: more than one for a span, or for an undated line of a claim
        over several days. `modifier_text` is the sorted modifiers, with spaces between them.
        `day_key` stands for `PATIENT_DAY`.
        """
        return self._completed(self.scan("claim_lines").drop_nulls("code"), self.claims)

    @cached_property
    def accepted(self) -> pl.DataFrame:
        """The lines that the payer accepted, marked `in_facility` or not. Patterns are of these."""
        return self.lines.filter(IS_ACCEPTED).with_columns(in_facility=_IN_FACILITY)

    @cached_property
    def code_days(self) -> pl.DataFrame:
        """One row for each code that a provider billed for a patient on a day."""
        about = [*PATIENT_DAY, "day_key", "in_facility", "code"]
        lines = self.accepted.select(*about, "paid", key=hashed("day_key", "in_facility", "code"))
        return first_of_each(lines, paid=pl.sum("paid")).drop("key")

    def lines_of(self, claims: pl.DataFrame, *, uncoded: bool = False) -> pl.DataFrame:
        """The lines of these claims, with any further columns of `claims`. Their dollars are the claims'.

        Dollars that no coded line holds get a row of their own, with no line number. With `uncoded`, the
        lines without a code are given too.
        """
        paid, of_claim = pl.col("paid"), pl.col("claim_paid")
        is_chosen = pl.col("claim_key").is_in(claims.select(hashed(*CLAIM)).to_series().implode())
        whole = self.claims.filter(is_chosen)
        lines = self._completed(self.scan("claim_lines"), whole) if uncoded else self.lines.filter(is_chosen)
        lines = lines.join(whole.select(*CLAIM, claim_paid="paid"), on=CLAIM)
        # Lines that add up to more than their claim cannot say which of them was paid.
        lines = lines.with_columns(paid=pl.when(paid.sum().over(CLAIM) < of_claim + 0.005).then(paid))
        rest = (
            whole.join(lines.group_by(CLAIM).agg(in_lines=paid.sum()), on=CLAIM, how="left")
            .select(*CLAIM, "patient_id", "in_lines", paid=(paid - pl.col("in_lines").fill_null(0)).round(2))
            .filter(pl.col("in_lines").is_null() | (paid > 0))
        )
        rest = pl.concat([pl.DataFrame(schema=CLAIM_LINES), rest.drop("in_lines")], how="diagonal")
        rows = pl.concat([lines.drop("claim_paid"), self._completed(rest.lazy(), whole)])
        return rows.join(claims.select(*CLAIM, pl.exclude(rows.columns)), on=CLAIM)

    def _completed(self, lines: pl.LazyFrame, claims: pl.DataFrame) -> pl.DataFrame:
        shared = ("referring_physician", "source_file", "source_line")
        of_claim = claims.lazy().select(
            "claim_key",
            *_FROM_THE_CLAIM,
            *shared,
            "start_date",
            "end_date",
            "attending_physician",
            "main_diagnosis",
        )
        day = pl.coalesce("service_date", "start_date")
        last_day = pl.when(pl.col("service_date").is_null()).then("end_date").otherwise("service_end_date")
        rows = (
            lines.with_columns(claim_key=hashed(*CLAIM))
            .join(of_claim, on="claim_key", suffix=" of claim")
            .with_columns(
                *(pl.coalesce(name, f"{name} of claim") for name in shared),
                service_date=day,
                days=((last_day - day).dt.total_days() + 1).fill_null(1).clip(lower_bound=1),
                physician=pl.coalesce("physician", "attending_physician"),
                day_key=hashed("provider_id", "patient_id", day),
            )
            .drop("^.* of claim$", "start_date", "end_date", "attending_physician")
            .collect()
            .rechunk()
        )
        return rows.with_columns(modifier_text=_as_text(rows["modifiers"]))

    @cached_property
    def fills(self) -> pl.DataFrame:
        """The drug fills of a batch of patients, in the words of `EVIDENCE`, whatever its `providers`."""
        names = {"pharmacy_id": "biller_id", "prescriber_id": "physician", "fill_date": "service_date"}
        fills = self.dataset.scan("prescriptions", self.part)
        return fills.rename(names | {"drug_code": "code", "quantity": "units"}).collect().rechunk()

    @cached_property
    def paid_claims(self) -> pl.DataFrame:
        """The paid stays, and paid claims with no priced line. Their `coding` is equal for the same codes."""
        priced = self.lines.select(pl.col("claim_key").filter(pl.col("paid").is_not_null())).to_series()
        paid = self.claims.filter(
            pl.col("paid") > 0, IS_INPATIENT | ~pl.col("claim_key").is_in(priced.implode())
        )
        is_chosen = pl.col("claim_key").is_in(paid["claim_key"].implode())
        # A sum of hashes does not depend on the order of the lines.
        service = hashed("code", "units", "modifier_text") // 2**20
        services = self.lines.lazy().filter(is_chosen).group_by("claim_key").agg(services=service.sum())
        codings = (
            self.scan("claims")
            .with_columns(claim_key=hashed(*CLAIM))
            .filter(is_chosen, not paid.is_empty())
            .join(services, on="claim_key", how="left")
            .select("claim_key", coding=hashed(_joined("diagnoses"), _joined("procedures"), "services"))
        )
        has_codes = (pl.col("code_count") > 0) | pl.col("line_count").is_not_null()
        rows = paid.join(codings.collect(), on="claim_key", how="left")
        return rows.with_columns(pl.when(has_codes).then("coding"))

    @cached_property
    def same_day(self) -> pl.DataFrame:
        """The `paid_claims` that share their provider, patient and day with another."""
        return self.paid_claims.filter(pl.struct(VISIT).hash().is_duplicated()).sort("claim_id")

    @cached_property
    def stays(self) -> pl.DataFrame:
        """One row for each inpatient stay, in order. Interim bills share an admission, so they are one stay.

        `until` is the latest discharge of the patient's stays so far, and `host` and `host_claim` are the
        provider and the first claim of that stay.
        """
        discharged = pl.col("discharged")
        is_longest = pl.when(pl.col("until") == discharged)
        return (
            self.claims.filter(IS_INPATIENT)
            .group_by("patient_id", "provider_id", admitted=pl.coalesce("admission_date", "start_date"))
            .agg("claim_id", "paid", discharged=pl.coalesce("discharge_date", "end_date").max())
            .sort("patient_id", "admitted", "discharged", "provider_id")
            # Carrying the longest stay so far replaces a join of every stay with every other.
            .with_columns(until=discharged.cum_max().over("patient_id"))
            .with_columns(
                host=is_longest.then("provider_id").forward_fill(),
                host_claim=is_longest.then(pl.col("claim_id").list.min()).forward_fill(),
            )
        )


def _as_text(lists: pl.Series) -> pl.Series:
    """The same as `_joined`. Few lines have two modifiers, and sorting each list is slow."""
    several = (lists.list.len() > 1).arg_true()
    joined = lists.gather(several).to_frame().select(_joined(lists.name)).to_series()
    return lists.list.first().fill_null("").scatter(several, joined)


def _joined(column: str) -> pl.Expr:
    return pl.col(column).list.sort().list.join(" ").fill_null("")
