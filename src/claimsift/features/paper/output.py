"""Write the papers' tables, labelled and one-hot encoded, in flat memory."""

from contextlib import ExitStack
from pathlib import Path

import polars as pl

from claimsift.core.files import atomic_write
from claimsift.features.paper.catalog import main_table, paper_tables
from claimsift.features.paper.table import KEYS, PaperTable, one_hot
from claimsift.labels import Labels
from claimsift.sources import Dataset


def write_paper_tables(dataset: Dataset, labels: Labels, out: Path) -> list[Path]:
    """Write every table that `dataset` allows, and return their paths with `out` first.

    `out` gets the Combined table, or else the first. The others go beside it: FILE.part_d.parquet and so on.
    No file is replaced until all are complete. Each keeps its table's name and notes in its metadata.
    """
    tables = paper_tables(dataset)
    main = tables.pop(main_table(tables))
    targets = {out: main} | {out.with_stem(f"{out.stem}.{name}"): table for name, table in tables.items()}
    with ExitStack() as drafts:
        for target, table in targets.items():
            _write(table, labels, drafts.enter_context(atomic_write(target, private=True)))
    return list(targets)


def _write(table: PaperTable, labels: Labels, draft: Path) -> None:
    # The columns are known only once every category has been seen, so the parts wait on disk.
    seen: dict[str, set[str]] = {category: set() for category in table.categories}
    waiting = []
    for number, rows in enumerate(table.parts()):
        for category, levels in seen.items():
            levels.update(rows[category].drop_nulls().unique())
        waiting.append(draft.with_name(f"{number}.arrow"))
        labels.attach(rows).select(*KEYS, "label", *table.numbers, *table.categories).write_ipc(waiting[-1])
    encoded = one_hot(pl.scan_ipc(waiting, glob=False), {name: sorted(found) for name, found in seen.items()})
    encoded.sink_parquet(draft, metadata={"table": table.name, "notes": "\n".join(table.notes)})
