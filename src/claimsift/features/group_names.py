"""What peer groups are called."""

import polars as pl

#: The group of providers whose files give no specialty, code or setting, so that nothing tells them apart.
UNDIVIDED = ""
_BY_CODES = "billers of "


def describe_peers(count: int, group: str | None) -> str:
    """Name some peers in a sentence: "36 Orthopedics providers", or "8 billers of 90999"."""
    if group and group.startswith(_BY_CODES):
        return f"{count:,} {group}"
    if group and group.lower().endswith(("provider", "supplier")):
        return f"{count:,} {group}s"
    return " ".join(filter(None, [f"{count:,}", group, "providers"]))


def billers_of(code: pl.Expr) -> pl.Expr:
    """The name of a group whose members have this code in common."""
    return _BY_CODES + code
