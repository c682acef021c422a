"""Check a database's URL and the queries for it, without connecting."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from claimsift.core.addresses import is_in_s3

PASSWORD_VARIABLE = "CLAIMSIFT_DATABASE_PASSWORD"
PASSWORD_ADVICE = f"Put it in the environment variable {PASSWORD_VARIABLE}, or in the driver's own file."
SQLITE = "sqlite:///"

_HOLDS_SECRET = f"holds a password, and a mapping is copied into the results. {PASSWORD_ADVICE}"
_SCHEMES = ("sqlite", "postgresql", "mssql", "snowflake", "profile")
_OTHER_NAMES = {"postgres": "postgresql", "sqlserver": "mssql", "sqlite3": "sqlite"}
#: SQLAlchemy adds its own driver's name after a plus sign.
_URL = re.compile(r"\s*(\w+)(?:\+\w+)?://(.*?)\s*", re.DOTALL)
#: A password may hold any character, so all that lies between a colon and an @ is taken for one.
_SECRET_IN_URL = re.compile(r"(?is):.*@|(password|pwd|passcode|secret|token|private_?key)\w*\s*=")
_URL_WITH_SECRET = re.compile(r"://[^\s/:]*:\S+@")
_SECRET_SETTING = re.compile(r"(?i)(?:password|pwd|secret_access_key)(?=\s*=)")
#: SQL's comments and quoted text, where a connection string would stand.
_NOT_CODE = r"""(?s)--[^\n]*|/\*.*?\*/|(\$\w*\$).*?\1|(['"])(?:{escape}.)*?(?:\2|\Z)"""
#: Databases differ on whether a backslash escapes a quote.
_DIALECTS = [re.compile(_NOT_CODE.format(escape=escape)) for escape in ("", r"(?>\\?)")]
_SELECT = re.compile(r"(?is)(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+(select|with|values|table)\b")
_LAST_SEMICOLON = re.compile(r";(?:[\s;]|--[^\n']*+)*+\Z")


def url_faults(url: object, folder: Path) -> Iterator[str]:
    """Say what is wrong with a mapping's `database`. It may hold a password, so it is never quoted."""
    parts = _URL.fullmatch(url) if isinstance(url, str) else None
    if not parts:
        yield 'database must be a URL in quotes, such as "postgresql://user@host/name".'
    elif (scheme := _scheme(parts[1])) not in _SCHEMES:
        yield f"database starts with {scheme}://, and claimsift knows only {', '.join(_SCHEMES)}."
    elif scheme == "sqlite" and not re.match("/.", parts[2]):
        yield f'database must name a file, as "{SQLITE}claims.db" or "{SQLITE}/data/claims.db" do.'
    elif scheme == "sqlite" and is_in_s3(_sqlite_file(parts[2], folder)):
        yield f'A SQLite file cannot be read in S3. Give a whole local path: "{SQLITE}/data/claims.db".'
    elif scheme != "sqlite" and _SECRET_IN_URL.search(unquote(parts[2].replace("%40", ""))):
        yield f"database {_HOLDS_SECRET}"


def secret_faults(mapping_text: str, queries_in: Callable[[str], list[str]]) -> Iterator[str]:
    """Name each line of a mapping that holds a password, even in a comment.

    In a query, `pwd =` compares a column unless it is in quotes or a comment. `queries_in` parses a mapping.
    """
    # TOML's parser keeps no places, so each suspect word carries its own through it.
    marked = _SECRET_SETTING.sub(lambda word: f"{word[0]}_{word.start()}_", mapping_text)
    queries = queries_in(marked)
    readings = [" ".join(dialect.sub(" ", query) for query in queries) for dialect in _DIALECTS]
    secrets = [*_URL_WITH_SECRET.finditer(mapping_text)] + [
        word
        for word in _SECRET_SETTING.finditer(mapping_text)
        if not all(f"{word[0]}_{word.start()}_" in code for code in readings)
    ]
    for number in sorted({mapping_text.count("\n", 0, each.start()) + 1 for each in secrets}):
        yield f"Line {number} {_HOLDS_SECRET}"


def query_faults(table: str, query: object) -> Iterator[str]:
    """Say what is wrong with a section's `query`. The database itself refuses a SELECT that writes."""
    if not (isinstance(query, str) and _SELECT.match(query)):
        yield f"[{table}] query must be one SELECT statement in quotes, since claimsift only reads."


def normal_url(url: str, folder: Path) -> str:
    """Return a checked URL under its scheme's usual name. A SQLite file is looked for from `folder`."""
    parts = _URL.fullmatch(url)
    assert parts
    if (scheme := _scheme(parts[1])) == "sqlite":
        return f"{SQLITE}{_sqlite_file(parts[2], folder).resolve().as_posix()}"
    return f"{scheme}://{parts[2]}"


def normal_query(query: str) -> str:
    """Return the query without its last semicolon, since a driver may put it inside another statement."""
    return _LAST_SEMICOLON.sub("", query).strip()


def with_password(url: str) -> str:
    """Add the environment's password to a URL, for the driver's eyes only."""
    if not (password := os.environ.get(PASSWORD_VARIABLE)) or url.startswith("profile:"):
        return url
    scheme, user, place = re.split(r"://(?:([^/?]*)@)?", url, maxsplit=1)
    return f"{scheme}://{user or ''}:{quote(password, safe='')}@{place}"


def without_password(message: str) -> str:
    """Hide the environment's password in a driver's message."""
    if password := os.environ.get(PASSWORD_VARIABLE):
        return message.replace(quote(password, safe=""), "***").replace(password, "***")
    return message


def _sqlite_file(after_scheme: str, folder: Path) -> Path:
    path = Path(after_scheme[1:]).expanduser()
    return path if is_in_s3(path) else folder / path


def _scheme(name: str) -> str:
    return _OTHER_NAMES.get(name.lower(), name.lower())
