"""Render the app's templates as replies."""

import math
import shlex
from datetime import datetime
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment

from claimsift.cases import STATUSES
from claimsift.features.group_names import describe_peers
from claimsift.report.blocks import Bar, Tile
from claimsift.report.evidence import ROLE_TITLES
from claimsift.report.formats import decimal, words
from claimsift.report.page import environment

#: Where the files that pages load are served, with their types and the templates that make them up.
ASSETS = {
    "app.css": ("text/css", ("style.css", "app/app.css")),
    "app.js": ("text/javascript", ("app/app.js",)),
    "icon.svg": ("image/svg+xml", ("app/icon.svg",)),
}


def page(template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """One of the templates in templates/app."""
    return HTMLResponse(_templates().get_template(f"app/{template}.html").render(context), status)


@cache
def asset(name: str) -> str:
    """The content of one of `ASSETS`."""
    return "\n".join(_templates().get_template(part).render() for part in ASSETS[name][1])


@cache
def _templates() -> Environment:
    templates = environment("claimsift.web")
    templates.auto_reload = False
    templates.globals.update(statuses=[(each, words(each)) for each in STATUSES], Bar=Bar, Tile=Tile)
    templates.globals.update(role_titles=ROLE_TITLES, describe_peers=describe_peers, partial=partial)
    templates.filters.update(
        moment=_moment,
        day=lambda moment: _moment(moment)[:10],
        odds=_odds,
        quoted=_quoted,
        titled=_titled,
        chain=chain,
        zip=zip,
    )
    return templates


def _moment(moment: datetime | str) -> str:
    """Write a time in this computer's zone, which on a loopback address is the reader's."""
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _odds(effect: float) -> str:
    sign = "\N{MULTIPLICATION SIGN}" if effect > 0 else "\N{DIVISION SIGN}"
    return f"{sign}{decimal(math.exp(abs(effect)), 2 if abs(effect) < 2 else 1)}"


def _quoted(folder: Path) -> str:
    return shlex.quote(folder.as_posix())


def _titled(values: list[str]) -> list[tuple[str, str]]:
    """Options of a menu that are their own titles."""
    return [(each, each) for each in values]
