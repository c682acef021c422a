from claimsift.core.norms import Norms
from claimsift.core.programs import PROGRAMS
from claimsift.features.public.lines import line_facts
from claimsift.sources import load

SPENDING = """\
BILLING_PROVIDER_NPI_NUM,SERVICING_PROVIDER_NPI_NUM,HCPCS_CODE,CLAIM_FROM_MONTH,TOTAL_PATIENTS,TOTAL_CLAIMS,TOTAL_PAID
9000000011,,D0120,2023-01,12,12,0.30
9000000011,,T1019,2023-01,12,12,0.10
9000000011,,T1019,2023-02,12,12,0.20
"""


def test_codes_that_tie_to_the_cent_are_not_told_apart_by_floating_point(tmp_path):
    (path := tmp_path / "spending.csv").write_text(SPENDING)
    facts = line_facts(load([path], tmp_path / "cache"), PROGRAMS["medicaid"], 2023, Norms())
    assert facts.select("line_main_code", "line_paid").rows() == [("D0120", 0.6)]
