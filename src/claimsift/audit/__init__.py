"""Draw a random sample of a provider's claims, record its review, and project the overpayment.

Samples and estimates agree with OIG's RAT-STATS. Start at `drawing.py`, which makes an audit folder, and at
`folder.py`, which works on one. `casework.py` keeps audits with their cases.
"""

from claimsift.audit.appraisal import Appraisal
from claimsift.audit.casework import CaseAudits, appraise
from claimsift.audit.drawing import Proposal, draw, propose
from claimsift.audit.folder import Audit, Progress
from claimsift.audit.plan import Plan
from claimsift.audit.review.reviews import Review, ReviewError
from claimsift.audit.statistics.random_numbers import random_numbers

__all__ = [
    "Appraisal",
    "Audit",
    "CaseAudits",
    "Plan",
    "Progress",
    "Proposal",
    "Review",
    "ReviewError",
    "appraise",
    "draw",
    "propose",
    "random_numbers",
]
