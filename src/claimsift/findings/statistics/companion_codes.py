"""Learn which code each code is billed beside in a public line file, as 17312 is beside 17311."""

from collections.abc import Generator
from functools import partial

import polars as pl

from claimsift.core.programs import Program
from claimsift.findings.batch import Batch
from claimsift.findings.rule import Scan, Scope
from claimsift.findings.statistics.public_rates import IS_COUNT_OF_SERVICES

#: Pairing every provider's codes would cost their number squared, so each code is learned from a sample.
_SAMPLED, _FEWEST_BILLERS = 100, 20
#: This share of a code's billers must bill its companion too, and for at least as many patients.
_LEAST_TOGETHER = 0.9
#: Their numbers of patients must keep in step: this is the largest spread of the ratio's logarithm.
_MOST_SPREAD = 0.45
# An NPI's last digits are as good as random, and unlike a hash they are the same in every release.
_AT_RANDOM = pl.col("provider_id").str.reverse()


def learn_companions(scope: Scope, program: Program) -> Generator[Scan, list[pl.DataFrame], pl.DataFrame]:
    """Each `code` that has one, with the code that it comes `beside`."""
    (billers,) = yield Scan([partial(_billers, program)])
    (pairs,) = yield Scan([partial(_pairs, program, billers := _sample(billers))])

    def fit() -> pl.DataFrame:
        ratio = pl.col("ratio")
        counts = billers.group_by("code").len("billers").filter(pl.col("billers") >= _FEWEST_BILLERS)
        return (
            pairs.group_by("code", "beside")
            .agg(together=(ratio <= 1).sum(), spread=ratio.log().std().round(6))
            .join(counts, on="code")
            .filter(
                pl.col("together") >= _LEAST_TOGETHER * pl.col("billers"), pl.col("spread") <= _MOST_SPREAD
            )
            .sort("code", "spread", "beside")
            .unique("code", keep="first", maintain_order=True)
            .select("code", "beside")
        )

    return scope.norms.get(f"findings_{program.name}_companions", scope.period, fit)


def _sample(billers: pl.DataFrame) -> pl.DataFrame:
    """A sample of each code's providers. Sampling the parts' samples again gives that of the whole."""
    order = billers.select("provider_id").unique().sort(_AT_RANDOM)["provider_id"]
    # Numbers are compared several times as fast as text.
    places = billers.select("code", pl.col("provider_id").cast(pl.Enum(order)).to_physical())
    chosen = places.group_by("code").agg(pl.col("provider_id").unique().bottom_k(_SAMPLED))
    return chosen.explode("provider_id").with_columns(pl.lit(order).gather("provider_id"))


def _billers(program: Program, batch: Batch) -> pl.DataFrame:
    return _sample(batch.public_lines(program).filter(IS_COUNT_OF_SERVICES))


def _pairs(program: Program, billers: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    lines = (
        batch.public_lines(program).join(billers, on="provider_id", how="semi").filter(IS_COUNT_OF_SERVICES)
    )
    codes = lines.group_by("provider_id", "code").agg(pl.sum("patients")).filter(pl.col("patients") > 0)
    return (
        codes.join(billers, on=["provider_id", "code"])
        .join(codes.rename({"code": "beside"}), on="provider_id")
        .filter(pl.col("code") != pl.col("beside"))
        .select("code", "beside", ratio=pl.col("patients") / pl.col("patients_right"))
    )
