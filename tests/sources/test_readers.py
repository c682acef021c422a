import gzip
import io
import unicodedata
import zipfile

import polars as pl
import pytest

from claimsift.core.errors import InputError
from claimsift.sources import inspect
from claimsift.sources.readers import delimited, files
from tests.sources.samples import PART_B, PART_B_HEADER, PART_B_PAID, PART_B_ROWS, separated


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def saved_by(method, text=PART_B):
    out = io.BytesIO()
    getattr(pl.read_csv(text.encode()), method)(out)
    return out.getvalue()


SAVED = {
    "tabs.txt": separated(PART_B, "\t"),
    "pipes.txt": separated(PART_B, "|"),
    "european.csv": separated(PART_B, ";").replace("50.25", "50,25").replace("1234.5", "1.234,50"),
    "upper.csv": PART_B_HEADER.upper() + "".join(PART_B_ROWS).replace("Cardiology", "CARDIOLOGY"),
    "bom.csv": PART_B.encode("utf-8-sig"),
    "utf16.csv": PART_B.encode("utf-16"),
    "windows.csv": PART_B.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": PART_B.replace("\n", "\r"),
    "unended.csv": PART_B.rstrip(),
    "dollars.csv": PART_B.replace("1234.5", '"$1,234.50"'),
    "floats.csv": PART_B.replace("9000000001", "9000000001.0")
    .replace("02115", "2115.0")
    .replace("00100", "100"),
    "grouped.csv": PART_B.replace("9000000001", '"9,000,000,001"').replace("99213", "9.9213E+04"),
    "decomposed.csv": unicodedata.normalize("NFD", PART_B),
    "pasted.csv": f"```csv\n{PART_B}```\n",
    "titled.csv": f"Part B extract\n\nMade on Monday,by us\n{PART_B}\n,,,\nTotal,,,,,,,,53,,\n",
    "indexed.csv": "," + PART_B_HEADER + "".join(f"{n},{row}" for n, row in enumerate(PART_B_ROWS)),
    "joined.csv": PART_B + PART_B,
    "trailing.csv": PART_B_HEADER + "".join(row.replace("\n", ",\n") for row in PART_B_ROWS),
    "suppressed.csv": PART_B.replace("F,,2", "F,*,2"),
    "multiline.csv": PART_B.replace("Anesthesia", '"Anes\nthesia"').replace(",Visit,", ',5" gauze,'),
    "tildes.txt": separated(PART_B, "~"),
    "spaced.csv": PART_B.replace(',"Visit', ', "Visit'),
    "widely_spaced.csv": PART_B.replace(',"Visit', ',  "Visit'),
    "inner_quotes.csv": PART_B.replace("Visit, 15", 'The "usual" visit, 15'),
    "backslashes.csv": PART_B.replace("Visit, 15", r"The \"usual\", 15"),
    "full_total.csv": f"{PART_B}Total,3,3,3,3,3,O,31,53,86.58,1\n",
    "double_spaced.csv": PART_B.replace("\n", "\r\r\n"),
    "comma_in_header.csv": separated(PART_B.replace("Avg_Mdcr_Stdzd_Amt", '"Average, standard"'), ";"),
    "wrapped_header.csv": separated(PART_B.replace("Rndrng_NPI", '"Rndrng\nNPI"'), "\t"),
    "sql_server.csv": PART_B.replace("\n", "\n---,---\n", 1)
    + "\n(3 rows affected)\n\nCompletion time: 10:00\n",
    "postgres.txt": separated(PART_B, "|") + "(3 rows)\n",
    "oracle.csv": f"SQL> select * from b;\n{PART_B}\n3 rows selected.\n\nElapsed: 00:00:00.01\n",
    "db2.csv": f"{PART_B}\n  3 record(s) selected.\n",
    "mysql.txt": "+---+\n"
    + "".join(f"|{row}|\n" for row in separated(PART_B, "|").splitlines())
    + "+---+\n3 rows in set (0.00 sec)\n",
    "packed.csv.gz": gzip.compress(PART_B.encode()),
    "packed.zip": zipped({"data.csv": PART_B, "licence.pdf": "%PDF", "pl_pfile_1.csv": "a,b\n"}),
    "table.parquet": saved_by("write_parquet"),
    "sheet.xlsx": saved_by("write_excel"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, name):
    rows = read({name: SAVED[name]}, year=2019).scan("part_b_lines").collect().sort("paid")
    assert rows.select(
        "provider_id", "last_name", "zip_code", "specialty", "code", "patients", "paid"
    ).rows() == [
        ("9000000002", "NA", "90210", "Dermatology", "99213", 11, 110),
        ("9000000001", "Müller", "02115", "Cardiology", "99213", 20, 2010),
        ("9000000001", "Müller", "02115", "Cardiology", "00100", None, 2469),
    ]


def many_rows(count):
    return [f"{9000000100 + n},A,02115,Cardiology,99213,Visit,O,11,1,1.50,2.50\n" for n in range(count)]


BAD = {
    "number": (PART_B.replace("50.25", "5O.25"), "line 2, column Avg_Mdcr_Pymt_Amt: '5O.25' is not a number"),
    "infinite": (PART_B.replace("50.25", "inf"), "line 2, column Avg_Mdcr_Pymt_Amt"),
    "negative": (PART_B.replace(",40,", ",-40,"), "line 2, column Tot_Srvcs"),
    "blank": (PART_B.replace("1234.5", ""), "line 3, column Avg_Mdcr_Pymt_Amt: a value is needed"),
    "rounded": (PART_B.replace("9000000002", "9.00E+09"), "line 4, column Rndrng_NPI"),
    "long": (PART_B.replace("10,\n", "10,,\n"), "line 4 has 12 fields"),
    "short": (PART_B.replace("1234.5,1", "1234.5"), "line 3 has 10 fields"),
    "quote": (PART_B.replace("Anesthesia", '"Anesthesia'), "line 3 has a quote that is never closed"),
    "cut": (PART_B[:-8], "line 4 is cut off"),
    "cut_amount": (PART_B[:-4], "line 4 is cut off"),
    "cut_field": (PART_B_HEADER + "".join(many_rows(30))[:-2], "line 31 is cut off"),
    "field": (PART_B.replace("Anesthesia", "a" * 100_001), "line 3 has a field of over"),
    "cell": (saved_by("write_parquet", PART_B.replace("Anesthesia", "a" * 100_001)), "line 2 has a field of"),
    "column": (PART_B.replace("Tot_Srvcs", "Tot_Srvc"), r"no column Tot_Srvcs \(is it Tot_Srvc\?\)"),
    "twice": (PART_B.replace("Avg_Mdcr_Stdzd_Amt", "Tot_Srvcs"), "two columns called Tot_Srvcs"),
    "wide": (",".join(["a"] * 2001) + "\n", "over 2,000 columns"),
    "endless": (PART_B + "a" * 2**24 + "\n", "a line of over"),
    "unknown": ("colour,size\nred,1\n", "not a file that claimsift knows"),
    "binary": (bytes(range(256)) * 9, "not a file that claimsift knows"),
    "empty": ("", "is empty"),
    "gzip": (gzip.compress(PART_B.encode())[:-30], "cut off or damaged"),
    "zip": (zipped({"a.csv": PART_B})[:-30], "cut off or damaged"),
    "parquet": (saved_by("write_parquet")[:-30], "cut off or damaged"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_stops_load_and_is_described_by_inspect(read, write, fault):
    content, message = BAD[fault]
    with pytest.raises(InputError, match=rf"b_2019\.csv.*{message}") as error:
        read({"b_2019.csv": content})
    (file,) = inspect([write({})])
    assert str(error.value).startswith(file.problems[0][:-1])


@pytest.mark.parametrize("size", [300, 2**20])
def test_bad_rows_keep_their_lines_across_blocks(read, monkeypatch, size):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
    rows = many_rows(40)
    rows[3] = rows[3].replace("Visit", '"one\n' + "more\n" * 80 + '"')
    rows[20] = rows[20].replace("1.50", "oops")
    rows[30] = rows[30].replace("Visit", '"stray')
    dataset = read({"b_2019.csv": PART_B_HEADER + "".join(rows)}, skip_bad_rows=True)
    assert dataset.rejected.select("line", "column", "text").rows() == [
        (22 + 81, "Avg_Mdcr_Pymt_Amt", rows[20].strip()),
        (32 + 81, None, rows[30].strip()),
    ]
    assert (dataset.files[0].rows, dataset.files[0].paid) == (38, 38 * 1.5)
    with pytest.raises(InputError, match="line 103"):
        read({})


@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "Müller"), ("cp1252", "M\ufffdller")])
def test_a_file_that_starts_in_ascii_is_utf_8(read, encoding, name):
    rows = [row.replace("Visit", "The office visit of an established patient") for row in many_rows(3000)]
    text = (PART_B_HEADER + "".join(rows) + PART_B_ROWS[0]).encode(encoding)
    assert read({"b_2019.csv": text}).rows_of("part_b_lines", "9000000001")["last_name"].item() == name


