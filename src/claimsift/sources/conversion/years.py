"""Read the data year and the release from a file's name."""

import re
from pathlib import Path, PurePosixPath

#: In order of trust. R25 and RY25 are release years, and a full date is the day of a download.
_YEAR_PATTERNS = (
    r"(?<![a-z0-9])dy?(?:20)?([1-4]\d)(?![a-z0-9])",
    r"(?<![a-z])cy[ _-]?20([1-4]\d)(?!\d)",
    r"puf_npi(?:_drug)?_([1-4]\d)(?!\d)",
    r"(?<!\d)20([0-4]\d)(?!\d)",
)
_NOT_A_DATA_YEAR = re.compile(
    r"(?<!\d)(20\d\d[-._]\d\d[-._]\d\d|\d\d?[-._]\d\d?[-._]20\d\d)(?!\d)"
    r"|(?<![a-z])(ry?|release[d]?|downloaded)[ _-]?20\d\d"
)


def year_of(path: Path, member: str | None = None) -> int | None:
    """Return the year in the file's name, else in its folder's. A name with two years gives None."""
    names = [*reversed(PurePosixPath(member or "").parts), path.name, path.parent.name]
    if re.fullmatch(r"20\d\d", path.parent.parent.name):
        names.append(path.parent.parent.name)
    for name in names:
        name = _NOT_A_DATA_YEAR.sub("", name.lower())
        for pattern in _YEAR_PATTERNS:
            if years := set(re.findall(pattern, name)):
                return 2000 + int(years.pop()) if len(years) == 1 else None
    return None


def release_of(path: Path, member: str | None = None) -> tuple[int, ...]:
    """Return the release year and version in a CMS file name, or an empty tuple, which sorts as oldest."""
    for name in (member or "", path.name):
        if found := re.search(r"(?i)(?<![a-z0-9])ry?(\d\d)_(?:p\d\d_)?(?:v(\d\d))?", name):
            return int(found[1]), int(found[2] or 0)
    return ()
