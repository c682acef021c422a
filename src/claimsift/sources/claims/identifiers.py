"""Unify ids that differ only in letter case or leading zeros, as ids saved by a spreadsheet can.

Two such spellings are one id when each file keeps to one of them. If a file has both, they may be two ids,
and the run stops unless the mapping sets `identifiers`.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from claimsift.core.errors import InputError
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, SourceRows, Workspace, scan_sources
from claimsift.sources.claims.columns import ClaimRules

#: For each kind of id: its columns, and a column whose values can show that two spellings are different ids.
_KINDS = {
    "provider": (("provider_id",), "provider_npi"),
    "patient": (("patient_id",), "birth_date"),
    "clinician": (
        (
            "physician", "attending_physician", "operating_physician", "referring_physician",
            "other_physician", "prescriber_id",
        ),
        None,
    ),
    "pharmacy": (("pharmacy_id",), None),
}  # fmt: skip
_ID = pl.col("id")
_MAY_VARY = r"^0|[^0-9A-Z_.-]"
_FOLDED = _ID.str.to_uppercase().str.replace(r"^0+(\d+)$", "${1}").alias("folded")


def unify_ids(sources: Sequence[SourceRows], rules: ClaimRules, workspace: Workspace) -> Entry:
    """Give each provider, patient and clinician one spelling. A file that changes is stored anew."""
    if rules.identifiers == "exact":
        return Entry()
    names = [source.file.name for source in sources]
    changes: dict[str, pl.DataFrame] = {}
    accounts: dict[int, Account] = {}
    for kind, (columns, _) in _KINDS.items():
        scans = [
            scan_sources(workspace.cache, sources, {name: pl.String}).rename({name: "id"})
            for name in columns
            if any(name in source.stored.columns for source in sources)
        ]
        if not scans:
            continue
        ids = pl.concat(scan.unique() for scan in scans).collect(engine="streaming")
        if (clashes := _clashes(ids.drop_nulls(), [])).is_empty():
            continue
        if rules.identifiers is None:
            _check_unambiguous(kind, _first_rows(clashes, kind, sources, workspace), [], names)
        # Cases are stored under the id in the claims, so the claims' spelling wins over other files'.
        is_list = pl.col("file").is_in(
            [file for file, one in enumerate(sources) if one.stored.table != "claims"]
        )
        changed = _changes(clashes, [], is_list)
        changes |= dict.fromkeys(columns, changed.unique("id"))
        for (file,), own in changed.sort("id").partition_by("file", as_dict=True).items():
            # Reports get passed on, so they name no patient.
            example = f", such as {own['id'][0]} for {own['usual'][0]}" * (kind != "patient")
            accounts.setdefault(file, Account()).notes.append(
                f"spells {kind} ids in another way, and is matched to the rest: {len(own):,}{example}."
            )
    for file, account in accounts.items():
        account.stored = _rewritten(sources[file], changes, workspace, str(file))
    return Entry(accounts=accounts)


def unify_claim_ids(rows: pl.DataFrame, rules: ClaimRules, names: Sequence[str]) -> pl.DataFrame:
    """Give each claim id one spelling. Only the ids of one patient are compared."""
    columns = [name for name in ("claim_id", "original_claim_id") if name in rows]
    if rules.identifiers == "exact" or not any(rows[name].str.contains(_MAY_VARY).any() for name in columns):
        return rows
    # original_claim_id may be spelt differently from claim_id in one file, so that is no sign of two ids.
    ids = pl.concat(
        rows.select("patient_id", "file", "source_line", id=name, is_link=name != "claim_id").drop_nulls("id")
        for name in columns
    )
    if (clashes := _clashes(ids, ["patient_id"])).is_empty():
        return rows
    if rules.identifiers is None:
        _check_unambiguous(
            "claim", clashes.filter(~pl.col("is_link")).with_columns(trait=None), ["patient_id"], names
        )
    changed = _changes(clashes, ["patient_id"], pl.col("is_link")).unique(["patient_id", "id"])
    for name in columns:
        own = rows.select("patient_id", id=name)
        usual = own.join(changed, on=["patient_id", "id"], how="left", maintain_order="left")["usual"]
        rows = rows.with_columns(usual.fill_null(rows[name]).alias(name))
    return rows


def _clashes(ids: pl.DataFrame, within: list[str]) -> pl.DataFrame:
    """Return the rows whose id also occurs in another spelling."""
    if not ids["id"].str.contains(_MAY_VARY).any():
        return ids.clear()
    ids = ids.with_columns(_FOLDED)
    spellings = ids.filter(pl.struct(*within, "id").hash().is_first_distinct())
    return ids.join(
        spellings.filter(pl.struct(*within, "folded").is_duplicated()), on=[*within, "folded"], how="semi"
    )


def _first_rows(
    clashes: pl.DataFrame, kind: str, sources: Sequence[SourceRows], workspace: Workspace
) -> pl.DataFrame:
    """Return each file's first line for each of these ids, with its NPI or birth date as `trait`."""
    columns, trait = _KINDS[kind]
    found = []
    for file in clashes["file"].unique().sort():
        stored = sources[file].stored
        rows = store.scan_as_stored(workspace.cache, stored)
        known = (
            pl.col(trait).cast(pl.String) if trait and trait in stored.columns else pl.lit(None, pl.String)
        )
        for name in (name for name in columns if name in stored.columns):
            own = rows.select("source_line", id=name, trait=known).filter(_ID.is_in(clashes["id"].implode()))
            found.append(own.group_by("id").min().with_columns(_FOLDED, file=pl.lit(file)))
    return pl.concat(found).collect()


