"""A provider's most billed codes, beside its peers' use of them. Shares are of dollars paid."""

from collections.abc import Iterator

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Bar, Panel, Rows, Table
from claimsift.report.formats import count, money, percent
from claimsift.web.state.cache import cached
from claimsift.web.state.run import Run

_SHOWN = 8
_LONGEST_DESCRIPTION = 70
_LINE_COLUMNS = ("specialty", "code", "description", "services", "claims", "paid")
_PAID = pl.col("paid")
_KNOWN_SUM = pl.when(_PAID.count() > 0).then(_PAID.sum())
_IS_CODED = pl.col("code").is_not_null()
#: For claims: each panel's title, its table, and the code in that table.
_CLAIM_CODES = {
    "Top services": ("claim_lines", pl.col("code")),
    "Top main diagnoses": ("claims", pl.col("diagnoses").list.first()),
}


@cached
def usual_codes(run: Run) -> dict[str, pl.DataFrame]:
    """For claims, what each peer group was paid for each code. The model holds this for public files."""
    groups = run.providers.scan(run.period).select("provider_id", "peer_group")

    def by_group(table: str, **more: pl.Expr) -> pl.DataFrame:
        rows = run.dataset.scan(table).select("provider_id", "paid", **more).join(groups, on="provider_id")
        return rows.group_by("peer_group", *more).agg(_PAID.sum()).collect(engine="streaming")

    tables = {title: each for title, each in _CLAIM_CODES.items() if run.dataset.has(each[0])}
    # The row without a code holds all of the group's dollars, until `_with_rest` takes the codes' away.
    return {
        title: pl.concat([by_group(table, code=code).drop_nulls("code"), by_group("claims")], how="diagonal")
        for title, (table, code) in tables.items()
    }


def claim_codes(
    run: Run, provider_id: str, group: str | None, claims: pl.DataFrame, *, has_peers: bool
) -> Iterator[Panel]:
    """A panel for each kind of code that the provider's claims hold."""
    for title, usual in usual_codes(run).items():
        table, code = _CLAIM_CODES[title]
        rows = claims if table == "claims" else run.dataset.rows_of(table, provider_id)
        own = (
            rows.group_by(code=code)
            .agg(_KNOWN_SUM, description=pl.lit(None, pl.String), uses=pl.col("claim_id").n_unique())
            .drop_nulls("code")
        )
        if len(own):
            own = _with_rest(pl.concat([own, claims.select(_PAID.sum())], how="diagonal"))
            peers = _others(_with_rest(usual.filter(pl.col("peer_group").eq_missing(group))), own)
            yield _panel(title, "Claims", own, peers if has_peers else peers.clear(), "on its claims")


def public_codes(run: Run, provider_id: str, period: int, *, has_peers: bool) -> Iterator[Panel]:
    """A panel for each program in which the provider has lines that year."""
    dataset = run.dataset.only([period])
    for program in dataset.programs():
        if dataset.has(program.lines) and len(
            rows := dataset.rows_of(program.lines, provider_id, _LINE_COLUMNS)
        ):
            uses = "services" if program.is_own_services else "claims"
            own = rows.group_by("code").agg(_KNOWN_SUM, pl.col("description").min(), uses=pl.sum(uses))
            lacking = rows.select("specialty", "code", "paid").clear
            usual = run.model.peer_norms.get(f"{program.name}_codes", period, lacking)
            peers = usual.filter(pl.col("specialty").eq_missing(rows["specialty"][0]))
            if run.manifest["command"] == "run":  # A saved model's peers come from other files.
                peers = _others(peers, own)
            # The norms are by specialty, so a provider without one would be set beside everybody.
            is_compared = has_peers and rows["specialty"][0] is not None
            peers = peers if is_compared else peers.clear()
            yield _panel(
                f"Top {program.title} codes", uses.capitalize(), own, peers, "on its published lines"
            )


def _with_rest(codes: pl.DataFrame) -> pl.DataFrame:
    """Turn the total, on the row without a code, into the dollars that no code holds."""
    rest = (_PAID - _PAID.filter(_IS_CODED).sum()).round(2).clip(0)
    return codes.with_columns(paid=pl.when(_IS_CODED).then(_PAID).otherwise(rest))


def _others(peers: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    """The peers without the provider, whose dollars may be most of a small group's."""
    both = peers.join(own.select("code", own=_PAID), on="code", how="left", nulls_equal=True)
    rest = both.select("code", paid=_PAID - pl.col("own").fill_null(0))
    # The model's sums are in single precision, so a zero may come out slightly off.
    return rest.filter(both["paid"].abs() * 1e-6 < _PAID)


def _panel(title: str, uses: str, own: pl.DataFrame, peers: pl.DataFrame, where: str) -> Panel:
    share = (_PAID.clip(0) / _PAID.clip(0).sum()).fill_nan(None)
    codes = own.with_columns(share=share).filter(_IS_CODED)
    top = (
        codes.join(peers.select("code", usual=share), on="code", how="left")
        .with_columns(pl.col("usual").fill_null(0))
        .sort("share", "uses", "code", descending=[True, True, False], nulls_last=True)
        .head(_SHOWN)
    )
    longest = top.select(pl.max_horizontal("share", "usual").max()).item() or 1
    rows: Rows = [
        [
            _named(row["code"], row["description"]),
            count(row["uses"]),
            money(row["paid"]),
            Bar(percent(row["share"]), (row["share"] or 0) / longest),
            Bar(percent(row["usual"]), row["usual"] / longest, charts.BASELINE),
        ]
        for row in top.iter_rows(named=True)
    ]
    head, note = ["Code", uses, "Paid"], f"{len(top)} of {count(len(codes))}"
    if codes["share"].count():
        base, rest = (each["paid"].clip(0).sum() for each in (own, own.filter(~_IS_CODED)))
        head += ["This provider", "Its peers"] if peers["code"].count() else ["Share"]
        note += f", by share of the {money(float(base))} paid {where}."
        note += f" No code accounts for {money(float(rest))} of that." if rest >= 1 else ""
    else:
        note += f", by {uses.lower()}."
        note += "" if codes["paid"].count() else " The files do not say what was paid for each."
    return Panel(title, Table(head, [row[: len(head)] for row in rows]), note, wide=True)


def _named(code: str, description: str | None) -> str:
    if not description or description == code:
        return code
    is_long = len(description) > _LONGEST_DESCRIPTION
    return f"{code} · {description[:_LONGEST_DESCRIPTION].rstrip()}{'…' * is_long}"
