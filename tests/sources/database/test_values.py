"""Typed columns give the values that their export does."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from claimsift import InputError
from claimsift.sources.database import cells, connections
from tests.sources.database.conftest import COLUMNS


def claims(dataset, *columns):
    return dataset.scan("claims").sort("claim_id").select(columns).collect().rows()


def one_claim(**changes):
    row = {"claim": "1", "npi": "9000000002", "member": "'M1'", "day": "'2024-01-02'", "paid": "5"} | changes
    return "SELECT " + ", ".join(f'{value} AS "{name}"' for name, value in row.items())


def test_numbers_dates_and_ids_keep_their_values(database):
    assert claims(database.with_claims().load(), "claim_id", "provider_id", "start_date", "paid") == [
        ("1", "9000000002", date(2024, 1, 2), 10.25),
        ("2", "9000000010", date(2024, 3, 4), 1234.5),
    ]


@pytest.mark.parametrize(
    ("column", "value", "read_as", "expected"),
    [
        ("paid", "30.000::numeric(10, 3)", "paid", 30),
        ("paid", "1234.56::money", "paid", 1234.56),
        ("paid", "12.3::real", "paid", 12.3),
        ("claim", "123456789012345678901234::numeric", "claim_id", "123456789012345678901234"),
        ("claim", "9007199254740993", "claim_id", "9007199254740993"),
        ("npi", "9000000002::numeric(12, 2)", "provider_id", "9000000002"),
        ("npi", "9000000000::float8 + 10", "provider_id", "9000000010"),
        ("member", "'M1'::char(9)", "patient_id", "M1"),
        ("member", "'\\x00ff'::bytea", "patient_id", "00ff"),
        ("member", f"'{'ab' * 16}'::uuid", "patient_id", "abababab-abab-abab-abab-abababababab"),
        ("day", "20240131", "start_date", date(2024, 1, 31)),
        ("day", "'2024-01-31 23:59:59.5'::timestamp", "start_date", date(2024, 1, 31)),
        ("day", "'2024-02-01 03:00+00'::timestamptz", "start_date", date(2024, 1, 31)),
    ],
)
def test_postgresqls_types(postgresql, column, value, read_as, expected):
    postgresql.execute(f"ALTER USER {postgresql.user} SET timezone = 'America/Chicago'")
    assert claims(postgresql.load(one_claim(**{column: value})), read_as) == [(expected,)]


def test_types_of_the_users_own_arrays_and_unused_columns_of_any_type(postgresql):
    postgresql.execute("CREATE DOMAIN dollars AS money; CREATE TYPE kind AS ENUM ('inpatient')")
    postgresql.execute("CREATE TABLE own AS SELECT 12.5::money::dollars AS amount")
    odd = {"a": "interval '1 day'", "b": "'{}'::jsonb", "c": "'::1'::inet", "d": "NULL", "e": "ARRAY[1.5]"}
    query = one_claim(paid="amount", dx="ARRAY['E11.9', NULL, 'I10']", kind="'inpatient'::kind", **odd)
    dataset = postgresql.load(f"{query}, true AS a FROM own", f'{COLUMNS}diagnoses = "dx"\nsetting = "kind"')
    assert claims(dataset, "paid", "diagnoses", "setting") == [(12.5, ["E119", "I10"], "inpatient")]


@pytest.mark.parametrize("never", ["'infinity'::date", "'-infinity'::timestamp", "'infinity'::timestamptz"])
def test_an_infinite_date_is_no_date(postgresql, never):
    dataset = postgresql.load(
        one_claim(died=never), f'{COLUMNS}[patients]\npatient_id = "member"\ndeath_date = "died"'
    )
    assert dataset.scan("patients").select("patient_id", "death_date").collect().rows() == [("M1", None)]


def test_sqlite_may_mix_types_in_a_column_and_change_them_between_batches(sqlite, monkeypatch):
    monkeypatch.setattr(connections, "_SQLITE_BATCH_ROWS", 2)
    sqlite.execute("""
        CREATE TABLE claims (claim, npi, member, day, paid);
        INSERT INTO claims VALUES
            (1, 9000000002, 7, 20240131, NULL),
            (2, 9000000002.0, 7.0, '2024-01-31 08:00:00', 5),
            (9007199254740993, '9000000002', 'M1', '2024-01-31', 1234567.89),
            ('A4', 9000000002, CAST('M1' AS BLOB), '01/31/2024', '$1,200.50');
    """)
    dataset = sqlite.load()
    assert set(claims(dataset, "provider_id", "start_date")) == {("9000000002", date(2024, 1, 31))}
    assert claims(dataset, "claim_id", "patient_id", "paid") == [
        ("1", "7", 0),
        ("2", "7", 5),
        ("9007199254740993", "M1", 1234567.89),
        ("A4", "M1", 1200.5),
    ]


def test_a_decimal_of_another_driver_keeps_its_digits():
    column = pa.array([Decimal("12345678901234567890.10"), None], pa.decimal128(38, 2))
    assert cells.from_arrow(pa.field("a", column.type), column, None).to_list() == [
        "12345678901234567890.10",
        None,
    ]


def test_a_bad_row_is_named_or_skipped_and_counted(database):
    database.with_claims().execute("INSERT INTO claims VALUES (3, 9000000002, 'M3', '1924-01-01', 7)")
    with pytest.raises(InputError, match=r"plan.toml \(claims query\), line 3, column day: 1924"):
        database.load()
    dataset = database.load(skip_bad_rows=True)
    assert dataset.rejected["text"].to_list()[0].startswith("3,9000000002,M3,1924-01-01")
    assert [(each.reason, each.paid) for each in dataset.files[0].left_out] == [("unreadable", 7)]


def test_text_with_a_decimal_comma_cannot_change_how_numbers_are_read(sqlite):
    with pytest.raises(InputError, match="'12,50' is not a number"):
        sqlite.with_claims().load(one_claim(paid="'12,50'"))
