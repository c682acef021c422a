"""Write a case up for whoever it is referred to.

`case_file.py` gathers what the case holds, `wording.py` turns that into one document, and `files.py` writes
the document as a page and for Word, with its enclosures.
"""

from claimsift.referral.case_file import CaseFile
from claimsift.referral.files import Referral, refer
from claimsift.referral.statement import Statement

__all__ = ["CaseFile", "Referral", "Statement", "refer"]
