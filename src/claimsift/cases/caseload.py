"""Add up the cases for a manager: how many, how old, for how many dollars, and on which kinds of finding."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl

from claimsift.cases.snapshot import Summary
from claimsift.cases.store import Case, Event, Store

#: A referred case is still open, since nobody has decided it.
CLOSED = ("confirmed", "cleared")
NO_FINDING = "none"

_MONEY = pl.Decimal(38, 2)
_DOLLARS = ("identified", "recovered")
_CASES = pl.Schema(
    dict.fromkeys(("provider_id", "name", "status", "owner"), pl.String())
    | dict.fromkeys(("opened", "closed"), pl.Date())
    | {"days": pl.Int64()}
    | dict.fromkeys(_DOLLARS, _MONEY)
    | {"referred_to": pl.String(), "findings": pl.List(pl.String)}
)
_MONTHS = pl.Schema(
    {"month": pl.String()}
    | dict.fromkeys(("opened", "reopened", *CLOSED), pl.Int64())
    | dict.fromkeys(_DOLLARS, _MONEY)
)


@dataclass(frozen=True)
class Caseload:
    """A folder's cases on one day. Days and months are those of this computer's time zone."""

    day: date
    #: Whether the evidence of any case is simulated.
    simulated: bool
    #: One row a case, oldest first. `days` runs from its opening to its closing, or to `day`.
    cases: pl.DataFrame
    #: One row a month. Dollars are the changes that were recorded in it, so they add up to the cases'.
    months: pl.DataFrame
    #: One row a kind of finding. A case with several kinds counts under each.
    findings: pl.DataFrame

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The three tables by name, as a CSV file can hold them."""
        cases = self.cases.with_columns(pl.col("findings").list.join(" | "))
        return {"cases": cases, "months": self.months, "findings": self.findings}


def caseload_of(store: Store, day: date) -> Caseload:
    """The figures of every case that anyone has touched."""
    histories = store.histories()
    held = {event.snapshot for _, events in histories.values() for event in events if event.snapshot}
    titles: dict[str, dict[str, str]] = {}
    simulated = False
    for name, summary in store.summaries(held):
        titles[name], simulated = _titles(summary), simulated or summary.simulated
    rows, changes = [], defaultdict[str, Counter[str]](Counter)
    for provider, (case, events) in histories.items():
        closed = None
        for at, column, change in _changes(events):
            changes[f"{at:%Y-%m}"][column] += change
            closed = at if column in CLOSED and change > 0 else None if column == "reopened" else closed
        opened = _day(events[0])
        rows.append(
            vars(case)
            | {"provider_id": provider, "opened": opened, "closed": closed}
            | {"days": ((closed or day) - opened).days, "findings": _kinds(case, events, titles)}
        )
    cases = pl.DataFrame([{name: row[name] for name in _CASES} for row in rows], _CASES)
    cases = cases.with_columns(pl.col("owner", "referred_to").replace("", None))
    names = {kind: title for each in titles.values() for kind, title in each.items() if title}
    return Caseload(
        day, simulated, cases.sort("opened", "provider_id"), _months(changes, day), _findings(cases, names)
    )


def _day(event: Event) -> date:
    return event.at.astimezone().date()


def _titles(summary: Summary) -> dict[str, str]:
    """The findings that stand out. Those of format 1 have no strength and no title, and all count."""
    return {each.kind: each.title for each in summary.findings if each.strength > 0 or not each.title}


def _changes(events: list[Event]) -> Iterator[tuple[date, str, Any]]:
    """What a case adds to a column of the months, and on which day."""
    yield _day(events[0]), "opened", 1
    status, dollars = "new", dict.fromkeys(_DOLLARS, Decimal(0))
    for event in events:
        if event.field == "status" and event.value != status:
            # A change of verdict counts as a reopening and a closing, so that the open cases add up.
            if status in CLOSED:
                yield _day(event), "reopened", 1
            if (status := event.value) in CLOSED:
                yield _day(event), status, 1
        elif event.field in _DOLLARS:
            amount = Decimal(event.value or 0)
            yield _day(event), event.field, amount - dollars[event.field]
            dollars[event.field] = amount


def _kinds(case: Case, events: list[Event], titles: dict[str, dict[str, str]]) -> list[str]:
    """The kinds in the last evidence that had any. A closed case's stop at its verdict."""
    if case.status in CLOSED:
        verdict = max(place for place, event in enumerate(events) if event.field == "status")
        held = [*(event.snapshot for event in events[:verdict]), case.decided_on]
    else:
        held = [event.snapshot for event in events]
    return next((sorted(titles[name]) for name in reversed(held) if name and titles[name]), [])


def _months(changes: dict[str, Counter[str]], day: date) -> pl.DataFrame:
    months = []
    if changes:
        first, last = (date.fromisoformat(f"{each}-01") for each in (min(changes), max(changes)))
        months = pl.date_range(first, max(last, day), "1mo", eager=True).dt.strftime("%Y-%m").to_list()
    rows = [(month, *(changes[month][name] for name in _MONTHS.names()[1:])) for month in months]
    still_open = pl.sum_horizontal("opened", "reopened") - pl.sum_horizontal(CLOSED)
    return pl.DataFrame(rows, _MONTHS, orient="row").with_columns(open_at_end=still_open.cum_sum())


def _findings(cases: pl.DataFrame, titles: dict[str, str]) -> pl.DataFrame:
    status, kinds, closed = pl.col("status"), pl.col("findings"), pl.sum_horizontal(CLOSED)
    kinds = pl.when(kinds.list.len() > 0).then(kinds).otherwise(pl.lit([NO_FINDING]))
    return (
        cases.with_columns(kind=kinds)
        .explode("kind")
        .group_by("kind")
        .agg(
            pl.len().alias("cases"),
            (~status.is_in(CLOSED)).sum().alias("open"),
            *((status == verdict).sum().alias(verdict) for verdict in CLOSED),
            pl.sum(*_DOLLARS),
        )
        .select(
            "kind",
            pl.col("kind").replace(titles | {NO_FINDING: "No finding"}).alias("title"),
            pl.exclude("kind"),
            confirmed_share=pl.when(closed > 0).then(pl.col("confirmed") / closed),
        )
        .sort("cases", "kind", descending=[True, False])
    )
