"""Render templates as pages. Everything is escaped unless it is `Markup`."""

from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from claimsift.core.errors import InputError
from claimsift.findings import RULES
from claimsift.report.formats import FILTERS
from claimsift.report.reasons import NO_REASON, sentence
from claimsift.sources import reconcile


def environment(*packages: str) -> Environment:
    """The shared templates and filters, after those in the `templates` folder of each of `packages`."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "claimsift.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(FILTERS, reconcile=reconcile, sentence=sentence)
    templates.globals.update(rules=RULES, no_reason=NO_REASON)
    return templates


def write_page(path: Path, template: str, *packages: str, **context: Any) -> None:
    """Render `template`, then write it, so that a failure to render leaves an earlier page as it was."""
    html = environment(*packages).get_template(template).render(context)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place for it.") from error
