"""What raised and lowered any provider's score, worked out on demand from the saved model."""

from typing import TYPE_CHECKING

import polars as pl

from claimsift.features.peers import Peers
from claimsift.jobs.results import STAND_IN
from claimsift.leads.model import storage
from claimsift.leads.reasons.drivers import Driver, drivers_of_each
from claimsift.leads.reasons.shapley import explain

if TYPE_CHECKING:
    from claimsift.web.state.run import Run


class Explainer:
    """A run's model and norms."""

    def __init__(self, run: "Run") -> None:
        self._run = run
        stand_in = run.folder / STAND_IN
        self.model, self.norms = storage.load(stand_in if stand_in.is_dir() else run.results.model)
        self._peers: dict[int | None, Peers] = {}

    def drivers(self, table: pl.DataFrame) -> list[list[Driver]]:
        """The drivers of each row of one period's evidence."""
        peers = self._peers_in(table["period"][0])
        return drivers_of_each(table, explain(self.model, table, peers), self._run.findings, peers)

    def _peers_in(self, period: int | None) -> Peers:
        if period not in self._peers:
            # `score` takes the norms of a kind of billing that the model lacks from the new files.
            rows = self._run.evidence(period)
            rows = rows if self._run.manifest["command"] == "score" else rows.head(0)
            self._peers[period] = Peers(self.norms, period, rows.collect())
        return self._peers[period]
