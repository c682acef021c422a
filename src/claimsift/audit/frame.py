"""Find the paid claims in an audit's scope, and the dollars of each that are in scope."""

from dataclasses import dataclass

import polars as pl

from claimsift.audit.request import Request
from claimsift.core.errors import InputError
from claimsift.jobs.results import DETAILS, EVIDENCE, Results
from claimsift.sources import Dataset

#: A claim id is unique only for one biller and patient. This is also the frame's order within a stratum.
_CLAIM = ["claim_id", "patient_id", "is_fill"]
#: What a reviewer is shown of a line.
LINE_COLUMNS = ("line_number", "service_date", "code", "modifiers", "units", "physician", "paid")
_HALF_A_CENT = 0.005
_NAMED_BILLERS = 5
_PAID = pl.col("paid")


@dataclass(frozen=True)
class Frame:
    """The claims in scope, and the provider's lines, each marked `in_scope` or not."""

    #: One row a claim that paid something, in the frame's order.
    claims: pl.DataFrame
    lines: pl.DataFrame
    #: The claims in scope that paid nothing or less, and how much less they paid in all.
    unpaid: int
    refunded: float
    #: What the provider's id identifies: a biller, a rendering clinician or a tax id.
    ranked_by: str

    def lines_of(self, claims: pl.DataFrame) -> pl.DataFrame:
        """All the lines of some of `claims`, each with its claim's `stratum` and `item`."""
        numbers = claims.select(*_CLAIM, "stratum", "item")
        return self.lines.join(numbers, on=_CLAIM, nulls_equal=True).sort("stratum", "item", "line_number")

    def described(self, claims: pl.DataFrame) -> pl.DataFrame:
        """Some of `claims`, with the dates, codes and clinicians by which their records are found."""
        named = pl.concat_str("line_number", pl.format("({})", "code"), separator=" ", ignore_nulls=True)
        lines = (
            self.lines_of(claims)
            .filter("in_scope")
            .sort("line_number", "code")
            .group_by(_CLAIM)
            .agg(
                lines=pl.when(pl.len() > 1).then(pl.lit("lines ")).otherwise(pl.lit("line "))
                + named.str.join(", "),
                line_codes=pl.col("code").drop_nulls(),
                clinicians=pl.col("physician").drop_nulls().unique().sort().str.join(", "),
            )
        )
        whole = "all this clinician's lines" if self.ranked_by == "rendering" else "whole claim"
        codes = pl.concat_list(pl.col("line_codes").fill_null([]), "claim_codes")
        return claims.join(
            lines, on=_CLAIM, how="left", nulls_equal=True, maintain_order="left"
        ).with_columns(
            covers=pl.when("is_whole").then(pl.lit(whole)).otherwise("lines"),
            codes=codes.list.unique(maintain_order=True).list.join(", ").replace("", None),
            clinician=pl.coalesce(pl.col("clinicians").replace("", None), "clinician"),
        )


def read_frame(results: Results, request: Request) -> Frame:
    """The frame of a request, or an InputError that says why there is none."""
    dataset = Dataset.open(results.folder / DETAILS / "dataset.json", results.folder / "cache")
    if not dataset.is_claims:
        raise InputError(
            f"{results.folder} was not made from claims. Public files hold yearly totals, so there are no "
            "claims to sample. Run claimsift on a payer's own claims."
        )
    claims, lines = _billing(dataset, request.provider)
    cited = _cited(results, request, claims) if request.finding else None
    if claims.is_empty():
        raise _never_paid(results, dataset, request.provider)
    lines = lines.with_columns(in_scope=True)
    claims = claims.with_columns(is_cited=True, has_code=True)
    if cited is not None:
        claims, lines = _only_cited(claims, lines, cited)
    if request.codes:
        claims, lines = _only_codes(claims, lines, request)
    if request.since:
        claims = claims.filter(pl.col("start_date") >= request.since)
    if request.until:
        claims = claims.filter(pl.col("start_date") <= request.until)
    claims = _priced(claims, lines)
    paid, unpaid = claims.filter(_PAID > 0), claims.filter((_PAID <= 0).fill_null(True))
    if paid.is_empty():
        raise InputError(f"{request.provider} has no paid claim in that scope. Widen the dates or the codes.")
    by = "biller" if paid["is_fill"].all() else _ranked_by(results)
    if by == "rendering" and paid["biller_id"].n_unique() > 1:
        raise InputError(
            f"The work of {request.provider} was paid to several billers: {_largest(paid)}. Each owes only "
            "its own overpayment. Run claimsift without --by, and audit each biller."
        )
    return Frame(
        paid.sort(_CLAIM),
        lines,
        len(unpaid),
        abs(round(float(unpaid["paid"].sum()), 2)),
        by,
    )


