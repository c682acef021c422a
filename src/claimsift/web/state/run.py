"""One run's results, held ready to answer pages."""

from datetime import datetime
from pathlib import Path

import polars as pl

from claimsift.core.errors import InputError
from claimsift.features.peers import Peers
from claimsift.findings.descriptions import Descriptions
from claimsift.jobs.folder import MANIFEST, finish_move
from claimsift.jobs.results import DETAILS, EVIDENCE, PREVIOUS_LEADS, REASONS, Results
from claimsift.leads.providers import ProviderTables
from claimsift.leads.reasons.records import ReasonsByProvider, load_reasons
from claimsift.sources import Dataset
from claimsift.sources.cache.entries import Stamp, stamp
from claimsift.web.state import libraries
from claimsift.web.state.cache import cached
from claimsift.web.state.directory import Directory, DirectoryBuilder, named_ids, rows_where
from claimsift.web.state.lines import LINE_COLUMNS, NAMED_ON_A_LINE
from claimsift.web.state.search import WORDS, matches, searchable
lazy from claimsift.leads.model import storage
lazy from claimsift.leads.model.cell import CellModel
lazy from claimsift.leads.model.ranker import Ranker
lazy from claimsift.leads.reasons.drivers import Driver, drivers_of_each, strongest_reasons
lazy from claimsift.leads.reasons.shapley import shapley_values

WHO = ("provider_id", "name", "specialty", "state", "role")
#: What `Run.leads` and `Run.everyone` both hold.
COLUMNS = (
    *(*WHO, "period", "score", "percentile", "flagged", "label", "unfamiliar"),
    *("paid", "exposure", "expected", "words"),
)
_DERIVED = {
    "expected": (pl.col("score") * pl.col("exposure")).round(2),
    "words": WORDS,
}


