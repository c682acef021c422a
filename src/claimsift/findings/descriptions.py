"""What a page says about a rule. Results keep this for a user's own rules, and need no rules file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from claimsift.findings.catalog import RULES
from claimsift.findings.rule import Rule


@dataclass(frozen=True)
class Description:
    """These attributes of a `Rule`."""

    title: str
    is_fact: bool
    innocent: str
    proof: tuple[str, ...]


type Descriptions = dict[str, Description]


def describe_rules(rules: Iterable[Rule] = ()) -> Descriptions:
    """The description of each built-in rule and of each of these, by kind."""
    return {
        rule.kind: Description(rule.title, rule.is_fact, rule.innocent, rule.proof)
        for rule in (*RULES.values(), *rules)
    }


def save_descriptions(descriptions: Descriptions, path: Path) -> None:
    """Write those that are not built in as JSON."""
    own = {kind: description for kind, description in descriptions.items() if kind not in RULES}
    path.write_bytes(TypeAdapter(Descriptions).dump_json(own))


def load_descriptions(path: Path) -> Descriptions:
    """The built-in rules' descriptions, and those in the file if there is one."""
    saved = TypeAdapter(Descriptions).validate_json(path.read_bytes()) if path.is_file() else {}
    return describe_rules() | saved
