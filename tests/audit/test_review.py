import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import xlsxwriter

from claimsift import InputError
from claimsift.audit import Audit, Review, ReviewError, draw
from claimsift.audit.review.cells import is_same_claim
from tests.audit import sheets


def answers(audit):
    rows = Audit.open(audit.folder).progress().rows.drop_nulls("correct_paid")
    return {item: (amount, reason) for item, amount, reason in rows["item", "correct_paid", "reason"].rows()}


def revision(audit, item):
    return audit.progress().rows.filter(item=item)["revision"].item()


def test_reviews_are_saved_all_or_none(audit):
    audit.save([Review(1, 718, "$1,200.50", " no note "), Review(1, 643, None, "asked again")], "first")
    with pytest.raises(ReviewError) as refused:
        audit.save([Review(1, 247, 0), Review(1, 236, -1), Review(1, 5, 0), Review(1, 821, float("nan"))])
    assert [fault.key for fault in refused.value.faults] == [(1, 236), None, (1, 821)]
    assert answers(audit) == {718: (1200.5, "no note")}
    progress = audit.progress()
    assert (progress.reviewed, progress.size, progress.is_complete) == (1, 10, False)


def test_a_review_is_changed_only_by_someone_who_saw_it(audit):
    audit.save(Review(1, 718, 10), "first")
    with pytest.raises(ReviewError, match=r"B0718 .* has \$10.00, not \$20.00"):
        audit.save(Review(1, 718, 20), "second")
    audit.save(Review(1, 718, 20, revision=revision(audit, 718)), "second")
    audit.save(Review(1, 718, "", revision=revision(audit, 718)), "third")
    assert answers(audit) == {}
    assert audit.history()["correct_paid", "reviewer"].rows() == [
        (10, "first"),
        (20, "second"),
        (None, "third"),
    ]


def test_writers_at_once_lose_nothing_and_one_wins_a_row(audit):
    def save(item, amount):
        try:
            Audit.open(audit.folder).save(Review(1, item, amount))
        except ReviewError:
            return None
        return item, (amount, "")

    items = [item for item in audit.drawn["item"] for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        saved = list(filter(None, pool.map(save, items, range(len(items)))))
    assert len(saved) == 14
    assert answers(audit) == dict(saved)


def test_a_sheet_that_was_open_in_excel_does_not_undo_a_saved_review(audit):
    rows = sheets.filled(audit, lambda row: "5" if row["item"] == "643" else "")
    audit.save(Review(1, 718, 10))
    sheets.write(audit.folder / "sample.csv", rows)
    assert answers(audit) == {718: (10, ""), 643: (5, "")}
    audit.save(Review(1, 643, 6, revision=revision(audit, 643)))
    assert answers(audit)[643] == (6, "")
    assert not audit.progress().problems


def test_a_sheet_and_a_saved_review_that_disagree_stop_the_appraisal_until_settled(audit):
    audit.save(Review(1, 718, 10))
    sheets.write(audit.folder / "sample.csv", sheets.filled(audit))
    with pytest.raises(ReviewError, match=r"B0718 .* \$10.00 in the saved review but \$0.00 in sample.csv"):
        audit.appraise()
    audit.save(Review(1, 718, 10, revision=revision(audit, 718)))
    assert audit.appraise().claims[0].correct_paid == 10


def test_a_damaged_sheet_stops_no_saving(audit):
    (audit.folder / "sample.csv").write_text("something else\n")
    audit.save(Review(1, 718, 10))
    assert answers(audit) == {718: (10, "")}
    assert "no header" in str(audit.progress().problems[0])


def test_a_returned_sheet_erases_nothing_and_replaces_only_when_told(audit, tmp_path):
    audit.save([Review(1, 718, 10, "kept"), Review(1, 643, 1, "old"), Review(1, 22, 3, "same")])
    rows = sheets.filled(audit, lambda row: {"643": "2", "247": "0", "22": "3"}.get(row["item"], ""))
    back = sheets.write(tmp_path / "back.csv", rows)
    with pytest.raises(ReviewError, match="B0643"):
        audit.take_in(back)
    assert 247 not in answers(audit)
    assert audit.take_in(back, replace=True) == 2
    assert answers(audit) == {718: (10, "kept"), 643: (2, ""), 247: (0, ""), 22: (3, "same")}


def test_text_stays_text_on_the_way_out_and_back(odd, tmp_path):
    reason = '=HYPERLINK("x"), señor\nsecond line'
    odd.save(Review(1, 1, 0, reason))
    odd.write_sheet(out := tmp_path / "out.csv")
    cells = {cell for row in sheets.read(out) for cell in row.values()}
    assert {"'=1+1", f"'{reason}"} <= cells
    assert odd.take_in(out) == 0


def changed(place, **cells):
    return lambda rows: [row | cells if at == place else row for at, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows[1:], r"claim B0718 \(stratum 1, item 718\) is missing"),
        (lambda rows: [*rows, rows[0]], "line 16: claim B0718 .* is also on line 2"),
        (
            lambda rows: [*rows, rows[0] | {"item": "5", "claim_id": "B0005"}],
            "B0005 .* is not in this sample",
        ),
        (lambda rows: [*rows, rows[0] | {"item": "", "stratum": ""}], "line 16: .* is not in this sample"),
        (changed(1, claim_id="B0644"), "line 3: claim B0643 .* now has the claim id 'B0644'"),
        (changed(1, paid="663.26"), "B0643 .* was paid 663.25, and now has '663.26'"),
        *(
            (changed(1, correct_paid=cell), "B0643 .* is not an amount")
            for cell in ("N/A", "-", "(5)", "#REF!")
        ),
        (changed(1, correct_paid=" "), "B0643 .* is not reviewed"),
    ],
)
def test_a_faulty_row_is_refused_by_name(audit, edit, message):
    sheets.write(audit.folder / "sample.csv", edit(sheets.filled(audit)))
    with pytest.raises(ReviewError, match=message):
        audit.appraise()
    assert not audit.report.exists()


