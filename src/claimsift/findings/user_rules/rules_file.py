"""Read a rules file, and report all its faults at once."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from claimsift.core import object_storage
from claimsift.core.addresses import as_text
from claimsift.core.errors import InputError
from claimsift.findings.catalog import RULES
from claimsift.findings.descriptions import Descriptions, describe_rules
from claimsift.findings.rule import Rule
from claimsift.findings.user_rules.conditions import parse_condition, with_guess
from claimsift.findings.user_rules.settings import checked_setting, setting_names
from claimsift.findings.user_rules.user_rule import UserRule

type Entry = dict[str, Any]
_KEYS = ("kind", "title", "where", "eligible", "innocent")
_SPELLINGS = {
    **dict.fromkeys(("condition", "when", "sql", "filter"), "where"),
    **dict.fromkeys(("among", "eligible_where", "eligible_condition", "denominator"), "eligible"),
    **dict.fromkeys(("innocent_explanation", "innocent_explanations"), "innocent"),
    **dict.fromkeys(("enable", "active", "on"), "enabled"),
    **dict.fromkeys(("disable", "off"), "disabled"),
}
#: Tables that only gather rules, as in `[[rules]]` and `[settings.duplicate_claim]`.
_GATHERING = ("rule", "rules", "settings", "builtin", "built_in")
#: A kind becomes part of file names and web addresses.
_SAFE_WORD = re.compile(r"[a-z][a-z0-9_]{0,49}")
_LONGEST_TITLE = 120
_NO_EXPLANATION = "The rules file gives none."


@dataclass(frozen=True)
class RuleBook:
    """The rules to run."""

    rules: tuple[Rule, ...] = tuple(RULES.values())
    switched_off: tuple[Rule, ...] = ()
    #: The file that it was read from, which a saved model keeps.
    text: str = ""

    @property
    def descriptions(self) -> Descriptions:
        """What pages say about every kind of finding."""
        return describe_rules(self.rules + self.switched_off)

    @property
    def off(self) -> dict[str, str]:
        """As in `Findings.off`."""
        return {rule.kind: "switched off in the rules file" for rule in self.switched_off}


BUILT_IN = RuleBook()


def read_rules(path: Path | None) -> RuleBook:
    """The built-in rules as the file changes them, and its own. With no file, the built-in ones."""
    if path is None:
        return BUILT_IN
    try:
        return parse_rules(object_storage.read_text(path), as_text(path))
    except OSError as error:
        raise InputError(f"Cannot read the rules in {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the rules as that.") from None


def parse_rules(text: str, source: str) -> RuleBook:
    """The same from a file's text. Raise InputError with every fault, naming the `source`."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}.") from None
    reader = _Reader()
    reader.read(document)
    if reader.faults:
        raise InputError("\n  ".join([f"Correct the rules in {source}:", *reader.faults]))
    rules = (RULES | reader.rules).values()
    return RuleBook(
        tuple(rule for rule in rules if rule.kind not in reader.off),
        tuple(rule for rule in rules if rule.kind in reader.off),
        text,
    )


@dataclass
class _Reader:
    """Gathers a document's rules and faults."""

    rules: dict[str, Rule] = field(default_factory=dict)
    off: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    kinds: list[object] = field(default_factory=list)

    def read(self, tables: Mapping[str, Any]) -> None:
        for name, content in tables.items():
            is_gathering = _plain(name) in _GATHERING
            for entry in content if isinstance(content, list) else [content]:
                if not isinstance(entry, dict):
                    self.faults.append(f"{name}: it must stand under [[rule]] or a built-in rule's [kind].")
                    break
                if not is_gathering:
                    self._add({"kind": name} | entry)
                elif entry and all(isinstance(value, dict) for value in entry.values()):
                    self.read(entry)
                else:
                    self._add(entry)

    def _add(self, given: Entry) -> None:
        entry: Entry = {}
        faults = []
        for written, value in given.items():
            if (key := _SPELLINGS.get(_plain(written), _plain(written))) in entry:
                faults.append(f"{key} is given twice")
            entry[key] = value
        kind = entry.get("kind")
        if isinstance(kind, str) and _plain(kind) in RULES:
            kind = _plain(kind)
        if kind and kind in self.kinds:
            faults.append("another rule in the file has this kind")
        self.kinds.append(kind)
        enabled, disabled = entry.pop("enabled", True), entry.pop("disabled", False)
        if not (isinstance(enabled, bool) and isinstance(disabled, bool)):
            faults.append("enabled must be true or false, without quotes")
        is_built_in = isinstance(kind, str) and kind in RULES
        rule = _changed(RULES[str(kind)], entry, faults) if is_built_in else _own(entry, faults)
        if rule:
            self.rules[rule.kind] = rule
            self.off |= {rule.kind} if disabled or not enabled else set()
        self.faults += [f"{kind or f'rule {len(self.kinds)}'}: {fault}." for fault in faults]


def _changed(rule: Rule, entry: Entry, faults: list[str]) -> Rule | None:
    """The built-in rule with the entry's settings, unless there are `faults`."""
    if "where" in entry:
        faults.append("a built-in rule has this kind. Give yours another")
        return None
    names, settings = setting_names(rule), {}
    nested = entry.pop("settings") if isinstance(entry.get("settings"), dict) else {}
    for name, value in (entry | nested).items():
        if name in names:
            try:
                settings[name] = checked_setting(rule, name, value)
            except ValueError as error:
                faults.append(f"{name}: {error}")
        elif name != "kind":
            known = ", ".join([*names, "enabled"])
            faults.append(f"it has no setting {with_guess(name, *names)}. It has {known}")
    return None if faults else replace(rule, **settings)  # type: ignore[type-var]


def _own(entry: Entry, faults: list[str]) -> Rule | None:
    """The user's rule that the entry defines, unless there are `faults`."""
    kind = entry.get("kind")
    if kind and not entry.keys() & {"title", "where", "eligible"}:
        faults.append(f"there is no built-in rule {with_guess(str(kind), *RULES)}, and yours needs a where")
        return None
    faults += [f"there is no key {with_guess(key, *_KEYS)}" for key in entry if key not in _KEYS]
    faults += [f"it needs a {key}" for key in _KEYS[:3] if key not in entry]
    text = {key: value for key, value in entry.items() if isinstance(value, str) and value.strip()}
    faults += [f"{key} must be some text in quotes" for key in _KEYS if key in entry and key not in text]
    if "kind" in text and not _SAFE_WORD.fullmatch(text["kind"]):
        faults.append("a kind is up to 50 lower-case letters, digits and underscores, a letter first")
    title = " ".join(text.get("title", "").split())
    if len(title) > _LONGEST_TITLE:
        faults.append(f"its title is longer than {_LONGEST_TITLE} characters")
    for key in ("where", "eligible"):
        try:
            if key in text:
                parse_condition(text[key])
        except ValueError as error:
            faults.append(f"{key}: {error}")
    if faults:
        return None
    return UserRule(
        text["kind"], title, text.get("innocent", _NO_EXPLANATION), text["where"], text.get("eligible")
    )


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")