def _check_unambiguous(kind: str, clashes: pl.DataFrame, within: list[str], names: Sequence[str]) -> None:
    """Raise InputError if one file has both spellings of an id, or if their traits differ."""
    same = [*within, "folded"]
    clashes = clashes.sort("file", "source_line")
    doubtful = clashes.filter(_ID.n_unique().over(*same, "file") > 1)
    if doubtful.is_empty():
        described = clashes.drop_nulls("trait")
        doubtful = described.filter(
            (pl.col("trait").n_unique() > 1).over(same) & (_ID.n_unique() > 1).over(same)
        )
    if doubtful.is_empty():
        return
    pair = doubtful.join(doubtful.head(1), on=same, how="semi", maintain_order="left").unique(
        "id", maintain_order=True
    )
    first, second = (
        f"{row['id']!r} in {names[row['file']]}, line {row['source_line']}" for row in pair.head(2).to_dicts()
    )
    raise InputError(
        f"The {kind} ids {first}, and {second}, differ only in letter case or leading zeros. "
        f'Put identifiers = "loose" at the top of a mapping if they are one {kind}, or '
        'identifiers = "exact" if they are two.'
    )


def _changes(clashes: pl.DataFrame, within: list[str], is_secondary: pl.Expr) -> pl.DataFrame:
    """Return the rows to respell, with the `usual` spelling: the longest, and then the first."""
    ranked = clashes.sort(is_secondary, -_ID.str.len_bytes().cast(pl.Int32), "file", "id")
    return ranked.with_columns(usual=_ID.first().over(*within, "folded")).filter(pl.col("usual") != _ID)


def _rewritten(
    source: SourceRows, changes: dict[str, pl.DataFrame], workspace: Workspace, label: str
) -> store.Stored:
    stored = source.stored
    writer = workspace.writer(
        label, store.identifiers(["patient_id"] if stored.table == "claims" else stored.columns)
    )
    for chunk in stored.chunks:
        rows = store.scan_as_stored(workspace.cache, replace(stored, chunks=(chunk,))).collect()
        writer.add(
            rows.with_columns(
                pl.col(name).replace(own["id"], own["usual"]) for name, own in changes.items() if name in rows
            )
        )
    return replace(stored, chunks=writer.finish())
