"""One run's results, held ready to answer pages."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from claimsift.core.errors import InputError
from claimsift.jobs.folder import MANIFEST, settle
from claimsift.jobs.results import DETAILS, Results
from claimsift.report import quality
from claimsift.report.blocks import Panel
from claimsift.sources import Dataset
from claimsift.sources.cache.entries import Stamp, stamp
from claimsift.web.state import libraries
from claimsift.web.state.cache import once

if TYPE_CHECKING:
    from claimsift.web.explainer import Explainer
    from claimsift.web.views.capacity import Capacity
    from claimsift.web.views.codes import Codes


def searchable(text: pl.Expr) -> pl.Expr:
    """Text without its case and accents."""
    return text.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()


WHO = ("provider_id", "name", "specialty", "state")
#: What `Run.leads` and `Run.everyone` both hold.
COLUMNS = (*WHO, "period", "score", "percentile", "flagged", "label", "paid", "exposure", "expected", "words")
_DERIVED = {
    "expected": (pl.col("score") * pl.col("exposure")).round(2),
    "words": searchable(pl.concat_str("name", "provider_id", separator=" ", ignore_nulls=True)),
}


class Run:
    """Each part is read when first needed. What was read is one run's only if `is_current` holds after."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stamp = run_stamp(folder)
        self.results = Results.open(folder)
        self.manifest, self.metrics = self.results.manifest, self.results.metrics
        if "cell" in self.manifest:
            raise InputError(
                f"{folder} was scored by a study's model, which the workbench cannot explain. Open its "
                "report.html, or serve the results of `claimsift run`."
            )
        files = (folder / DETAILS).glob("providers.*.parquet")
        self.periods = [int(year) if year.isdigit() else None for year in sorted(_year(f) for f in files)]
        if not self.periods:
            raise InputError(f"{folder} has lost its {DETAILS} folder. Run claimsift on the files again.")
        self.period = self.periods[-1]

    @property
    def version(self) -> str:
        """Differs from one run to the next."""
        return "-".join(map(str, self._stamp or ()))

    def is_current(self) -> bool:
        """Whether the folder still holds this run. Waits while another is being moved in."""
        return run_stamp(self.folder) == self._stamp

    def evidence(self, period: int | None) -> pl.LazyFrame:
        """The period's measures, sorted by provider."""
        return pl.scan_parquet(self.folder / DETAILS / f"providers.{period or 'all'}.parquet", glob=False)

    @once
    def leads(self) -> pl.DataFrame:
        """The leads in order, with `rank`, `reasons`, `note` and `is_new` besides."""
        leads, previous = self.results.leads, self.folder / DETAILS / "previous_leads.parquet"
        before = pl.read_parquet(previous, glob=False) if previous.is_file() else leads
        scores = self._scan_scores().filter(pl.col("period").eq_missing(self.period))
        marks = scores.select("provider_id", "flagged", "label").filter(among(leads["provider_id"])).collect()
        leads = leads.join(marks, on="provider_id", how="left", maintain_order="left")
        return leads.with_columns(is_new=~among(before["provider_id"]), **_DERIVED)

    @once
    def findings(self) -> pl.DataFrame:
        """Every finding: those that stand out first, then the latest, then the strongest."""
        order = [pl.col("strength") > 0, pl.col("period"), pl.col("strength")]
        return self.results.findings.sort(order, descending=True, maintain_order=True)

    @once
    def standing_out(self) -> pl.DataFrame:
        """The findings that stand out, without their claims."""
        return self.findings.filter(pl.col("strength") > 0).drop("claim_ids")

    @once
    def scores(self) -> pl.DataFrame:
        """Every provider-period, best first within each period."""
        return self._scan_scores().collect()

    @once
    def everyone(self) -> pl.DataFrame:
        """Each provider in its last period with billing: the latest period first, and its best first."""
        tables: list[pl.DataFrame] = []
        seen = pl.DataFrame(schema={"provider_id": pl.String})
        for period in reversed(self.periods):
            rows = self.scores.filter(pl.col("period").eq_missing(period))
            rows = rows.join(seen, on="provider_id", how="anti", maintain_order="left")
            who = self.evidence(period).select(WHO).collect()
            rows = rows.join(who, on="provider_id", maintain_order="left")
            tables.append(rows.with_columns(**_DERIVED).select(COLUMNS))
            seen = pl.concat([seen, rows.select("provider_id")])
        return pl.concat(tables, rechunk=True)

    @once
    def choices(self) -> dict[str, list[str]]:
        """The specialties and states to filter everyone by."""
        return choices_in(self.everyone)

    @once
    def usual_paid(self) -> pl.DataFrame:
        """For each period and peer group, its size and its median payment."""
        return pl.concat(
            self.evidence(period)
            .group_by("period", "peer_group")
            .agg(peers=pl.len(), median=pl.median("paid"))
            .collect()
            for period in self.periods
        )

    @once
    def dataset(self) -> Dataset:
        """The billing rows."""
        return Dataset.open(self.folder / DETAILS / "dataset.json", self.folder / "cache")

    @once
    def explainer(self) -> "Explainer":
        """The model. Its libraries take seconds to load, so the queue does without."""
        libraries.load()
        from claimsift.web.explainer import Explainer

        return Explainer(self)

    @once
    def codes(self) -> "Codes":
        """What peers bill."""
        from claimsift.web.views.codes import Codes

        return Codes(self)

    @once
    def capacity(self) -> "Capacity":
        """What a review of each length would catch."""
        libraries.load()
        from claimsift.web.views.capacity import Capacity

        return Capacity(self.scores, self.period, self.metrics)

    @once
    def curves(self) -> list[Panel]:
        """The report's charts of the ranking's quality."""
        libraries.load()
        return quality.curves(self.metrics["quality"]) if self.metrics["quality"] else []

    @once
    def profile(self) -> bytes:
        """The page that `explore` would write of this run's data."""
        libraries.load()
        from claimsift.web.profile import draw_profile

        return draw_profile(self)

    def warm_up(self) -> Iterator[object]:
        """Do what the first pages would wait for, a step at a time."""
        for name in ("leads", "standing_out", "everyone", "choices", "explainer", "usual_paid"):
            yield getattr(self, name)
        yield self.explainer.drivers(self.evidence(self.period).head(1).collect())
        yield self.codes.usual

    def _scan_scores(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.folder / "scores.parquet", glob=False)


def among(ids: "pl.Series | list[str]") -> pl.Expr:
    """Whether a row's provider is one of these."""
    return pl.col("provider_id").is_in(pl.Series(ids, dtype=pl.String).implode())


def choices_in(table: pl.DataFrame) -> dict[str, list[str]]:
    """The specialties and states in a table."""
    return {name: table[name].drop_nulls().unique().sort().to_list() for name in ("specialty", "state")}


def run_stamp(folder: Path) -> Stamp | None:
    """What changes when the folder gets a new run."""
    # A job moves its manifest in last, and `settle` waits for a move that has begun.
    settle(folder)
    return stamp(folder / MANIFEST)


def _year(path: Path) -> str:
    return path.suffixes[0].removeprefix(".")