@pytest.mark.parametrize("packing", ["zip", "gzip", "parquet"])
def test_a_file_that_unpacks_too_far_is_refused(read, monkeypatch, packing):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 10**5)
    text, repeated = PART_B + "\n" * 10**6, io.BytesIO()
    pl.read_csv(PART_B.encode())[[0] * 10**5].write_parquet(repeated)
    packed = {
        "zip": zipped({"a.csv": text}),
        "gzip": gzip.compress(text.encode()),
        "parquet": repeated.getvalue(),
    }
    with pytest.raises(InputError, match="unpacks to over 100 times"):
        read({f"b_2019.{packing}": packed[packing]})


def test_each_member_of_an_archive_has_its_own_year(read):
    dataset = read({"all.zip": zipped({"2018/b.csv": PART_B, "b_2019.csv": PART_B})})
    assert [(file.year, file.paid) for file in dataset.files] == [(2018, PART_B_PAID), (2019, PART_B_PAID)]
    assert dataset.periods == [2018, 2019]


def test_a_file_without_a_last_newline_is_named_even_if_its_row_looks_whole(read):
    (file,) = read({"b_2019.csv": PART_B + PART_B_ROWS[1].replace("00100", "00200")[:-1]}).files
    assert file.notes == ("ends without a newline. Check that its last row, line 5, is whole.",)


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read):
    rows = many_rows(6)
    rows[1], rows[4] = rows[1].replace("Visit", '"Visit'), rows[4].replace("Visit", 'Visit"')
    dataset = read({"b_2019.csv": PART_B_HEADER + "".join(rows)}, skip_bad_rows=True)
    assert (dataset.rejected["line"].to_list(), dataset.files[0].rows) == ([3], 5)