def test_a_sheet_that_is_cut_inside_an_amount_is_refused(odd):
    path = sheets.write(odd.folder / "sample.csv", sheets.filled(odd, lambda row: "125"))
    path.write_bytes(path.read_bytes().rstrip().removesuffix(b"5,"))
    with pytest.raises(ReviewError, match="line 8 is cut off"):
        odd.appraise()


def test_reviews_of_another_sample_are_refused(audit, odd):
    odd.save(Review(1, 1, 0))
    shutil.copy(odd.folder / "reviews.sqlite", audit.folder)
    with pytest.raises(InputError, match="another sample"):
        audit.progress()


AS_EXCEL_SHOWS = {
    "000123": "123",
    "123456789012345678": "1.23457E+17",
    "123456789012345679": "1.23457E+17",
    "987654321098": "9.87654E+11",
    "12E3": "1.20E+04",
}


@pytest.mark.parametrize(("separator", "mark", "encoding"), [(",", ".", "utf-8-sig"), (";", ",", "cp1252")])
def test_a_sheet_as_excel_saves_it(odd, separator, mark, encoding):
    rows = [
        row
        | {
            "claim_id": AS_EXCEL_SHOWS.get(row["claim_id"], row["claim_id"]).replace(".", mark),
            "paid": str(float(row["paid"])).replace(".", mark),
            "correct_paid": f"{row['item']}{mark}254",
            "reason": "révisé; no note, none",
            "spare": "FALSE",
        }
        for row in sorted(sheets.filled(odd), key=lambda row: row["paid"])
    ]
    total = dict.fromkeys(rows[0], "") | {"item": "Total", "paid": "8424"}
    sheets.write(odd.folder / "sample.csv", [*rows, total], encoding, delimiter=separator)
    assert answers(odd) == {item: (item + 0.25, "révisé; no note, none") for item in range(1, 8)}


def test_a_workbook_in_the_folder_is_read(odd):
    rows = sheets.filled(odd, lambda row: row["item"])
    with xlsxwriter.Workbook(odd.folder / "sample.xlsx", {"strings_to_numbers": True}) as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Records came on Monday")
        sheet = workbook.add_worksheet()
        for at, cells in enumerate([["Review"], list(rows[0]), *(row.values() for row in rows)]):
            sheet.write_row(at, 0, cells)
    assert answers(odd) == {item: (item, "") for item in range(1, 8)}


def test_an_amount_that_could_be_read_two_ways_is_refused(results, tmp_path):
    audit = draw(results, "SMALL", tmp_path)
    rows = [row | {"paid": row["paid"][:-3]} for row in sheets.filled(audit, lambda row: "1.200")]
    with pytest.raises(ReviewError, match="decimals or thousands"):
        audit.take_in(sheets.write(tmp_path / "back.csv", rows))


@pytest.mark.parametrize(
    ("claim_id", "cell", "is_same"),
    [
        ("000123", '="000123"', True),
        ("2400104201", "2,400,104,201", True),
        ("2400104201", "2400104201.00", True),
        ("2400104201", "2.40E+09", True),
        ("123456789012345678", "123456789012345000", True),
        ("123456789012345678", "123457000000000000", True),
        ("123456789012345999", "123456789012344992", True),
        ("100000000123", "1E+11", True),
        ("130000000123", "1E+11", False),
        ("123456789012345678", "1.23458E+17", False),
        ("123456789012345678", "123456789012345679", False),
        ("100000000123", "100000000120", False),
        ("2400104201", "2400100000", False),
        ("000123", "124", False),
        ("A123", "123", False),
        ("123", "", False),
    ],
)
def test_only_a_spreadsheets_own_damage_to_an_id_is_forgiven(claim_id, cell, is_same):
    assert is_same_claim(claim_id, cell) == is_same
