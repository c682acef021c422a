"""Grids of experiments: the three published studies, or your own.

    from claimsift import study

    results = study.run("neural", "data", out="neural", quick=True)
    print(results.fits)

Start at `job.py`. A study file is read in `spec`, its tables are built in `data`, its fits are run in
`execution`, and its page is drawn in `report`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
