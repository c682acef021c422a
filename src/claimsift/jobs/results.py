"""The results of `run` or `score`, as they lie in their folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.findings.descriptions import Descriptions, load_descriptions
from claimsift.jobs.folder import MANIFEST, STUDY, finish_move

#: The tables behind the results, in full detail.
DETAILS = "details"
#: Each lead's reasons, as records.
REASONS = f"{DETAILS}/reasons.json"
#: The lines behind each finding, sorted by provider.
EVIDENCE = f"{DETAILS}/evidence.parquet"
#: What pages say about the user's own rules.
OWN_RULES = f"{DETAILS}/rules.json"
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
    def open(cls, folder: str | Path) -> "Results":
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

    @cached_property
    def leads(self) -> pl.DataFrame:
        """The providers to look at first, each with a list of reasons."""
        return pl.read_parquet(self.folder / DETAILS / "leads.parquet", glob=False)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every provider-period's score."""
        return pl.read_parquet(self.folder / "scores.parquet", glob=False)

    @cached_property
    def findings(self) -> pl.DataFrame:
        """What the rules found, each with a list of claim ids."""
        return pl.read_parquet(self.folder / DETAILS / "findings.parquet", glob=False)

    @cached_property
    def evidence(self) -> pl.DataFrame:
        """The lines that prove each finding in claims, each with the `amount` that is in question."""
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
    def report(self) -> Path:
        """The self-contained page."""
        return self.folder / "report.html"

    @property
    def model(self) -> Path:
        """The folder that `score` takes."""
        return self.folder / "model"
