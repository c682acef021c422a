"""Tell from a file's name whether it is meant as input, when it is found in a folder or archive."""

import re
from pathlib import PurePosixPath

_SUFFIXES = {
    "a document": ".md .pdf .html .htm .doc .docx .rtf .pptx .fts",
    "a script": ".sas .py .ipynb .r .sql .sh .do .sps",
    "a settings file": ".toml .yaml .yml .ini",
    "an image": ".png .jpg .jpeg .gif .svg",
    "an unfinished download or a temporary file": ".part .crdownload .tmp .lock",
    "a log or checksum": ".log .sha256",
}
_NAMES = {
    "hidden": r"^\.|^__MACOSX$|^thumbs\.db$",
    "an office program's lock file": r"^~\$",
    "a document": r"^(readme|licen[cs]e)(\.(txt|rst|xls|odt))?$",
    "a marker that Spark writes": r"^_(SUCCESS$|(committed|started)_)",
    "a side table of NPPES": r"^(othername|pl|endpoint)_pfile|_fileheader\.csv$",
}


def why_passed_over(name: str) -> str | None:
    """Return what kind of file this is, if its name shows that it is not input."""
    suffix = PurePosixPath(name).suffix.lower()
    by_name = (reason for reason, pattern in _NAMES.items() if re.search(pattern, name, re.IGNORECASE))
    by_suffix = (reason for reason, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
    return next(by_name, None) or next(by_suffix, None)


def may_be_document(name: str) -> bool:
    """Whether the name suits a document as well as a table, so that only the content can tell."""
    return bool(re.search(r"(?i)^(readme|licen[cs]e)|\.json$", PurePosixPath(name).name))
