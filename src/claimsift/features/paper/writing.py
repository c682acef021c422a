"""Write the papers' tables, labelled and one-hot encoded, in flat memory."""

from pathlib import Path

import polars as pl

from claimsift.core.privacy import make_private, scratch_folder
from claimsift.features.paper.claims import claims_table
from claimsift.features.paper.public import COMBINED, public_tables
from claimsift.features.paper.table import KEYS, PaperTable, one_hot
from claimsift.labels import Labels
from claimsift.sources import Dataset


def write_paper_tables(dataset: Dataset, labels: Labels, out: Path) -> list[Path]:
    """Write every table that `dataset` allows, and return their paths with `out` first.

    `out` gets the Combined table, or else the first. The others go beside it: FILE.part_d.parquet and so on.
    No file is replaced until all are complete. Each keeps its table's name and notes in its metadata.
    """
    tables = {"claims": claims_table(dataset)} if dataset.is_claims else public_tables(dataset)
    main = tables.pop(COMBINED if COMBINED in tables else next(iter(tables)))
    targets = {out: main} | {out.with_stem(f"{out.stem}.{name}"): table for name, table in tables.items()}
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out.parent) as scratch:
        drafts = {target: _write(table, labels, scratch) for target, table in targets.items()}
        return [make_private(draft).replace(target) for target, draft in drafts.items()]


def _write(table: PaperTable, labels: Labels, scratch: Path) -> Path:
    # The columns are known only once every category has been seen, so the parts wait on disk.
    seen: dict[str, set[str]] = {category: set() for category in table.categories}
    waiting = []
    for number, rows in enumerate(table.parts()):
        for category, levels in seen.items():
            levels.update(rows[category].drop_nulls().unique())
        waiting.append(scratch / f"{table.name}.{number}.arrow")
        labels.attach(rows).select(*KEYS, "label", *table.numbers, *table.categories).write_ipc(waiting[-1])
    draft = scratch / f"{table.name}.parquet"
    encoded = one_hot(pl.scan_ipc(waiting, glob=False), {name: sorted(found) for name, found in seen.items()})
    encoded.sink_parquet(draft, metadata={"table": table.name, "notes": "\n".join(table.notes)})
    return draft
