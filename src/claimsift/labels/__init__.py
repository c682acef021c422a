"""From exclusion lists and label files to who is positive, and since when."""

from claimsift.labels.resolution import resolve
from claimsift.labels.rules import RULE_SETS, RuleSet
from claimsift.labels.table import Kind, Labels

__all__ = ["RULE_SETS", "Kind", "Labels", "RuleSet", "resolve"]
