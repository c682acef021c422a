"""Prescribers who order opioids far more often, or at far higher doses, than their peers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.coding.opioids import read_opioids
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.drugs import commonest_drugs
from claimsift.findings.statistics.rates import compare_averages, compare_shares, peers_median
from claimsift.findings.table import LISTED, NO_RESULTS, STRONG, Row, cite, combined, counted, with_details

#: Cancer other than of the skin's surface, its pain and its treatment, palliative care, and sickle-cell
#: disease but not the trait: in ICD-10, and then in ICD-9.
_SPARED_DIAGNOSES = (
    r"^(?:C(?:[0-35-9]\w|4[0-35-9A])|G893|Z51[015]|D57[0-248]"
    r"|1[4-689]\d|17[0-24-9]|20\d|3383|V58[01]|V667|2826|2824[12])"
)
_HOSPICE_PLACE, _HOSPICE_CODES = "34", r"^(?:Q500\d|Q5010|G0182|T204[2-6])$"
#: OIG's high dose lasts three months, and its extreme dose a year of twelve 30-day fills.
_HIGH_DAYS, _EXTREME_DAYS = 90, 360
_ALL_PRESCRIBERS = "prescribers of opioids"
_COURSE = ["provider_id", "patient_id"]
_IS_SPARED = pl.col("is_spared")
_DOSE, _RATE, _USUAL = pl.col("dose"), pl.col("rate"), pl.col("usual")


@dataclass(frozen=True)
class OpioidPrescribing(Rule):
    """A prescriber's share of opioids, their average daily dose, and the patients kept on high doses."""

    kind = "opioid_prescribing"
    title = "Opioid prescribing"
    is_fact = False
    allegation = (
        "Opioids were prescribed more often, or at higher doses, than by similar prescribers. The claims do "
        "not show whether that was clinically right."
    )
    standard = "A prescription must serve the patient's medical need, as the medical record documents it."
    innocent = (
        "A pain or surgical practice listed under another specialty, patients taken over on high doses, or "
        "cancer and hospice care that another payer covers."
    )
    proof = ("drug_name", "quantity", "days_supply")

    #: A prescriber needs this many patients on opioids, and this multiple of its peers' figure.
    fewest_patients: int = 5
    least_ratio: float = 2
    #: OIG's high and extreme doses, in morphine milligram equivalents (MME) a day.
    high_dose: float = 120
    extreme_dose: float = 240
    #: A specialty too small to be a group may be a pain clinic's, so only this dose counts against it.
    least_dose_without_peers: float = 90

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["prescriptions.prescriber_id", "prescriptions.drug_name"])

    def _search(self, scope: Scope) -> Search:
        tallies, work = yield Scan([self._tally, Summed(_work, ("claims",))], by="patient_id")
        if tallies.is_empty():
            raise NotApplicableError("needs fills that name both their drug and their prescriber")
        prescribers = (
            tallies.group_by("provider_id")
            .sum()
            # Where most opioids go to spared patients, the claims probably just lack the others' diagnoses.
            .filter(pl.col("spared") <= pl.col("opioid_patients"), pl.col("fills") > 0)
            .join(_specialties(work), on="provider_id", how="left")
            .with_columns(key=pl.lit(""))
        )
        shares, doses, high = (
            rows.filter(pl.col("strength") >= LISTED, self.least_ratio * _USUAL <= _RATE)
            for rows in self._compare(scope, prescribers)
        )
        # A strong sentence on doses already says how many were high.
        high = high.join(doses.filter(pl.col("strength") >= STRONG), on="provider_id", how="anti")
        listed = pl.concat(rows["provider_id"] for rows in (shares, doses, high)).unique().to_list()
        if not listed:
            return NO_RESULTS
        (fills,) = yield Scan([partial(self._opioid_fills, listed)], by="patient_id", providers=listed)
        results = []
        for rows, describe, own in (
            (shares, _describe_share, fills),
            (doses, self._describe_dose, fills.drop_nulls("mme")),
            (high, self._describe_high, fills.filter("is_high")),
        ):
            cited = own.join(rows.select("provider_id", above=1 - _USUAL / _RATE), on="provider_id")
            note = pl.format("{} MME a day", (pl.col("mme") / pl.col("days_supply")).round().cast(pl.Int64))
            evidence = cite(cited, pl.col("paid") * pl.col("above"), note)
            named = rows.join(commonest_drugs(cited), on="provider_id")
            results.append(with_details(named, describe, evidence, role="prescriber"))
        return combined(*results)

    def _compare(self, scope: Scope, prescribers: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The prescribers with enough patients, compared on shares, on doses and on high doses."""
        # Surgeons and pain clinics honestly order little else, so a share is only held to a specialty's.
        shares = prescribers.with_columns(hits="opioid_fills", trials="fills")
        compared = compare_shares(scope, "opioid_shares", shares, usual_spread=0.4)
        yield compared.filter(pl.col("opioid_patients") >= self.fewest_patients)

        dosing, everyone = prescribers.filter(pl.col("count") > 0), pl.lit(_ALL_PRESCRIBERS)
        compared = compare_averages(scope, "opioid_doses", dosing, usual_spread=0.4, otherwise=everyone)
        is_unlike = (pl.col("peer_group") == _ALL_PRESCRIBERS) & pl.col("specialty").is_not_null()
        yield compared.filter(
            pl.col("count") >= self.fewest_patients, ~is_unlike | (self.least_dose_without_peers <= _RATE)
        )

        high = dosing.with_columns(hits="high", trials="count", patients="count")
        compared = compare_shares(scope, "opioid_high_doses", high, usual_spread=0.25, otherwise=everyone)
        yield compared.filter(pl.col("high") >= self.fewest_patients)

    def _tally(self, batch: Batch) -> pl.DataFrame:
        """Sums for each prescriber, which add up across batches. `count` is the patients with a dose."""
        every_fill, is_opioid = _fills(batch), pl.col("opioid").is_not_null()
        fills = every_fill.filter(~_IS_SPARED)
        on_opioids = every_fill.filter(_IS_SPARED, is_opioid).group_by("provider_id")
        spared = on_opioids.agg(spared=pl.n_unique("patient_id"))
        doses = (
            self._courses(fills)
            .group_by("provider_id")
            .agg(
                count=pl.len(),
                total=_DOSE.sum(),
                squares=(_DOSE**2).sum(),
                high=pl.sum("is_high"),
                extreme=pl.sum("is_extreme"),
            )
        )
        counts = fills.group_by("provider_id").agg(
            fills=pl.len(),
            patients=pl.n_unique("patient_id"),
            opioid_fills=is_opioid.sum(),
            opioid_patients=pl.col("patient_id").filter(is_opioid).n_unique(),
        )
        return pl.concat([counts.join(doses, on="provider_id", how="left"), spared], how="diagonal")

    def _courses(self, fills: pl.DataFrame) -> pl.DataFrame:
        """Each patient's average daily `dose` from one prescriber, over the days that the fills cover."""
        start = pl.col("service_date").cast(pl.Int64)
        end = start + pl.col("days_supply")
        # A day that two fills cover counts once, so drugs that are taken together add up.
        new_days = (end - pl.max_horizontal(start, end.cum_max().shift())).clip(lower_bound=0)
        days = pl.col("days")
        return (
            fills.drop_nulls(["mme", "service_date"])
            .sort("service_date", "claim_id")
            .group_by(_COURSE)
            .agg(pl.sum("mme"), days=new_days.sum())
            .with_columns(dose=(pl.col("mme") / days).round(6))
            .select(
                *_COURSE,
                "dose",
                is_high=(self.high_dose < _DOSE) & (days >= _HIGH_DAYS),
                is_extreme=(self.extreme_dose < _DOSE) & (days >= _EXTREME_DAYS),
            )
        )

    def _opioid_fills(self, prescribers: list[str], batch: Batch) -> pl.DataFrame:
        fills = (
            _fills(batch).filter(pl.col("provider_id").is_in(prescribers), ~_IS_SPARED).drop_nulls("opioid")
        )
        return fills.join(self._courses(fills), on=_COURSE, how="left")

    def _describe_dose(self, row: Row) -> str:
        usual = _peers(row, f"{row['usual']:,.0f}")
        high = f" {row['high']:,} stayed {self._thresholds(row)}." if row["high"] else ""
        return (
            f"Opioids ({row['drugs']}) at an average of {row['rate']:,.0f} morphine-equivalent mg a day for "
            f"{counted(row['count'], 'patient')}; {usual}.{high} Opioids are "
            f"{row['opioid_fills'] / row['fills']:.0%} of the {counted(row['fills'], 'fill')} prescribed."
        )

    def _describe_high(self, row: Row) -> str:
        usual = _peers(row, f"{row['usual']:.0%}")
        return (
            f"{row['rate']:.0%} of {counted(row['count'], 'patient')} on opioids ({row['drugs']}) stayed "
            f"{self._thresholds(row)}; {usual}."
        )

    def _thresholds(self, row: Row) -> str:
        high = f"above {self.high_dose:g} morphine-equivalent mg a day for three months"
        return (
            f"{high} ({row['extreme']:,} above {self.extreme_dose:g} for a year)" if row["extreme"] else high
        )


def _describe_share(row: Row) -> str:
    dose = f", at {row['total'] / row['count']:,.0f} morphine-equivalent mg a day" if row["count"] else ""
    usual = _peers(row, f"{row['usual']:.0%}")
    return (
        f"Opioids ({row['drugs']}) are {row['rate']:.0%} of {counted(row['fills'], 'fill')}, for "
        f"{counted(row['opioid_patients'], 'patient')}{dose}; {usual}."
    )


def _peers(row: Row, figure: str) -> str:
    if row["peer_group"] == _ALL_PRESCRIBERS:
        return f"the median of {row['peers']:,} {_ALL_PRESCRIBERS} is {figure}"
    return peers_median(row, figure)


def _fills(batch: Batch) -> pl.DataFrame:
    """The named fills by prescriber, with any `opioid`, its `mme`, and whether the patient `is_spared`."""
    is_spared = pl.col("patient_id").is_in(_spared(batch)["patient_id"].implode()).fill_null(False)
    fills = batch.fills.drop_nulls(["physician", "drug_name"]).with_columns(is_spared=is_spared)
    is_measured = (pl.col("units") > 0) & (pl.col("days_supply") > 0)
    return fills.join(read_opioids(fills["drug_name"]), on="drug_name", how="left").with_columns(
        provider_id="physician", mme=pl.when(is_measured).then(pl.col("mme_a_unit") * pl.col("units"))
    )


def _spared(batch: Batch) -> pl.DataFrame:
    """The patients with cancer or sickle-cell disease, or in palliative or hospice care.

    Any provider's claims may show that, also those from before the window.
    """
    scan = partial(batch.dataset.history.scan, part=batch.part)
    is_spared = pl.col("diagnoses").str.replace(".", "", literal=True).str.contains(_SPARED_DIAGNOSES)
    signs = (
        scan("claims").explode("diagnoses").filter(is_spared),
        scan("claims").filter(setting="hospice"),
        scan("claim_lines").filter(
            (pl.col("place_of_service") == _HOSPICE_PLACE) | pl.col("code").str.contains(_HOSPICE_CODES)
        ),
        scan("patients").filter("cancer"),
    )
    return pl.concat(rows.select("patient_id") for rows in signs).unique().collect()


def _work(batch: Batch) -> pl.DataFrame:
    """How much work each clinician or biller has under each specialty and peer group."""
    roles = (
        (batch.lines, "physician"),
        (batch.claims, "provider_id"),
        (batch.claims.filter(pl.col("line_count").is_null()), "attending_physician"),
        (batch.claims.filter(pl.col("provider_npi") != pl.col("provider_id")), "provider_npi"),
    )
    return pl.concat(
        rows.group_by("specialty", "peer_group", provider_id=role).len("claims") for rows, role in roles
    )


def _specialties(work: pl.DataFrame) -> pl.DataFrame:
    """The `specialty` under which each clinician works most, and its `peer_group` if that is the same.

    A group that was chosen by codes will not do: a pain clinic bills the same visits as a family doctor.
    """
    specialty = pl.col("specialty")
    return (
        work.group_by("provider_id", "specialty", "peer_group")
        .agg(pl.sum("claims"))
        .sort("claims", "specialty", "peer_group")
        .unique("provider_id", keep="last")
        .filter(specialty != "")
        .select(
            "provider_id", "specialty", peer_group=pl.when(specialty == pl.col("peer_group")).then(specialty)
        )
    )
