"""Turn billing into CMS's line files and summaries, with every count from 1 to 10 hidden."""

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.simulate.layouts import CONDITIONS
from claimsift.simulate.programs import codes
from claimsift.simulate.programs.billing import Billing
from claimsift.simulate.programs.codes import Floats, Integers

_LEAST = 11
_DRUG_CLASSES = ("opioid", "long_acting", "antibiotic", "antipsychotic")
_MONEY = ("charged", "allowed", "paid", "standard")
_WHOLE = pl.selectors.matches("(patients|claims|services|days|suppliers|codes)$")


def lines(billing: Billing, providers: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the line file."""
    program = billing.program
    rows = np.flatnonzero(billing.measures[program.suppressed_by] >= _LEAST)
    table = pl.DataFrame({name: values[rows] for name, values in billing.measures.items()})
    items = codes.items(program).select(
        "code",
        "variant",
        "description",
        drug_flag=pl.Series(np.where(codes.tagged(program, "drug"), "Y", "N")),
        category=pl.when(pl.Series(codes.tagged(program, "orthotic")))
        .then(pl.lit("Orthotic Devices"))
        .otherwise(pl.lit("Durable Medical Equipment")),
        category_id=pl.lit("DX000N"),
    )
    table = table.hstack(items[billing.item[rows]]).hstack(providers[billing.provider[rows]])
    if program.is_prescriptions:
        table = _older(table)
    else:
        table = table.with_columns((pl.col(_MONEY) / pl.col("services")).round(8).name.prefix("average_"))
    return table.with_columns(_shown("patients")).cast({_WHOLE: pl.Int64})


def totals(random: Generator, billing: Billing, providers: pl.DataFrame, year: int) -> pl.DataFrame:
    """Return the rows of the summary, which count the hidden lines too."""
    program = billing.program
    *tags, rest = program.subgroups
    groups = {f"{tag}_": codes.tagged(program, tag) for tag in tags}
    groups[f"{rest}_"] = ~np.any(list(groups.values()), axis=0)
    if program.is_prescriptions:
        groups |= {f"{tag}_": codes.tagged(program, tag) for tag in _DRUG_CLASSES}
    columns = _add_up(billing, slice(None), "")
    for prefix, has_item in groups.items():
        columns |= _add_up(billing, np.flatnonzero(has_item[billing.item]), prefix)
    table = pl.DataFrame(columns).hstack(providers).filter(pl.col(program.suppressed_by) >= _LEAST)
    table = _hide(table, program.subgroups, program.suppressed_by)
    if program.is_prescriptions:
        table = _prescribing(table)
    table = _demographics(random, table, year)
    shown = [_shown(name) for name in table.columns if name.endswith("patients")]
    return table.with_columns(shown).cast({_WHOLE: pl.Int64})


def _add_up(billing: Billing, rows: slice | Integers, prefix: str) -> dict[str, Floats]:
    provider, count = billing.provider[rows], len(billing.panel)
    sums = {
        name: np.bincount(provider, values[rows], count).astype(np.float64).round(2)
        for name, values in billing.measures.items()
    }
    # A patient can be on several lines, so the total lies between the largest line's count and the sum.
    largest = np.zeros(count)
    np.maximum.at(largest, provider, billing.measures["patients"][rows])
    panel = np.maximum(billing.panel, 1)
    seen = np.minimum(sums["patients"], np.rint(panel * np.tanh(sums["patients"] / panel)))
    sums["patients"] = np.maximum(largest, seen)
    if "suppliers" in sums:
        sums["suppliers"] = np.minimum(sums["suppliers"], sums["patients"])
    code = codes.items(billing.program)["code"].rle_id().to_numpy()[billing.item[rows]]
    is_new = (np.diff(code, prepend=-1) != 0) | (np.diff(provider, prepend=-1) != 0)
    sums["codes"] = np.bincount(provider, is_new, count).astype(np.float64)
    return {prefix + name: values for name, values in sums.items()}


def _is_small(count: pl.Expr) -> pl.Expr:
    return count.is_between(1, _LEAST - 1)


def _shown(name: str) -> pl.Expr:
    return pl.when(~_is_small(pl.col(name))).then(pl.col(name))


def _hide(table: pl.DataFrame, groups: tuple[str, ...], count: str) -> pl.DataFrame:
    """Blank a small subgroup and flag it *. Blank the others too, flagged #, since they would reveal it."""
    any_small = pl.any_horizontal(_is_small(pl.col(f"{group}_{count}")) for group in groups)
    changes = []
    for group in groups:
        is_small = _is_small(pl.col(f"{group}_{count}"))
        flag = pl.when(is_small).then(pl.lit("*")).when(any_small).then(pl.lit("#"))
        changes += [flag.alias(f"{group}_flag"), pl.when(~any_small).then(pl.col(f"^{group}_.*$"))]
    return table.with_columns(changes)


def _portion(table: pl.DataFrame, part: str, rest: str, share: pl.Expr, *measures: str) -> pl.DataFrame:
    """Split the claims in two, and other measures in the same proportion."""
    share = (pl.col("claims") * share).round() / pl.col("claims")
    for name in ("claims", *measures):
        digits = 2 if name in ("paid", "fills") else 0
        amount = (pl.col(name) * share).round(digits)
        table = table.with_columns(
            amount.alias(f"{part}_{name}"), (pl.col(name) - amount).round(digits).alias(f"{rest}_{name}")
        )
    return _hide(table, (part, rest), "claims")


def _older(table: pl.DataFrame) -> pl.DataFrame:
    """Add the columns for patients aged 65 or more."""
    share = ((pl.col("age") - 48) / 25).clip(0.1, 1)
    table = _portion(table, "older", "younger", share, "fills", "paid", "days", "patients")
    is_small = _is_small(pl.col("older_patients")) | _is_small(pl.col("patients"))
    is_hidden = pl.col("older_flag").is_not_null() | _is_small(pl.col("younger_patients"))
    return table.with_columns(
        older_patients_flag=pl.when(is_small).then(pl.lit("*")).when(is_hidden).then(pl.lit("#")),
        older_patients=pl.when(~is_small & ~is_hidden).then("older_patients"),
    )


def _prescribing(table: pl.DataFrame) -> pl.DataFrame:
    """Add the subgroups and rates that only a summary of prescriptions has."""
    table = _portion(_older(table), "subsidised", "unsubsidised", pl.col("dual_share") ** 0.8, "paid")
    table = _portion(table, "advantage", "standalone", (pl.col("price_level") - 0.8) * 2.4, "paid")
    for name in _DRUG_CLASSES:
        table = _hide(table, (name,), "claims")
    is_hidden = pl.col("antipsychotic_patients").is_null() | _is_small(pl.col("antipsychotic_patients"))
    long_acting_rate = 100 * pl.col("long_acting_claims") / pl.col("opioid_claims")
    return table.with_columns(
        opioid_rate=(100 * pl.col("opioid_claims") / pl.col("claims")).round(8),
        long_acting_rate=long_acting_rate.round(8).fill_nan(None),
        antipsychotic_patients_flag=pl.when(is_hidden).then(pl.lit("*")),
    )


def _demographics(random: Generator, table: pl.DataFrame, year: int) -> pl.DataFrame:
    """Draw the patients' age, risk score, counts by group and chronic conditions."""
    count = len(table)
    patients, dual = table["patients"].to_numpy().astype(np.int64), table["dual_share"].to_numpy()
    chance = 1 / np.sqrt(patients)
    age = (table["age"].to_numpy() + random.normal(0, 8 * chance)).clip(30, 95)
    risk = table["risk"].to_numpy() * random.lognormal(0, 0.02 + 0.6 * chance)
    bands = np.exp(-(((np.array([55, 70, 79, 88]) - age[:, None]) / 13) ** 2))
    shares = {
        "age": bands / bands.sum(axis=1, keepdims=True),
        "sex": np.array([0.57, 0.43]),
        "race": np.array([0.79, 0.09, 0.03, 0.06, 0.005, 0.025]),
        "dual": np.column_stack([dual, 1 - dual]),
    }
    columns = {"age": age.round(), "risk": risk.round(4)}
    for name, share in shares.items():
        counts = random.multinomial(patients, share).astype(np.float64)
        is_small = (counts > 0) & (counts < _LEAST)
        # A lone hidden cell could be worked out from the total, so the next smallest goes too.
        lone = np.flatnonzero(is_small.sum(axis=1) == 1)
        is_small[lone, np.where(counts[lone] < _LEAST, np.inf, counts[lone]).argmin(axis=1)] = True
        counts[is_small] = np.nan
        columns |= {f"{name}_{cell}": counts[:, cell] for cell in range(counts.shape[1])}
    whole = [name for name in columns if name != "risk"]
    for name, usual in CONDITIONS.items():
        percent = np.minimum(
            75, np.rint(100 * usual * np.sqrt(risk / 1.5) * random.uniform(0.75, 1.25, count))
        )
        columns[name] = np.where((percent * patients < 100 * _LEAST) | (year < 2017), np.nan, percent)
    people = pl.DataFrame(columns, nan_to_null=True).with_columns(pl.col(*whole, *CONDITIONS).cast(pl.Int64))
    return table.drop("age", "risk").hstack(people)
