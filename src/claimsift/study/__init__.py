"""Grids of experiments: the three published studies, or your own.

    from claimsift import study

    results = study.run("neural", "data", out="neural", quick=True)
    print(results.fits)

Start at `job.py`. A study file is read in `spec`, its tables are built in `data`, its fits are run in
`execution`, and its page is drawn in `report`.
"""

lazy from claimsift.study.job import run
lazy from claimsift.study.results import StudyResults
lazy from claimsift.study.spec.study_file import read_study

__all__ = ["StudyResults", "read_study", "run"]
