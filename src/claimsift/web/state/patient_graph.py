"""Which providers saw which patients, held so that a page can count the shared ones without a scan."""

from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from scipy.sparse import csr_array

from claimsift.sources import Dataset


@dataclass(frozen=True)
class PatientGraph:
    """A sparse table of providers by patients, stored both by row and by column."""

    #: The provider of each row.
    providers: pl.Series
    patients_of: csr_array
    providers_of: csr_array

    @classmethod
    def of(cls, dataset: Dataset, providers: pl.Series) -> PatientGraph:
        """Read the claims of these providers, a share of the patients at a time."""
        rows, pairs = providers.to_frame("provider_id").with_row_index("row").lazy(), []
        for part in dataset.parts(None, "patient_id"):
            claims = dataset.scan("claims", part).drop_nulls("patient_id").join(rows, on="provider_id")
            seen = claims.select("row", patient=pl.col("patient_id").hash()).unique().sort("patient")
            pairs.append(seen.select("row", is_first=pl.col("patient").is_first_distinct()).collect())
        row, is_first = (column.to_numpy() for column in pl.concat(pairs))
        starts = np.append(np.flatnonzero(is_first), len(row)).astype(np.int32)
        by_patient = csr_array(
            (np.ones(len(row), np.int8), row.astype(np.int32), starts), (len(starts) - 1, len(providers))
        )
        return cls(providers, by_patient.T.tocsr(), by_patient)

    def shared_with(self, provider_id: str) -> pl.DataFrame:
        """Each other `provider_id` that saw any of this one's patients, with how many are `shared`."""
        patients = self.patients_of[[self.providers.index_of(provider_id)]].indices
        rows, shared = np.unique_counts(self.providers_of[patients].indices)
        found = pl.DataFrame({"provider_id": self.providers.gather(rows), "shared": shared})
        return found.filter(pl.col("provider_id") != provider_id)
