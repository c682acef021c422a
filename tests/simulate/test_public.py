import polars as pl
import pytest

from claimsift import simulate
from claimsift.simulate.programs import files

PROVIDERS = 4000
B_LINES, B_TOTALS = "*_D{}_Prov_Svc.csv", "*_D{}_Prov.csv"
D_LINES, D_TOTALS = "*_DY{}_NPIBN.csv", "*_DY{}_NPI.csv"
DME_LINES, DME_TOTALS = "*_dy{}_rfrhpr.csv", "*_dy{}_rfrr.csv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("public")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK", PROVIDERS // 2)
        simulate.public(out, providers=PROVIDERS, years=range(2021, 2024))
    return out


def read(folder, pattern, year=23):
    [path] = folder.glob(pattern.format(year))
    table = pl.read_csv(path, infer_schema_length=None)
    return table.rename({table.columns[0]: "npi"})


def planted(folder, scheme):
    truth = pl.read_parquet(folder / ".truth.parquet").filter(pl.col("scheme") == scheme)
    return truth["provider_id"].cast(pl.Int64).to_list()


def test_headers_are_those_of_the_catalog(folder, outside):
    columns = pl.read_csv(outside / "catalog" / "columns.csv")
    published = {tuple(fields) for fields in columns.group_by("title").agg("field")["field"]}
    assert {tuple(pl.read_csv(path, n_rows=0).columns) for path in folder.glob("*_*.csv")} == published
    header = (outside / "leie" / "UPDATED.csv").read_text().partition("\n")[0]
    assert (folder / "UPDATED.csv").read_text().partition("\n")[0] == header


