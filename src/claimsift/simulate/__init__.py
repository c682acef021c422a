"""Write simulated billing files in the real layouts, with known schemes planted in them."""

from claimsift.simulate.health_plan.files import plan
from claimsift.simulate.medicaid_spending import medicaid
from claimsift.simulate.payer.files import claims
from claimsift.simulate.programs.files import public

__all__ = ["claims", "medicaid", "plan", "public"]