def _billing(dataset: Dataset, provider: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The provider's claims and their lines. A fill that it dispensed is a claim with no lines."""
    claims = dataset.rows_of("claims", provider).select(
        *("claim_id", "patient_id", "start_date", "end_date", "paid", "provider_name"),
        is_fill=False,
        biller_id=pl.coalesce("biller_id", "provider_id"),
        clinician="attending_physician",
        claim_codes=pl.concat_list("diagnosis_group", pl.col("procedures").fill_null([])).list.drop_nulls(),
    )
    fills = (
        dataset.scan("prescriptions")
        .filter(pharmacy_id=provider)
        .select(
            *("claim_id", "patient_id", "paid"),
            start_date="fill_date",
            end_date="fill_date",
            is_fill=True,
            biller_id="pharmacy_id",
            clinician="prescriber_id",
            claim_codes=pl.concat_list("drug_code", "drug_name").list.drop_nulls(),
        )
    )
    wanted = ("claim_id", "patient_id", *LINE_COLUMNS)
    lines = dataset.rows_of("claim_lines", provider, wanted).with_columns(is_fill=False)
    return pl.concat([claims, fills.collect()], how="diagonal"), lines


def _cited(results: Results, request: Request, claims: pl.DataFrame) -> pl.DataFrame:
    """The lines that a finding puts in question, without those that it shows only as context."""
    provider, kinds = request.provider, results.findings.filter(provider_id=request.provider)["kind"]
    if request.finding not in kinds:
        raise InputError(
            f"{provider} has no finding called {request.finding!r}. It has {', '.join(kinds) or 'none'}."
        )
    evidence = pl.scan_parquet(results.folder / EVIDENCE, glob=False)
    cited = evidence.filter(provider_id=provider, kind=request.finding).drop_nulls("amount").collect()
    own = cited.join(claims, on=["biller_id", "claim_id"], how="semi")
    if len(own) < len(cited):
        others = cited.join(claims, on=["biller_id", "claim_id"], how="anti")
        raise InputError(
            f"The {request.finding} finding on {provider} is about claims that others were paid for: "
            f"{_largest(others)}. An overpayment is owed by whoever was paid, so audit each of those."
        )
    if cited.is_empty():
        raise InputError(
            f"The {request.finding} finding puts no claim in question. Choose by codes or dates."
        )
    return cited


def _only_cited(
    claims: pl.DataFrame, lines: pl.DataFrame, cited: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Evidence without a line number stands for its whole claim."""
    claim, line = pl.struct("claim_id", "patient_id"), pl.struct("claim_id", "patient_id", "line_number")
    whole = claim.is_in(cited.filter(pl.col("line_number").is_null()).select(claim).to_series().implode())
    is_cited = whole | line.is_in(cited.select(line).to_series().implode())
    return claims.with_columns(is_cited=whole), lines.with_columns(in_scope=is_cited)


def _only_codes(
    claims: pl.DataFrame, lines: pl.DataFrame, request: Request
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A code of a claim itself, such as a DRG or a fill's drug, puts all its lines in scope."""
    claims = claims.with_columns(matched=pl.col("claim_codes").list.eval(pl.element().str.to_uppercase()))
    billed = {*lines["code"].str.to_uppercase().unique(), *claims["matched"].explode().unique()}
    if never := [code for code in request.codes if code not in billed]:
        raise InputError(f"{request.provider} has no claim with the code {', '.join(map(repr, never))}.")
    is_wanted = pl.element().is_in(request.codes)
    claims = claims.with_columns(has_code=pl.col("matched").list.eval(is_wanted).list.any()).drop("matched")
    has_code = pl.col("has_code") | pl.col("code").str.to_uppercase().is_in(request.codes).fill_null(False)
    lines = lines.join(claims.select(*_CLAIM, "has_code"), on=_CLAIM, nulls_equal=True)
    return claims, lines.with_columns(pl.col("in_scope") & has_code).drop("has_code")


def _priced(claims: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """The claims in scope, each at what its lines in scope paid, or whole if those amounts are not known."""
    chosen = _PAID.filter("in_scope")
    sums = lines.group_by(_CLAIM).agg(
        chosen=chosen.len(), unknown=chosen.null_count(), in_scope=chosen.sum(), in_lines=_PAID.sum()
    )
    is_all_in_scope = pl.col("is_cited") & pl.col("has_code")
    # Lines that add up to more than their claim cannot say which of them was paid.
    fits = pl.max_horizontal("in_scope", "in_lines") < _PAID + _HALF_A_CENT
    is_part = (pl.col("unknown") == 0) & fits & (pl.col("in_scope") < _PAID - _HALF_A_CENT)
    return (
        claims.join(sums, on=_CLAIM, how="left", nulls_equal=True)
        .filter(is_all_in_scope | (pl.col("chosen") > 0))
        .with_columns(is_whole=is_all_in_scope | ~is_part.fill_null(False))
        .with_columns(paid=pl.when("is_whole").then(_PAID).otherwise("in_scope").round(2))
    )


def _never_paid(results: Results, dataset: Dataset, provider: str) -> InputError:
    """Name those who were paid for what a clinician did, ordered or prescribed."""
    named = (pl.col("physician") == provider) | (pl.col("referring_physician") == provider)
    lines = dataset.scan("claim_lines").filter(named).select("paid", biller_id="provider_id")
    fills = (
        dataset.scan("prescriptions").filter(prescriber_id=provider).select("paid", biller_id="pharmacy_id")
    )
    if not (others := pl.concat([lines, fills]).collect()).is_empty():
        return InputError(
            f"{provider} has no claims of its own here, but is named on those of {_largest(others)}. "
            "An overpayment is owed by whoever was paid, so audit each of those."
        )
    by = _ranked_by(results)
    return InputError(f"{results.folder} has no claims of {provider!r}. Give a provider_id, ranked by {by}.")


def _ranked_by(results: Results) -> str:
    return str(results.manifest["settings"].get("by") or "biller")


def _largest(rows: pl.DataFrame) -> str:
    """The billers that were paid most for these rows, in words."""
    billers = rows.group_by("biller_id").agg(_PAID.sum()).sort("paid", "biller_id", descending=True)
    named = ", ".join(f"{biller} (${paid:,.0f})" for biller, paid in billers.head(_NAMED_BILLERS).rows())
    return named + f" and {len(billers) - _NAMED_BILLERS:,} more" * (len(billers) > _NAMED_BILLERS)