def test_no_real_provider_can_hold_an_npi(folder):
    def passes_luhn(npi):
        digits = [int(digit) for digit in reversed(f"80840{npi}")]
        return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0

    assert passes_luhn(1234567893)  # the example in CMS's description of the check digit
    listed = pl.read_csv(folder / "UPDATED.csv").filter(pl.col("NPI") > 0)["NPI"]
    npis = [*read(folder, B_TOTALS)["npi"], *listed]
    assert {npi // 10**9 for npi in npis} == {9}
    assert not any(map(passes_luhn, npis))


@pytest.mark.parametrize(
    ("lines", "totals", "key", "count", "line_paid", "total_paid", "lines_each"),
    [
        (
            *(B_LINES, B_TOTALS, ["HCPCS_Cd", "Place_Of_Srvc"], "Tot_Benes"),
            *(pl.col("Tot_Srvcs") * pl.col("Avg_Mdcr_Pymt_Amt"), "Tot_Mdcr_Pymt_Amt", 8.5),
        ),
        (
            D_LINES,
            D_TOTALS,
            ["Brnd_Name", "Gnrc_Name"],
            "Tot_Clms",
            pl.col("Tot_Drug_Cst"),
            "Tot_Drug_Cst",
            20,
        ),
        (
            *(DME_LINES, DME_TOTALS, ["HCPCS_CD", "Suplr_Rentl_Ind"], "Tot_Suplr_Clms"),
            *(pl.col("Tot_Suplr_Srvcs") * pl.col("Avg_Suplr_Mdcr_Pymt_Amt"), "Suplr_Mdcr_Pymt_Amt", 4),
        ),
    ],
)
def test_summaries_cover_their_lines(folder, lines, totals, key, count, line_paid, total_paid, lines_each):
    lines, totals = read(folder, lines), read(folder, totals)
    assert not lines.select("npi", *key).is_duplicated().any()
    assert totals["npi"].is_unique().all()
    assert len(lines) / len(totals) == pytest.approx(lines_each, rel=0.15)
    assert lines[count].min() == 11
    shown = lines.group_by("npi").agg(shown=line_paid.sum(), largest=pl.col(count).max())
    both = shown.join(totals, on="npi")
    assert len(both) == len(shown)
    assert (both["shown"] <= both[total_paid] + 0.01).all()
    assert (both["largest"] <= both[count]).all()
    assert 0.7 < both["shown"].sum() / totals[total_paid].sum() < 0.99


@pytest.mark.parametrize("pattern", [B_LINES, B_TOTALS, D_LINES, D_TOTALS, DME_LINES, DME_TOTALS])
def test_no_count_of_patients_or_claims_under_11_is_shown(folder, pattern):
    counts = read(folder, pattern).select(pl.col("^.*(Benes|Clms|Cnt)$").cast(pl.Int64)).unpivot()["value"]
    assert counts.filter(counts > 0).min() == 11


def test_subgroups_add_up_or_are_flagged(folder):
    totals = read(folder, B_TOTALS)
    assert totals["Drug_Sprsn_Ind"].is_not_null().equals(totals["Drug_Tot_Srvcs"].is_null())
    assert set(totals["Med_Sprsn_Ind"]) >= {None, "#"}
    gap = totals["Drug_Mdcr_Pymt_Amt"] + totals["Med_Mdcr_Pymt_Amt"] - totals["Tot_Mdcr_Pymt_Amt"]
    assert gap.abs().max() < 0.005


def test_sizes_are_those_of_real_providers(folder, outside):
    real = read(outside / "partb_providers", "*_20{}.csv", 19)
    made = read(folder, B_TOTALS)
    for column in ("Tot_Benes", "Tot_Srvcs", "Tot_Mdcr_Pymt_Amt", "Tot_Sbmtd_Chrg"):
        for quantile in (0.1, 0.5, 0.9):
            assert 0.6 < made[column].quantile(quantile) / real[column].quantile(quantile) < 1.7


def test_providers_persist_and_a_few_come_and_go(folder):
    both = read(folder, B_TOTALS, 22).join(read(folder, B_TOTALS), on="npi", how="full")
    assert 0.01 < both["npi"].is_null().mean() < 0.06
    assert 0.01 < both["npi_right"].is_null().mean() < 0.06
    assert 0.9 < both.select(pl.corr("Tot_Benes", "Tot_Benes_right", method="spearman")).item() < 0.995


def test_labels_are_incomplete_and_only_the_planted_bill_while_excluded(folder):
    truth = pl.read_parquet(folder / ".truth.parquet")
    assert 0.3 < truth["is_labelled"].mean() < 0.7
    listed = pl.read_csv(folder / "UPDATED.csv")
    billed = listed.filter(pl.col("NPI").is_in(read(folder, B_TOTALS)["npi"].to_list()))
    defiant = set(billed.filter(pl.col("EXCLDATE") < 20230101)["NPI"])
    assert len(defiant) > 5
    assert defiant <= set(planted(folder, "billed_after_exclusion"))
    assert "1128b4" in billed["EXCLTYPE"]
    reinstated = pl.concat(pl.read_csv(path) for path in folder.glob("*rein.csv"))
    assert (reinstated["REINDATE"] > reinstated["EXCLDATE"]).all()
    assert not set(reinstated["NPI"]) & set(listed["NPI"]) - {0}


def services(*codes):
    return pl.col("Tot_Srvcs").filter(pl.col("HCPCS_Cd").is_in(codes)).sum()


MINUTES = pl.col("HCPCS_Desc").str.extract(r"(\d+) minutes").cast(pl.Float64)
SIGNS = {
    "visit_upcoding": (B_LINES, services("99215") / (services("99213", "99214") + 1)),
    "implausible_hours": (B_LINES, (pl.col("Tot_Srvcs") * MINUTES).sum()),
    "rare_codes": (B_LINES, services("Q4186", "37229", "64555")),
    "opioid_prescribing": (D_TOTALS, pl.col("Opioid_Prscrbr_Rate").max().fill_null(0)),
    "brand_prescribing": (D_TOTALS, (pl.col("Tot_Drug_Cst") / pl.col("Tot_Clms")).max()),
    "equipment_referrals": (DME_TOTALS, pl.col("Suplr_Mdcr_Pymt_Amt").max()),
}


@pytest.mark.parametrize("scheme", SIGNS)
def test_schemes_stand_out_but_overlap_with_honest_providers(folder, scheme):
    pattern, sign = SIGNS[scheme]
    signs = read(folder, pattern).group_by("npi").agg(sign=sign)
    is_planted = signs["npi"].is_in(planted(folder, scheme))
    theirs, others = signs["sign"].filter(is_planted), signs["sign"].filter(~is_planted)
    assert theirs.median() > others.quantile(0.85)
    assert theirs.min() < others.max()


def test_growth_is_sudden_and_rings_share_an_address(folder):
    both = read(folder, B_TOTALS, 21).join(read(folder, B_TOTALS), on="npi")
    grown = both.filter(pl.col("npi").is_in(planted(folder, "sudden_growth")))
    assert (grown["Tot_Srvcs_right"] / grown["Tot_Srvcs"]).median() > 3
    ring = both.filter(pl.col("npi").is_in(planted(folder, "address_ring")))
    assert ring["Rndrng_Prvdr_St1"].value_counts()["count"].median() >= 3
