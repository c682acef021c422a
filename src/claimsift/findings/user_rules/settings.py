"""Check a value that a user gives for one of a built-in rule's settings."""

import json
from dataclasses import fields
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from claimsift.findings.rule import Rule

_LARGEST, _MOST_DAYS = 1_000_000_000, 3650


def setting_names(rule: Rule) -> list[str]:
    """The names of the rule's settings."""
    return [field.name for field in fields(rule)]  # type: ignore[arg-type]


def checked_setting(rule: Rule, name: str, value: object) -> Any:
    """The value in the setting's type. Raise ValueError if it is of another type, or out of range."""
    kind = get_type_hints(type(rule), include_extras=True)[name]
    try:
        # Read as JSON, a list passes for a tuple, but neither text nor a truth passes for a number.
        checked = TypeAdapter(kind).validate_json(json.dumps(value, default=str), strict=True)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].replace("Input", f"{value!r}")) from None
    if isinstance(checked, int | float) and not isinstance(checked, bool):
        least, most = _range(name, getattr(rule, name))
        if not least <= checked <= most:
            raise ValueError(f"{value!r} should be from {least} to {most:,}")
    return checked


def _range(name: str, default: float | None) -> tuple[int, int]:
    """What a number may be, which its name and its default show."""
    words, default = set(name.split("_")), default or 0
    if "share" in words or 0 < default < 1:
        return 0, 1
    least = int(default >= 1 and bool(words & {"ratio", "times", "fewest", "most", "dose"}))
    return least, _MOST_DAYS if "days" in words else _LARGEST
