"""Refit the prior that claimsift ships, from Part B by-provider files and OIG's exclusion lists.

python scripts/fit_prior.py PATH... > src/claimsift/leads/model/prior.json
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.jobs.inputs import read_billing, read_labels
from claimsift.leads.analysis import analyse
from claimsift.leads.training.prior import fit_prior

with TemporaryDirectory() as scratch:
    dataset = read_billing(sys.argv[1:], Path(scratch), Settings())
    analysis = analyse(dataset, read_labels(dataset, Settings()), Norms(), Path(scratch, "providers"))
    print(fit_prior(analysis.providers, analysis.labels).model_dump_json(indent=1))
