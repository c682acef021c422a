"""Every rule, with its default settings."""

from claimsift.findings.claims.after_death import AfterDeath
from claimsift.findings.claims.billed_beyond_stay import BilledBeyondStay
from claimsift.findings.claims.duplicate_claim import DuplicateClaim
from claimsift.findings.claims.early_refills import EarlyRefills
from claimsift.findings.claims.impossible_day import ImpossibleDay
from claimsift.findings.claims.modifier_misuse import ModifierMisuse
from claimsift.findings.claims.opioid_prescribing import OpioidPrescribing
from claimsift.findings.claims.outpatient_during_stay import OutpatientDuringStay
from claimsift.findings.claims.outside_coverage import OutsideCoverage
from claimsift.findings.claims.overlapping_stays import OverlappingStays
from claimsift.findings.claims.padding import Padding
from claimsift.findings.claims.referral_concentration import ReferralConcentration
from claimsift.findings.claims.shared_patients import SharedPatients
from claimsift.findings.claims.unbundling import Unbundling
from claimsift.findings.general.billed_after_exclusion import BilledAfterExclusion
from claimsift.findings.general.billing_spike import BillingSpike
from claimsift.findings.general.excess_units import ExcessUnits
from claimsift.findings.general.excessive_services import ExcessiveServices
from claimsift.findings.general.rare_codes import RareCodes
from claimsift.findings.general.upcoding import Upcoding
from claimsift.findings.public.clinician_at_many_billers import ClinicianAtManyBillers
from claimsift.findings.public.implausible_hours import ImplausibleHours
from claimsift.findings.public.visit_mix import VisitMix
from claimsift.findings.rule import Rule

#: A new model reads the findings' strengths in this order, so add a rule at the end.
RULES: dict[str, Rule] = {
    rule.kind: rule
    for rule in (
        BilledAfterExclusion(),
        AfterDeath(),
        OutsideCoverage(),
        OverlappingStays(),
        OutpatientDuringStay(),
        BilledBeyondStay(),
        ImpossibleDay(),
        DuplicateClaim(),
        Upcoding(),
        Unbundling(),
        Padding(),
        ExcessiveServices(),
        SharedPatients(),
        VisitMix(),
        ImplausibleHours(),
        RareCodes(),
        ExcessUnits(),
        ModifierMisuse(),
        BillingSpike(),
        ReferralConcentration(),
        OpioidPrescribing(),
        EarlyRefills(),
        ClinicianAtManyBillers(),
    )
}
