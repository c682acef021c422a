"""A user's own rules, and their changes to the built-in ones, from a TOML file."""

from claimsift.findings.user_rules.rules_file import BUILT_IN, RuleBook, parse_rules, read_rules

__all__ = ["BUILT_IN", "RuleBook", "parse_rules", "read_rules"]
