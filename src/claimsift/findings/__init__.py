"""Evidence that needs no model: facts about single claims, and patterns far beyond peers.

To add a rule, write one file in `claims` or `public` that follows `rule.py`, and list it in `catalog.py`.
"""

from claimsift.findings.catalog import RULES
from claimsift.findings.rule import Rule
from claimsift.findings.search import find
from claimsift.findings.table import Findings

__all__ = ["RULES", "Findings", "Rule", "find"]
