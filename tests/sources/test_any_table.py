"""Tables of any columns, as a study reads them."""

from datetime import date

import pytest

from claimsift.sources.user_table import read_table


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Our table\n\na,y\n1,1\n2,0\n(2 rows affected)\n", [(1, 1), (2, 0)]),
        ("a,y,\n1,1,\n2,0,note\n", [(1, 1), (2, 0)]),
        ("a,y\n--,--\n1,1\n", [(1, 1)]),
        ("a;y\n1,5;1\n2,25;0\n", [(1.5, 1), (2.25, 0)]),
        ('a,y\n"25,59",0.5\n"25,76",1.5\n', [("25,59", 0.5), ("25,76", 1.5)]),
        ("a,y\n2023-01-05-A,1\n", [("2023-01-05-A", 1)]),
        ("a,y\n2023-01-05 10:00:00,TRUE\n", [(date(2023, 1, 5), True)]),
    ],
)
def test_a_table_reads_as_it_was_meant(write, text, rows):
    table = read_table(write({"t.csv": text}) / "t.csv")
    assert (table.columns, table.rows()) == (["a", "y"], rows)
