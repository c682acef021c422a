"""The results of `run` or `score`, as they lie in their folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from claimsift.cases.changes import line_totals
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.findings.descriptions import Descriptions, load_descriptions
from claimsift.jobs.folder import MANIFEST, MARKER, RUNS, STUDY, finish_move

#: The tables behind the results, in full detail.
DETAILS = "details"
#: Each lead's reasons, as records.
REASONS = f"{DETAILS}/reasons.json"
#: The lines behind each finding, sorted by provider.
EVIDENCE = f"{DETAILS}/evidence.parquet"
#: What pages say about the user's own rules.
OWN_RULES = f"{DETAILS}/rules.json"
#: The ids of the run before's leads.
PREVIOUS_LEADS = f"{DETAILS}/previous_leads.parquet"
#: The day on which each provider's last claim starts.
LAST_CLAIMS = f"{DETAILS}/last_claims.parquet"
#: What the exclusion lists and label files say of each provider.
LISTINGS = f"{DETAILS}/listings.parquet"
#: A copy of the mapping that the claims were read with.
MAPPING = f"{DETAILS}/mapping.toml"


@dataclass(frozen=True)
class Results:
    """The leads, scores and findings in a results folder. Each table is read when first asked for.

    Examples
    --------
    >>> import claimsift
    >>> _ = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> claimsift.Results.open("results").leads.columns[:2]
    ['rank', 'provider_id']
    """

    folder: Path

    @classmethod
    def open(cls, folder: str | Path) -> Results:
        """The results that an earlier `run` or `score` left in `folder`."""
        folder = local_path(folder, "The results folder")
        finish_move(folder)
        if (folder / STUDY).exists():
            raise InputError(f"{folder} holds a study, not leads. Open its report.html.")
        if not (folder / MANIFEST).is_file():
            raise InputError(
                f"{folder} holds no results. Make some with `claimsift run PATH --out {folder}`."
            )
        return cls(folder)

    @classmethod
    def with_cases(cls, results: Results | str | Path) -> Results:
        """These results, or those in this folder. Raise InputError for a kept run, which has no cases."""
        results = results if isinstance(results, Results) else cls.open(results)
        if results.is_copy:
            raise InputError(
                f"{results.folder} is a kept run. Its cases are in {results.folder.resolve().parents[1]}."
            )
        return results

    @cached_property
    def leads(self) -> pl.DataFrame:
        """The providers to look at first, each with a list of reasons."""
        return pl.read_parquet(self.folder / DETAILS / "leads.parquet", glob=False)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every provider-period's score."""
        return self.scan_scores().collect()

    @cached_property
    def findings(self) -> pl.DataFrame:
        """What the rules found, each with a list of claim ids."""
        return pl.read_parquet(self.folder / DETAILS / "findings.parquet", glob=False)

    @cached_property
    def evidence(self) -> pl.DataFrame:
        """The lines that prove each finding in claims, with the `amount` in question and `is_new`."""
        return pl.read_parquet(self.folder / EVIDENCE, glob=False)

    @cached_property
    def rules(self) -> Descriptions:
        """For each kind of finding, the user's own included: `title`, `is_fact`, `innocent` and `proof`."""
        return load_descriptions(self.folder / OWN_RULES)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """How the ranking was made and how good it is."""
        return dict(json.loads((self.folder / "metrics.json").read_bytes()))

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The inputs, settings and versions."""
        return dict(json.loads((self.folder / MANIFEST).read_bytes()))

    @property
    def number(self) -> int:
        """Which of its folder's runs this is, from 1."""
        return int(self.manifest.get("run", 1))

    @property
    def is_copy(self) -> bool:
        """Whether this is one of a folder's kept runs, which have no model and no billing rows."""
        folder = self.folder.resolve()
        return folder.parent.name == RUNS and (folder.parent.parent / MARKER).exists()

    @property
    def report(self) -> Path:
        """The self-contained page."""
        return self.folder / "report.html"

    @property
    def model(self) -> Path:
        """The folder that `score` takes."""
        return self.folder / "model"

    def scan_scores(self) -> pl.LazyFrame:
        """`scores`, to be filtered before it is read."""
        return pl.scan_parquet(self.folder / "scores.parquet", glob=False)

    def scan(self, name: str) -> pl.LazyFrame | None:
        """One of the detailed tables, or None if the release that made the run did not write it."""
        path = self.folder / name
        return pl.scan_parquet(path, glob=False) if path.is_file() else None

    def new_lines(self) -> pl.DataFrame:
        """Each provider's `lines` that are new since the run before, in findings that stand out.

        `amount` is their dollars in question.
        """
        evidence = self.scan(EVIDENCE)
        if evidence is None or "is_new" not in evidence.collect_schema():
            return pl.DataFrame(schema={"provider_id": pl.String, "amount": pl.Float64, "lines": pl.UInt32})
        standing_out = self.findings.filter(pl.col("strength") > 0)
        new = evidence.filter("is_new").collect()
        return line_totals(new.join(standing_out, on=["provider_id", "kind"], how="semi"))
