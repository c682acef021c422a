"""From billing to a list of leads.

`analysis.py` measures the providers, `training` fits a `model` to them, `lead_list.py` scores and lists them,
and `reasons` says why each one is there. `backtest` replays all that on past dates.
"""