class Run:
    """A results folder's current run, or one that it keeps. Each part is read when first needed.

    A new run may replace the files at any time, so check `is_current` after reading.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stamp = run_stamp(folder)
        self.results = Results.open(folder)
        self.manifest, self.metrics = self.results.manifest, self.results.metrics
        self.number, self.created = self.results.number, datetime.fromisoformat(self.manifest["created"])
        #: A kept run has no model and no billing rows.
        self.is_earlier = self.results.is_copy
        if self.metrics["method"] == "study" and not (folder / REASONS).is_file():
            raise InputError(f"{folder} lacks the inputs of its study's model. Run `claimsift score` again.")
        self.providers = ProviderTables.open(folder / DETAILS)
        self.periods = self.providers.periods
        #: Whether a thread is working through what pages need. Without one, a page does that work itself.
        self.is_warming_up = False
        self._peers: dict[int | None, Peers] = {}
        if not self.periods:
            raise InputError(f"{folder} has lost its {DETAILS} folder. Run claimsift on the files again.")
        self.period = self.periods[-1]

    @property
    def version(self) -> str:
        """What a page calls its run. The time tells it from one of the same number in a folder made anew."""
        return f"{self.number}-{self.created.timestamp():.0f}"

    @property
    def has_billing(self) -> bool:
        """Whether the results came from billing files, and not from a user's finished table."""
        return any(file["kind"] != "table" for file in self.manifest["inputs"])

    def is_current(self) -> bool:
        """Whether the folder still holds this run. Waits while another is being moved in."""
        return run_stamp(self.folder) == self._stamp

    @property
    @cached
    def leads(self) -> pl.DataFrame:
        """The leads in order, with `rank`, `reasons`, `note` and `is_new` besides."""
        leads = _with_role(self.results.leads.lazy()).collect()
        previous = self.results.scan(PREVIOUS_LEADS)
        before = leads if previous is None else previous.collect()
        scores = self.results.scan_scores().filter(pl.col("period").eq_missing(self.period))
        marks = scores.select("provider_id", "flagged", "label", "unfamiliar").filter(
            among(leads["provider_id"])
        )
        leads = leads.join(marks.collect(), on="provider_id", how="left", maintain_order="left")
        return leads.with_columns(is_new=~among(before["provider_id"]), **_DERIVED)

    @property
    @cached
    def findings(self) -> pl.DataFrame:
        """Every finding: those that stand out first, then the latest, then the strongest."""
        order = [pl.col("strength") > 0, pl.col("period"), pl.col("strength")]
        findings = _with_role(self.results.findings.lazy())
        return findings.sort(order, descending=True, maintain_order=True).collect()

    @property
    def rules(self) -> Descriptions:
        """What to say of each kind of finding, the user's own included."""
        return self.results.rules

    @property
    def evidence(self) -> pl.LazyFrame | None:
        """The lines behind the findings. The folders of earlier releases have none."""
        return self.results.scan(EVIDENCE)

    @property
    @cached
    def new_lines(self) -> pl.DataFrame:
        """Each provider's `new_lines` in question since the run before, and their `new_amount`."""
        return self.results.new_lines().rename({"lines": "new_lines", "amount": "new_amount"})

    @property
    @cached
    def mentions(self) -> pl.DataFrame:
        """Each `id` that a finding on another names, with its `lines` in question and their `amount`.

        Its `share` is of all the finding's lines, context included.
        """
        evidence = self.evidence
        if evidence is None:
            evidence = pl.LazyFrame(schema=LINE_COLUMNS | {"kind": pl.String})
        named = []
        for place, column in enumerate(NAMED_ON_A_LINE):
            # A line counts once, however many roles someone has on it.
            is_first = [
                pl.col(column).ne_missing(pl.col(each)) for each in ("provider_id", *NAMED_ON_A_LINE[:place])
            ]
            named.append(evidence.filter(*is_first).select("provider_id", "kind", "amount", id=column))
        sums = pl.concat(named).drop_nulls("id").group_by("id", "provider_id", "kind")
        return (
            sums.agg(pl.sum("amount").round(2), lines=pl.count("amount"), share=pl.len())
            .join(evidence.group_by("provider_id", "kind").len(), on=["provider_id", "kind"])
            .with_columns(pl.col("share") / pl.col("len"))
            .drop("len")
            .collect(engine="streaming")
        )

    @property
    @cached
    def standing_out(self) -> pl.DataFrame:
        """The findings that stand out, without their claims."""
        return self.findings.filter(pl.col("strength") > 0).drop("claim_ids")

    @property
    @cached
    def scores(self) -> pl.DataFrame:
        """Every provider-period, best first within each period."""
        return self.results.scan_scores().collect()

    @property
    @cached
    def everyone(self) -> pl.DataFrame:
        """Each provider in its last period with billing: the latest period first, and its best first."""
        tables: list[pl.DataFrame] = []
        seen = pl.DataFrame(schema={"provider_id": pl.String})
        for period in reversed(self.periods):
            rows = self.scores.filter(pl.col("period").eq_missing(period))
            rows = rows.join(seen, on="provider_id", how="anti", maintain_order="left")
            who = _with_role(self.providers.scan(period)).select(WHO).collect()
            rows = rows.join(who, on="provider_id", maintain_order="left")
            tables.append(rows.with_columns(**_DERIVED).select(COLUMNS))
            seen = pl.concat([seen, rows.select("provider_id")])
        return pl.concat(tables, rechunk=True)

    @property
    @cached
    def former_names(self) -> pl.DataFrame:
        """Each `name` that a provider had in an earlier period and has no longer, with its `words`."""
        now = self.everyone.lazy().select("provider_id", "name")
        names = [now.clear().collect()]
        for period in self.periods[:-1]:
            then = self.providers.scan(period).select("provider_id", "name").drop_nulls()
            names.append(then.join(now, on=["provider_id", "name"], how="anti").collect())
        return pl.concat(names).unique(maintain_order=True).with_columns(words=WORDS)

    @property
    @cached
    def known_cases(self) -> pl.Series:
        """The providers with a positive label in any period."""
        return self.results.scan_scores().filter(label=1).select("provider_id").unique().collect().to_series()

    @property
    @cached
    def directory_builder(self) -> DirectoryBuilder:
        """What makes `directory`."""
        return DirectoryBuilder(None if self.period or self.rows_lost else self.dataset)

    @property
    def directory(self) -> Directory:
        """Everyone in any role. It is empty for public files, and without the billing rows."""
        while (directory := self.directory_builder.step()) is None:
            continue
        return directory

    @property
    @cached
    def anyone(self) -> pl.DataFrame:
        """`everyone`, and after them those who have no score, each in the role in which most was paid."""
        roles = rows_where(self.directory.roles).filter(
            ~pl.col("id").is_in(self.everyone["provider_id"].implode())
        )
        main = roles.sort("paid", descending=True, nulls_last=True, maintain_order=True)
        rows = main.unique("id", keep="first", maintain_order=True).select(
            pl.col("role").cast(pl.String), provider_id="id", words=searchable(pl.col("id"))
        )
        return pl.concat([self.everyone, rows], how="diagonal") if len(rows) else self.everyone

    def anyone_for(self, query: str) -> pl.DataFrame:
        """`anyone`, or `everyone` if that spares waiting for the directory and a search finds the same."""
        is_needed = self.directory_builder.is_nearly_done or len(self._unscored.filter(matches(query)))
        return self.anyone if is_needed else self.everyone

    @property
    @cached
    def _unscored(self) -> pl.DataFrame:
        ids = named_ids(self.dataset).to_frame("provider_id").filter(~among(self.everyone["provider_id"]))
        return ids.select(words=searchable(pl.col("provider_id")))

    @property
    @cached
    def choices(self) -> dict[str, list[str]]:
        """The specialties, states and roles to filter everyone by."""
        return choices_in(self.everyone)

    @property
    @cached
    def usual_paid(self) -> pl.DataFrame:
        """For each period and peer group, its size and its median payment."""
        return pl.concat(
            self.providers.scan(period)
            .group_by("period", "peer_group")
            .agg(peers=pl.len(), median=pl.median("paid"))
            .collect()
            for period in self.periods
        )

    @property
    @cached
    def dataset(self) -> Dataset:
        """The billing rows."""
        return Dataset.open(self.folder / DETAILS / "dataset.json", self.folder / "cache")

    @property
    def rows_lost(self) -> str | None:
        """Why the billing rows cannot be shown, if so. Scores, findings, evidence and cases need none."""
        if self.is_earlier:
            return "Only the latest run keeps the billing rows."
        try:
            self.dataset.check_cache(files_a_table=1)
        except InputError as error:
            return str(error)
        return None

    @property
    @cached
    def reasons(self) -> ReasonsByProvider:
        """Each lead's reasons. Where the folder does not hold them, the model gives them again."""
        if (path := self.folder / REASONS).is_file():
            return load_reasons(path)
        return self.reasons_of(self.leads)

    @property
    @cached
    def model(self) -> Ranker | CellModel:
        """The model that gave the scores."""
        libraries.load()
        return storage.load(self.results.model)

    def drivers(self, table: pl.DataFrame) -> list[list[Driver]]:
        """What moved the score of each of these rows of one period's table."""
        model, period = self.model, table["period"][0]
        if period not in self._peers:
            # `score` takes the norms of a kind of billing that the model lacks from the new files.
            rows = self.providers.scan(period)
            rows = rows if self.manifest["command"] == "score" else rows.head(0)
            self._peers[period] = Peers(model.peer_norms, period, rows.collect())
        peers = self._peers[period]
        return drivers_of_each(
            model, table, shapley_values(model, table, peers), self.findings, peers, self.rules
        )

    def reasons_of(self, rows: pl.DataFrame) -> ReasonsByProvider:
        """The reasons of any providers, each in the `period` of its row."""
        libraries.load()
        found: ReasonsByProvider = {}
        for (period,), own in rows.group_by("period"):
            table = self.providers.scan(period).filter(among(own["provider_id"])).collect()
            found |= zip(table["provider_id"], map(strongest_reasons, self.drivers(table)), strict=True)
        return found


def among(ids: pl.Series | list[str]) -> pl.Expr:
    """Whether a row's provider is one of these."""
    return pl.col("provider_id").is_in(pl.Series(ids, dtype=pl.String).implode())


def _with_role(table: pl.LazyFrame) -> pl.LazyFrame:
    """The tables of earlier releases have no `role`."""
    return table if "role" in table.collect_schema() else table.with_columns(role=pl.lit(None, pl.String))


def choices_in(table: pl.DataFrame) -> dict[str, list[str]]:
    """The specialties, states and roles in a table."""
    return {
        name: table[name].drop_nulls().unique().sort().to_list() for name in ("specialty", "state", "role")
    }


def run_stamp(folder: Path) -> Stamp | None:
    """What changes when the folder gets a new run."""
    # A job moves its manifest in last, and `finish_move` waits for a move that has begun.
    finish_move(folder)
    return stamp(folder / MANIFEST)
