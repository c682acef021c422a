"""Small made-up tables with a known signal, and the ranker run on them without files."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from claimsift import labels as labelling
from claimsift.core.norms import Norms
from claimsift.leads import lead_list
from claimsift.leads.analysis import analyse
from claimsift.leads.training.ranker import train
from claimsift.report.reasons import sentences
from tests.frames import dataset_of


def part_b(providers=1200, period=2020, seed=0, planted=0.08):
    """By-provider rows, and the ids of those that bill three times the usual services a patient."""
    random = np.random.default_rng([seed, period])
    is_planted = np.random.default_rng(seed).random(providers) < planted
    specialty = np.arange(providers) % 3
    patients = np.round(random.lognormal(5, 0.8, providers)) + 11
    services = np.round(
        patients * (1 + specialty) * random.lognormal(0.5, 0.3, providers) * (1 + 2 * is_planted)
    )
    paid = np.round(services * random.lognormal(4, 0.2, providers), 2)
    rows = pl.DataFrame(
        {
            "provider_id": [f"9{number:09}" for number in range(providers)],
            "specialty": np.array(["Dermatology", "Podiatry", "Urology"])[specialty],
            "state": random.choice(["OH", "TX", "UT"], providers),
            "patients": patients,
            "services": services,
            "paid": paid,
            "charged": paid * random.lognormal(1, 0.2, providers),
        }
    )
    return rows.with_columns(period=period), rows["provider_id"].filter(is_planted)


def label_file(ids, positives):
    return pl.DataFrame(
        {"provider_id": ids, "is_fraud": ids.is_in(pl.Series(positives, dtype=pl.String).implode())}
    )


def claims(providers=150, seed=0, setting="outpatient", prefix="P"):
    """A year of unremarkable claims from providers of very different sizes."""
    random = np.random.default_rng(seed)
    owner = np.repeat(np.arange(providers), np.round(random.lognormal(3, 0.9, providers)).astype(int) + 1)
    return pl.DataFrame(
        {
            "claim_id": [f"{prefix}C{number}" for number in range(len(owner))],
            "provider_id": [f"{prefix}{number}" for number in owner],
            "patient_id": [f"B{number}" for number in random.integers(len(owner), size=len(owner))],
            "start_date": [
                date(2020, 1, 1) + timedelta(int(day)) for day in random.integers(365, size=len(owner))
            ],
            "paid": np.round(random.lognormal(5, 0.5, len(owner)), 2),
        }
    ).with_columns(setting=pl.lit(setting))


class Ranking:
    """The stages of `run`, up to the leads."""

    def __init__(self, folder, *, seed=0, **tables):
        dataset = dataset_of(folder, **tables)
        self.analysis = analyse(dataset, labelling.resolve(dataset), Norms(), folder / "providers")
        self.labels, self.providers = self.analysis.labels, self.analysis.providers
        self.model = train(self.providers, self.labels, {}, seed)
        self.scores = lead_list.score_table(self.model, self.providers, self.labels, None)

    def leads(self):
        leads = lead_list.list_leads(
            self.model, self.analysis, self.scores, self.labels.cleared.clear(), None
        )
        return leads.table.with_columns(reasons=pl.Series(map(sentences, leads.reasons.values())))

    def row(self, provider):
        return self.scores.filter(provider_id=provider).row(0, named=True)
