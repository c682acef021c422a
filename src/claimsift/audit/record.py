"""The page from which the other side can repeat an appraisal. It leaves the unit without patients' ids."""

import re

import polars as pl

from claimsift.audit.appraisal import Appraisal
from claimsift.audit.statistics.demand import TWO_FROM
from claimsift.report.page import environment

#: A shorter number in a reason is far more likely a count, a time or a year than a patient.
_FEWEST_DIGITS = 5


def record_of(appraisal: Appraisal, patients: pl.Series) -> str:
    """The page, with any of these `patients`' ids that a reviewer wrote in a reason left out."""
    ids = {each for each in patients.drop_nulls() if len(each) >= _FEWEST_DIGITS or not each.isdigit()}
    if ids:
        any_id = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
        as_a_word = re.compile(rf"(?<!\w)(?:{any_id})(?!\w)", re.IGNORECASE)
        claims = tuple(
            each.model_copy(update={"reason": as_a_word.sub("[patient]", each.reason)})
            for each in appraisal.claims
        )
        appraisal = appraisal.model_copy(update={"claims": claims})
    return _page(appraisal, has_reasons=True)


def record_without_reasons(appraisal: Appraisal) -> str:
    """The page for a reader who may not know the patients. No search could find every name in free text."""
    return _page(appraisal, has_reasons=False)


def _page(appraisal: Appraisal, *, has_reasons: bool) -> str:
    template = environment("claimsift.audit").get_template("audit/appraisal.html")
    return template.render(
        appraisal=appraisal, simulated=appraisal.plan.simulated, two_from=TWO_FROM, has_reasons=has_reasons
    )
