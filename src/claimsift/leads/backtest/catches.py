"""How much each past list caught, with 95% intervals."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from claimsift.core.hashing import stable_hash
from claimsift.evaluate.flags import wilson
from claimsift.leads.backtest import paper_methods
from claimsift.leads.backtest.replay import Replay

#: Each ranking's column and title.
RANKINGS = {"score": "claimsift", "paid": "Dollars paid", **paper_methods.TITLES}
LENGTHS = {"top_100": "Top 100", "top_1000": "Top 1,000", "top_1_percent": "Top 1%"}

_RESAMPLES = 500
_DAYS_A_MONTH = 365.25 / 12

type Json = dict[str, Any]


def count_catches(replays: Sequence[Replay], known_until: date, seed: int) -> Json:
    """Each list's catches, and those of all the lists whose horizon has run out."""
    placed = [_place_cases(each) for each in replays]
    sizes = [len(each.rows) for each in replays]
    finished = [number for number, each in enumerate(replays) if each.made.horizon_ends <= known_until]
    return {
        "outcomes_known_until": known_until.isoformat(),
        "rankings": {name: title for name, title in RANKINGS.items() if any(name in each for each in placed)},
        "moments": [
            {
                name: str(value) if isinstance(value, date) else value
                for name, value in asdict(each.made).items()
            }
            | {
                "horizon_has_run_out": number in finished,
                "method": each.card.method,
                "trained_on": each.card.positives,
                "already_known": each.already_known,
                **_catches([placed[number]], [sizes[number]], seed),
            }
            for number, each in enumerate(replays)
        ],
        "overall": _catches([placed[n] for n in finished], [sizes[n] for n in finished], seed)
        if finished
        else None,
    }


def _place_cases(replay: Replay) -> pl.DataFrame:
    """The later cases, each with its place on every ranking. Ties fall at random."""
    rows = replay.rows.with_columns(chance=pl.Series(stable_hash(replay.rows["provider_id"]))).sort("chance")
    places = [
        pl.col(name).fill_null(-np.inf).rank("ordinal", descending=True)
        for name in RANKINGS
        if name in rows.columns
    ]
    warning = (pl.col("outcome_date") - replay.made.scored_on).dt.total_days() / _DAYS_A_MONTH
    return rows.select("provider_id", *places, dollars="paid", warning=warning).drop_nulls("warning")


def _catches(lists: list[pl.DataFrame], sizes: list[int], seed: int) -> Json:
    """Count what each ranking caught. One that had nothing to learn from for a list catches none there."""
    cases = pl.concat(lists, how="diagonal")
    # One provider can be a case on several years' lists, so intervals count providers and resample them.
    providers = cases["provider_id"].rank("dense").to_numpy().astype(np.int64) - 1
    distinct = cases["provider_id"].n_unique()
    resamples = (
        np.random.default_rng(seed).poisson(size=(_RESAMPLES, distinct)).astype(np.int16)[:, providers]
    )
    independent = distinct / len(cases) if len(cases) else 1.0

    results: dict[str, Json] = {name: {} for name in RANKINGS if name in cases.columns}
    for length in LENGTHS:
        each_list = [
            min(size, {"top_100": 100, "top_1000": 1000}.get(length, -(-size // 100))) for size in sizes
        ]
        limits, reviewed = np.repeat(each_list, [len(each) for each in lists]), sum(each_list)
        for name, result in results.items():
            caught = cases[name].to_numpy() <= limits
            recall = _share(int(caught.sum()), len(cases), independent)
            result[length] = {
                "reviewed": reviewed,
                "caught": int(caught.sum()),
                "recall": recall,
                "precision": _share(int(caught.sum()), reviewed, independent),
                "lift": recall and {end: value * sum(sizes) / reviewed for end, value in recall.items()},
                **_worth(cases.filter(caught), resamples[:, caught]),
            }
    return {"providers": sum(sizes), "cases": len(cases), "results": results}


def _share(hits: float, trials: int, independent: float) -> Json | None:
    if not trials:
        return None
    low, high = wilson(pl.lit(hits * independent), pl.lit(trials * independent))
    return pl.select(value=pl.lit(hits / trials), low=low, high=high).row(0, named=True)


def _worth(caught: pl.DataFrame, resamples: NDArray[np.int16]) -> Json:
    """What the caught providers were paid in the ranked billing, and their mean months of warning."""
    if caught.is_empty():
        return {"dollars": None, "months_of_warning": None}
    dollars, months = caught["dollars"].to_numpy(), caught["warning"].to_numpy()
    with_any = resamples[resamples.any(axis=1)]
    return {
        "dollars": _estimate(dollars.sum(), resamples @ dollars),
        "months_of_warning": _estimate(months.mean(), with_any @ months / with_any.sum(axis=1)),
    }


def _estimate(value: float, resampled: NDArray[np.float64]) -> Json:
    low, high = np.quantile(resampled, [0.025, 0.975]).round(2)
    return {"value": round(float(value), 2), "low": float(low), "high": float(high)}
