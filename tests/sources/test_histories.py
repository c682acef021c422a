"""True claim histories, written in each style of feed and cut up at random, against what was finally paid."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

import pytest

from claimsift.sources import reconcile

CODES = ["99213", "99214", "80053", "85025", "97110", "71046"]
#: Few amounts, so that versions and lines often pay the same.
CENTS = [0, 2500, 2500, 5000, 7525, 10000]
COLUMNS = ["claim_id", "provider_id", "patient_id", "start_date", "code", "units"]


@dataclass(frozen=True)
class Style:
    """How a payer's system writes a change."""

    ids: str = "same"  # or "new", which name the "first" claim, the "previous" version, or nothing
    links: str | None = None
    void: int = -1  # the sign of a void's amounts
    void_rows: str = "each line"  # or "one"
    reverses_first: bool = True  # whether a replacement comes with a reversal
    words: tuple | None = ("1", "7", "8")
    is_dated: bool = True
    has_totals: bool = False
    has_line_numbers: bool = True


WORDS = ("Paid", "corrected", "REVERSED")
STYLES = {
    "signed ledger": Style(words=None),
    "signed ledger without dates": Style(words=None, is_dated=False, has_line_numbers=False),
    "frequency codes": Style(),
    "positive reversals": Style(void=1, words=WORDS),
    "zero voids": Style(void=0),
    "one row voids a claim": Style(void=0, void_rows="one"),
    "one row carries the total": Style(ids="new", links="first", void_rows="one"),
    "bare replacements": Style(reverses_first=False),
    "linked to the first": Style(ids="new", links="first"),
    "linked to the first, bare": Style(ids="new", links="first", reverses_first=False, void=1),
    "chained": Style(ids="new", links="previous", has_line_numbers=False),
    "chained without dates": Style(ids="new", links="previous", is_dated=False),
    "chained, bare, zero voids": Style(
        ids="new", links="previous", is_dated=False, reverses_first=False, void=0
    ),
    "chained without statuses": Style(ids="new", links="previous", words=None),
    "unlinked": Style(ids="new"),
    "unlinked without statuses": Style(ids="new", words=None, has_line_numbers=False),
    "totals on each line": Style(has_totals=True),
    "totals, linked, one void row": Style(ids="new", links="first", has_totals=True, void_rows="one", void=1),
}


def draw_lines(draw):
    codes = draw.sample(CODES, draw.randint(1, 3))
    return [(code, draw.choice(CENTS[1:] if not place else CENTS)) for place, code in enumerate(codes)]


def draw_history(draw):
    """Events, each with its lines, and the lines that stand at the end."""
    events, standing = [], []
    if draw.random() < 0.2:
        events.append(("denied", draw_lines(draw)))
    for _ in range(draw.choice([0, 1, 1, 2, 2, 3, 4]) or not events):
        if not standing:
            events.append(("paid", standing := draw_lines(draw)))
        elif draw.random() < 0.4:
            events.append(("voided", standing))
            standing = []
        else:
            events.append(("replaced", standing := standing if draw.random() < 0.2 else draw_lines(draw)))
    return events, standing


def written(events, style, visit, new_id):
    """The rows of one history."""
    first = previous = None
    before, rows = [], []

    def write(action, lines, day, sign=1, link=None):
        claim = new_id() if style.ids == "new" or not first else first
        total = sum(cents for _, cents in lines)
        if action == "void" and style.void_rows == "one":
            lines = [("", total)]
        for number, (code, cents) in enumerate(lines, 1):
            status = style.words and style.words[{"original": 0, "replacement": 1, "void": 2}.get(action, 0)]
            amount = sign * (total if style.has_totals else cents) / 100
            rows.append(
                visit
                | {"claim_id": claim, "code": code, "units": -1 if sign < 0 else 1, "line_number": number}
                | {"paid": amount, "claim_paid": amount, "status": status, "paid_date": day}
                | {"payment_status": "DENIED" if action == "denied" else ""}
                | {"original_claim_id": link or "0"}
            )
        return claim

    for turn, (event, lines) in enumerate(events):
        day = date(2023, 6, 1) + timedelta(20 * turn)
        link = {"first": first, "previous": previous}.get(style.links)
        if event == "denied":
            write("denied", lines, day)
            continue
        if event == "voided" or (event == "replaced" and style.reverses_first):
            void = write("void", before, day, style.void, link)
        if event == "voided":
            previous, before = void, []
        else:
            previous, before = (
                write("original" if event == "paid" else "replacement", lines, day, 1, link),
                lines,
            )
        first = first or previous
    return rows


def feed(style, draw):
    """The files, and the lines that each patient was finally paid for."""
    ids = draw.sample(range(10**6), 3000)
    rows, truth = [], Counter()
    for number in range(150):
        events, standing = draw_history(draw)
        if not style.is_dated and style.ids == "same":  # a denied copy of a paid line needs a date
            events = [event for event in events if event[0] != "denied"]
        visit = {"provider_id": f"P{number % 7}", "patient_id": f"M{number % 40}"}
        visit["start_date"] = date(2023, 1, 1) + timedelta(number)
        rows += written(events, style, visit, lambda: f"{draw.choice('AZ')}{ids.pop()}")
        truth.update((visit["patient_id"], visit["start_date"], *line) for line in standing)
    optional = {
        "line_number": style.has_line_numbers,
        "claim_paid" if style.has_totals else "paid": True,
        "status": style.words,
        "payment_status": True,
        "paid_date": style.is_dated,
        "original_claim_id": style.links,
    }
    columns = [*COLUMNS, *(name for name, is_given in optional.items() if is_given)]
    lines = [",".join(str(row[name]) for name in columns) + "\n" for row in rows]
    draw.shuffle(lines)
    cuts = sorted(draw.sample(range(len(lines)), draw.randint(0, 3)))
    pieces = [lines[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    if style.is_dated and draw.random() < 0.5:  # a further extract that overlaps the others
        pieces.append(draw.sample(lines, len(lines) // 4))
    draw.shuffle(pieces)
    files = {
        f"{number}.csv": ",".join(columns) + "\n" + "".join(piece) for number, piece in enumerate(pieces)
    }
    mapping = "[claims]\n" + "".join(f'{name} = "{name}"\n' for name in columns)
    is_overlapping = len(pieces) > len(cuts) + 1
    return files | {"mapping.toml": 'feed = "ledger"\n' * is_overlapping + mapping}, truth


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("style", STYLES)
def test_exactly_the_final_lines_and_dollars_come_back(read, style, seed):
    files, truth = feed(STYLES[style], random.Random(f"{style} {seed}"))
    dataset = read(files)

    found = dataset.scan("claim_lines").select("patient_id", "service_date", "code", "paid").collect()
    if STYLES[style].has_totals:
        assert Counter(row[:3] for row in found.rows()) == Counter(line[:3] for line in truth)
    else:
        assert Counter((*row[:3], round(100 * row[3])) for row in found.rows()) == truth
    by_visit = Counter()
    for patient, day, _, cents in truth:
        by_visit[patient, day] += cents
    claims = dataset.scan("claims").select("patient_id", "start_date", "paid").collect()
    assert sorted((patient, day, round(100 * paid)) for patient, day, paid in claims.rows()) == sorted(
        (*visit, cents) for visit, cents in by_visit.items()
    )
    (balance,) = reconcile(dataset.files).balances
    assert round(100 * balance.analysed) == by_visit.total()
