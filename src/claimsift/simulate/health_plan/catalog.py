"""Read the kinds of practice, and the care and drugs that each gives, from the tables in `data`.

`practices.csv` has the `billers` of each kind in a plan of 400. A share `groups` of them have about
`clinicians` clinicians, each with about `patients` patients; a kind with no clinicians is an organisation.
`encounters` lists `name:chance` that a biller offers it, and `drugs` lists `group:weight`.

`encounters.csv` has the kinds of visit. A share `reach` of a biller's patients get about `visits` of one.
They come `gap` days apart in a course, around the day `peak` in a season, or else on any day.

`services.csv` has the lines of a visit, each billed with some `chance`. Several `codes` are a family of
levels, whose usual position is `level`. A line always has its `modifier`, has the `optional` one at some
`rate`, and is now and then done again under the modifier `repeat`. Only timed codes have `minutes`.

`drugs.csv` has the `chance` that a patient takes each drug, and the days that a course `lasts`.
"""

from importlib.resources import files

import numpy as np
import polars as pl
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

YEAR = 2025
DAYS = 365

_DATA = files(__package__).joinpath("data")
MAPPING = _DATA.joinpath("mapping.toml").read_text(encoding="utf-8")


def _read(name: str, *words: str) -> pl.DataFrame:
    text = dict.fromkeys(words, pl.String)
    data = _DATA.joinpath(f"{name}.csv").read_bytes()
    return pl.read_csv(data, schema_overrides=text, infer_schema_length=None)


PRACTICES = _read("practices", "code")
ENCOUNTERS = _read("encounters", "place").with_columns(pl.col("diagnoses").str.split(" "))
SERVICES = _read("services", "codes", "prices", "minutes", "modifier", "optional", "repeat").with_columns(
    pl.col("codes").str.split(" "),
    pl.col("prices", "minutes").str.split(" ").cast(pl.List(pl.Float64)),
)
DRUGS = _read("drugs").with_columns(ingredient=pl.col("drug").str.extract(r"^(\w+)"))


def _weights(lists: pl.Series, names: pl.Series) -> Floats:
    """Turn each practice's list of `name:weight` into a row with one weight for each of `names`."""
    entries = ([word.partition(":") for word in text.split()] for text in lists.fill_null(""))
    rows = ({name: float(weight or 1) for name, _, weight in entry} for entry in entries)
    return np.array([[row.get(name, 0.0) for name in names] for row in rows])


#: Practices by encounters: the chance that a biller offers one.
OFFERED = _weights(PRACTICES["encounters"], ENCOUNTERS["encounter"])
#: Practices by drugs: the chance that a patient is prescribed one.
PRESCRIBED = _weights(PRACTICES["drugs"], DRUGS["group"]) * DRUGS["chance"].to_numpy()
