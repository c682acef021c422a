"""Edit a sheet as a reviewer would."""

import csv

from claimsift.audit import Review


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def filled(audit, correct=lambda row: "0", *, spares=False):
    """The rows of the folder's sheet, each with the amount that `correct` gives it."""
    rows = read(audit.folder / "sample.csv")
    return [row | {"correct_paid": correct(row) if spares or row["spare"] == "false" else ""} for row in rows]


def review_all(audit, correct="0", reason=""):
    """Save the same answer for every drawn claim."""
    rows = audit.progress().rows.to_dicts()
    audit.save([Review(row["stratum"], row["item"], correct, reason, row["revision"]) for row in rows])
    return audit
