"""One row for each provider and year, from whichever public programs are present."""

from collections.abc import Iterator
from datetime import date
from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.norms import Norms
from claimsift.core.programs import PROGRAMS, Program
from claimsift.core.tables import IDENTITY, TOTALS
from claimsift.features.group_names import UNDIVIDED, billers_of
from claimsift.features.public import lines, year_over_year
from claimsift.features.public.measures import PROGRAM_FAMILIES, WHOLE_PROVIDER
from claimsift.sources import Dataset, Part

_NUMBERS = [name for name in TOTALS if name not in IDENTITY]
_WHO = [name for name in IDENTITY if name not in ("period", "gender", "is_organization")]
_CONTEXT = ("specialty", "state", "rurality")
WITHOUT_DRUGS = {"medical_services", "medical_paid"}
_UNUSED = ("allowed", "fills", "drug_services")

#: The columns that measures are made from. A saved model needs those that it was trained with.
READS = {
    **{each.totals: (*_CONTEXT, *(n for n in _NUMBERS if n not in _UNUSED)) for each in PROGRAMS.values()},
    **{each.lines: (*_CONTEXT, *lines.READS) for each in PROGRAMS.values()},
}


def public_features(
    dataset: Dataset, norms: Norms, excluded_addresses: pl.DataFrame
) -> Iterator[tuple[int | None, pl.DataFrame]]:
    """Each year's table, in order. A provider absent from a program has nulls for its measures."""
    earlier: dict[tuple[str, int], pl.DataFrame] = {}
    for period in dataset.periods:
        assert period is not None
        table = _providers(dataset, period).with_columns(paid=pl.lit(0.0), by_codes=pl.lit(None, pl.String))
        for program in dataset.programs(period):
            facts = _facts(dataset, program, period, norms)
            facts = year_over_year.with_year_before(facts, earlier.pop((program.name, period - 1), None))
            earlier[program.name, period] = facts.select("provider_id", "paid", "patients")
            measures = PROGRAM_FAMILIES[program.name].measure(facts).with_columns(program_paid=facts["paid"])
            table = table.join(measures, on="provider_id", how="left")
            if program.is_monthly:
                table = _with_registry(table, dataset).update(_groups_by_codes(facts), on="provider_id")
            table = table.with_columns(pl.col("paid") + pl.col("program_paid").fill_null(0))
            table = table.drop("program_paid")

        group = pl.coalesce("specialty", "by_codes")
        places = _with_excluded_neighbours(table.select(_WHO), excluded_addresses, period, norms)
        yield (
            period,
            table.join(WHOLE_PROVIDER.measure(places), on="provider_id", how="left")
            .with_columns(
                name=pl.concat_str("last_name", "first_name", separator=", ", ignore_nulls=True).replace(
                    "", None
                ),
                peer_group=pl.when(group.count() > 0).then(group).otherwise(pl.lit(UNDIVIDED)),
            )
            .drop("last_name", "first_name", "street", "zip_code", "rurality", "by_codes"),
        )


def _providers(dataset: Dataset, period: int) -> pl.DataFrame:
    """Who each provider is, by the first file that has it. Summaries come first, being smaller."""
    tables = [table for program in dataset.programs(period) for table in (program.totals, program.lines)]
    present = [table for table in tables if dataset.has(table, period)]
    find = partial(_providers_of_part, dataset, present)
    return pl.concat(
        workers.map_parts(find, dataset.parts(period), f"Listing providers, {period}", dataset.files_of)
    )


def _providers_of_part(dataset: Dataset, tables: list[str], part: Part) -> pl.DataFrame:
    found = pl.DataFrame(schema={name: IDENTITY[name] for name in _WHO})
    for table in tables:
        rows = dataset.scan(table, part)
        new = rows.select("provider_id").unique().join(found.lazy(), on="provider_id", how="anti").collect()
        given = dataset.columns(table, part.period).intersection(_WHO)
        # A file that gives nothing but the id needs no second pass.
        if len(given) > 1 and not new.is_empty():
            rows = rows.select(given).join(new.lazy(), on="provider_id", how="semi")
            new = rows.group_by("provider_id").min().collect()
        found = pl.concat([found, new], how="diagonal")
    return found


def _with_registry(providers: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Fill in the names and addresses that the billing lacks, if NPPES is among the files."""
    place = ("first_name", "street", "city", "state", "zip_code")
    known = dataset.scan("registry").select(
        "provider_id", *place, last_name=pl.coalesce("business_name", "last_name")
    )
    known = known.join(providers.lazy().filter(pl.col("last_name").is_null()), on="provider_id", how="semi")
    return providers.update(known.unique("provider_id").collect(), on="provider_id")


def _groups_by_codes(facts: pl.DataFrame) -> pl.DataFrame:
    """Providers with no specialty are alike if they live on the same code. Office visits are one service."""
    code = pl.col("line_main_code").str.replace(r"^992[01]\d$", "office visits")
    return facts.select("provider_id", by_codes=billers_of(code))


def _facts(dataset: Dataset, program: Program, period: int, norms: Norms) -> pl.DataFrame:
    # Units of a drug are counted as services, so leave them out wherever the file tells them apart.
    prefix = "medical_" if dataset.columns(program.totals, period) >= WITHOUT_DRUGS else ""
    totals = dataset.scan(program.totals, period=period).select(
        "provider_id",
        *_NUMBERS,
        services_without_drugs=f"{prefix}services",
        paid_without_drugs=f"{prefix}paid",
    )
    return (
        totals.collect()
        .join(lines.line_facts(dataset, program, period, norms), on="provider_id", how="full", coalesce=True)
        .with_columns(paid=pl.coalesce("paid", "line_paid"))
    )


def _with_excluded_neighbours(
    providers: pl.DataFrame, excluded: pl.DataFrame, period: int, norms: Norms
) -> pl.DataFrame:
    """Count the others at each provider's address whose exclusion began by the end of the year."""
    street = pl.col("street").str.to_uppercase().str.replace_all(r"[^A-Z0-9]", "")
    address = pl.concat_str(street.replace("", None), pl.col("zip_code").str.head(5), separator=" ")
    known = excluded.filter(pl.col("start") <= date(period, 12, 31))
    known = known.select(address=address, neighbour="provider_id").drop_nulls("address").unique()
    # A model keeps its list, for scoring files that come without one.
    kept = norms.get("excluded_addresses", period, lambda: known)
    known = kept if known.is_empty() else known

    providers = providers.with_columns(address=address)
    counts = (
        providers.select("provider_id", "address")
        .join(known, on="address")
        .filter(pl.col("neighbour").ne_missing(pl.col("provider_id")))
        .group_by("provider_id")
        .len("excluded_neighbours")
    )
    comparable = pl.col("address").is_not_null() & pl.lit(not known.is_empty())
    return providers.join(counts, on="provider_id", how="left").with_columns(
        excluded_neighbours=pl.when(comparable).then(pl.col("excluded_neighbours").fill_null(0))
    )
