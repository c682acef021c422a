"""Fit the prior that ranks Part B providers where there are few known cases."""

from datetime import date

import numpy as np
import polars as pl
lazy from sklearn.linear_model import LogisticRegression

from claimsift.labels import Labels
from claimsift.leads.model.inputs import CATEGORIES
from claimsift.leads.model.prior import Coefficients, Prior, prior_folds, sides_of_gaps
from claimsift.leads.providers import ProviderTables

_MEASURES = [
    f"part_b_{key}"
    for key in (
        *("paid", "patients", "services", "paid_per_patient", "services_per_patient"),
        *("distinct_codes", "charged_per_dollar_paid", "patient_age"),
    )
]
_FOLDS = 5
#: How far a coefficient is expected to lie from zero: of a gap, of a category's level, and of a year.
_SPREADS = {"gap": 0.2, "specialty": 0.8, "state": 0.4, "period": 3}


def fit_prior(providers: ProviderTables, labels: Labels) -> Prior:
    """A ridge logistic regression for each fold. A term for each year takes out the delay in exclusions."""
    tables = {
        year: labels.attach(providers.scan(year).collect()).drop_nulls("label") for year in providers.periods
    }
    sides = np.hstack(
        [sides_of_gaps(table, providers.peers(year), _MEASURES) for year, table in tables.items()]
    )
    rows = pl.concat(table.select("provider_id", "label", *CATEGORIES, "period") for table in tables.values())
    levels = rows.select(*CATEGORIES, "period").to_dummies(separator="=", drop_nulls=True)
    names = [name.split("=", 1) for name in levels.columns]
    # Scaling a column by its spread makes one penalty stand for a different prior on each.
    spreads = np.array([_SPREADS["gap"]] * len(sides) + [_SPREADS[kind] for kind, _ in names])
    inputs, folds = np.hstack([sides.T, levels.to_numpy()]) * spreads, prior_folds(rows, _FOLDS)

    def fit(fold: int) -> Coefficients:
        others = folds != fold
        model = LogisticRegression(solver="newton-cholesky").fit(inputs[others], rows["label"].filter(others))
        weights = (model.coef_[0] * spreads).round(3).tolist()
        of_levels = list(zip(names, weights[len(sides) :], strict=True))
        return Coefficients(
            gaps=weights[: len(sides)],
            categories={
                name: {level: weight for (kind, level), weight in of_levels if kind == name and weight}
                for name in CATEGORIES
            },
        )

    known_by = labels.exclusions["start"].max()
    assert isinstance(known_by, date)
    positives = rows.filter(label=1)["provider_id"].n_unique()
    return Prior(known_by=known_by, positives=positives, measures=_MEASURES, folds=[*map(fit, range(_FOLDS))])
