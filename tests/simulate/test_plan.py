"""Check the simulated plan from its files alone, by the billing rules."""

from dataclasses import dataclass

import polars as pl
import pytest
from polars import col

from claimsift import simulate
from claimsift.simulate.health_plan import files

BILLER, CLINICIAN, REFERRER, MEMBER = "BILLING_NPI", "RENDERING_NPI", "REFERRING_NPI", "MEMBER_ID"
VISIT = [BILLER, MEMBER, "FROM_DT"]
MINUTES = {"90832": 30, "90834": 45, "90837": 60} | dict.fromkeys(
    ["97110", "97140", "97530", "97153", "97155"], 15
)
MORPHINE = {"OXYCODONE": 1.5, "HYDROCODONE": 1, "MORPHINE": 1, "HYDROMORPHONE": 5, "TRAMADOL": 0.2}
KINDS = (
    "billed_after_exclusion after_death outside_coverage duplicate_claim unbundling impossible_day "
    "excess_units upcoding modifier_misuse excessive_services rare_codes billing_spike "
    "referral_concentration opioid_prescribing early_refills"
)


@dataclass
class Plan:
    rows: pl.DataFrame
    lines: pl.DataFrame  # What was finally paid.
    members: pl.DataFrame
    fills: pl.DataFrame
    listed: pl.DataFrame
    truth: pl.DataFrame

    def ids(self, *schemes):
        return set(self.truth.filter(col("scheme").is_in(schemes))["provider_id"])

    def one(self, scheme):
        return self.truth.filter(scheme=scheme).select("provider_id", "code").row(0)


def read(path):
    return pl.read_csv(path, infer_schema=False).with_columns(
        col("^.*_DT$").str.to_date(), col("^(.*_AMT|UNITS|QUANTITY|DAYS_SUPPLY)$").cast(pl.Float64)
    )


def load(folder):
    rows = read(folder / "professional_lines.csv")
    changed = rows["ORIG_CLAIM_NO"].drop_nulls().implode()
    lines = rows.filter(~col("CLAIM_NO").is_in(changed), col("FREQUENCY_CD") != "8", LINE_STATUS="PAID")
    others = (read(folder / name) for name in ("members.csv", "pharmacy_fills.csv", "UPDATED.csv"))
    return Plan(rows, lines, *others, pl.read_parquet(folder / ".truth.parquet"))


@pytest.fixture(scope="module", params=[0, 1, 2])
def plan(request, tmp_path_factory):
    simulate.plan(folder := tmp_path_factory.mktemp("plan"), seed=request.param)
    return load(folder)


def has(*modifiers):
    return pl.any_horizontal(col("MODIFIER_1", "MODIFIER_2").is_in(modifiers).fill_null(False))


def against_peers(rows, provider, measure, by=BILLER):
    """The provider's figure, and the median of the others'."""
    figures = dict(rows.group_by(by).agg(measure.alias("figure")).iter_rows())
    return figures.pop(provider), pl.Series(list(figures.values())).median()


def test_every_scheme_and_oddity_has_a_provider_of_its_own(plan):
    schemes, oddities = plan.truth.filter("is_scheme"), plan.truth.filter(~col("is_scheme"))
    assert set(schemes["kinds"].explode()) == set(KINDS.split())
    assert (len(schemes), oddities["scheme"].n_unique()) == (24, 17)
    assert plan.truth["provider_id"].is_unique().all()
    assert oddities["kinds"].list.len().sum() == 0


def test_the_plan_has_its_size_and_no_real_npi(plan):
    assert 170_000 < len(plan.rows) < 240_000
    sizes = plan.rows.group_by("SPECIALTY_DESC").agg(col(BILLER).n_unique())[BILLER]
    assert (sizes.sum(), sizes.min(), sizes.max()) == (400, 1, 76)
    npis = pl.concat([*plan.rows.select("^.*NPI$"), *plan.fills.select("^.*NPI$")]).drop_nulls()
    assert npis.str.contains(r"^9\d{9}$").all()
    assert (plan.lines.group_by(CLINICIAN).agg(col(BILLER).n_unique())[BILLER] > 1).sum() > 8


def test_the_ledger_adds_up_to_what_was_finally_paid(plan):
    rows = plan.rows
    assert rows["PAID_AMT"].sum() == pytest.approx(plan.lines["PAID_AMT"].sum(), abs=0.005)
    assert not rows.select("CLAIM_NO", "LINE_NO").is_duplicated().any()
    undone = rows.filter(FREQUENCY_CD="8").join(
        rows, left_on=["ORIG_CLAIM_NO", "LINE_NO"], right_on=["CLAIM_NO", "LINE_NO"], how="left"
    )
    assert undone["PAID_AMT"].equals(-undone["PAID_AMT_right"])
    assert (undone["PAID_DT"] > undone["PAID_DT_right"]).all()
    assert set(rows.filter(LINE_STATUS="DENIED")["PAID_AMT"]) == {0}
    assert plan.lines.select(col("ALLOWED_AMT").is_between("PAID_AMT", "BILLED_AMT").all()).item()
    own, usual = against_peers(
        plan.lines, plan.one("corrected_claims")[0], (col("FREQUENCY_CD") == "7").mean()
    )
    assert own > 0.3 > 0.05 > usual > 0


def test_only_the_schemes_bill_after_death_or_outside_cover(plan):
    def gaps(rows, day):
        spans = rows.with_row_index().join(plan.members, on=MEMBER)
        is_covered = col(day).is_between("COVERAGE_START_DT", "COVERAGE_END_DT").any().over("index")
        return spans.filter(col(day) > col("DEATH_DT")), spans.filter(~is_covered)

    dead, uncovered = gaps(plan.rows, "FROM_DT")
    assert set(dead[BILLER]) == plan.ids("after_death")
    assert set(uncovered[BILLER]) == plan.ids("outside_coverage")
    assert min(dead[MEMBER].n_unique(), uncovered[MEMBER].n_unique()) >= 4
    assert [len(rows) for rows in gaps(plan.fills, "FILL_DT")] == [0, 0]
    assert plan.members[MEMBER].is_duplicated().any()


def test_each_excluded_party_goes_on_in_one_role(plan):
    roles = {
        "biller": plan.lines.select(NPI=BILLER, day="FROM_DT"),
        "clinician": plan.lines.select(NPI=CLINICIAN, day="FROM_DT"),
        "referrer": plan.lines.select(NPI=REFERRER, day="FROM_DT"),
        "prescriber": plan.fills.select(NPI="PRESCRIBER_NPI", day="FILL_DT"),
    }
    for role, rows in roles.items():
        late = rows.join(plan.listed, on="NPI").filter(col("day") >= col("EXCLDATE").str.to_date("%Y%m%d"))
        party = plan.truth.filter(scheme=f"excluded_{role}").select(
            pl.coalesce("clinician_id", "provider_id")
        )
        assert set(late["NPI"]) == {party.item()}


def test_only_the_schemes_repeat_a_line_without_a_modifier(plan):
    lines = plan.lines.with_columns(col("^MODIFIER_.$").fill_null(""))
    same = lines.group_by(*VISIT, "PROC_CD", "MODIFIER_1", "MODIFIER_2").agg(
        pl.len(), claims=col("CLAIM_NO").n_unique()
    )
    assert set(same.filter(len=2, claims=1)[BILLER]) == plan.ids("duplicate_line")
    assert set(same.filter(claims=2)[BILLER]) == plan.ids("duplicate_claim")
    for name, marks in {"repeat_imaging": "76 77", "repeat_tests": "91", "left_and_right": "LT RT"}.items():
        biller, code = plan.one(name)
        own = lines.filter(BILLING_NPI=biller, PROC_CD=code).filter(pl.len().over(VISIT) == 2)
        assert len(own.filter(has(*marks.split()))) >= 5


def test_only_the_scheme_bills_a_panel_with_its_parts(plan):
    assert set(plan.lines.filter(PROC_CD="82565")[BILLER]) == plan.ids("unbundling")
    after = plan.lines.filter(PROC_CD="66984").join(plan.lines.filter(PROC_CD="92014"), on=[BILLER, MEMBER])
    after = after.filter((col("FROM_DT_right") - col("FROM_DT")).dt.total_days().is_between(1, 90))
    assert set(after["MODIFIER_1_right"]) == {"24"}


def test_only_the_schemes_have_impossible_days(plan):
    def over(hours, lines, *by):
        spent = (col("PROC_CD").replace_strict(MINUTES, default=0) * col("UNITS")).sum().over(*by, "FROM_DT")
        return set(lines.filter(spent > 60 * hours, col("PROC_CD").is_in(MINUTES))[BILLER])

    own = plan.lines.filter(~has("CQ"))
    both = plan.ids("impossible_day", "impossible_day_across_billers")
    assert over(24, own, CLINICIAN) == over(14, own, CLINICIAN) == both
    assert over(24, own, CLINICIAN, BILLER) == plan.ids("impossible_day")
    assert over(24, plan.lines, CLINICIAN) == both | plan.ids("assistants")
    groups = plan.lines.filter(BILLING_NPI=plan.one("group_therapy")[0], PROC_CD="90853")
    assert groups.group_by(CLINICIAN, "FROM_DT").len()["len"].max() >= 25


def test_units_levels_and_modifiers_stand_out(plan):
    lines = plan.lines
    biller, code = plan.one("excess_units")
    own, usual = against_peers(lines.filter(PROC_CD=code), biller, col("UNITS").mean())
    assert own > 1.8 * usual
    upcoded = plan.truth.filter(scheme="upcoding")
    assert upcoded["code"].n_unique() == 2
    for biller, top in upcoded.select("provider_id", "code").iter_rows():
        family = lines.filter(col("PROC_CD").str.starts_with(top[:4] if top != "99310" else "993"))
        own, usual = against_peers(family, biller, (col("PROC_CD") == top).mean())
        assert own > usual + 0.12
    biller, code = plan.one("modifier_25")
    procedures = lines.with_columns(marked=has("25").any().over(VISIT)).filter(PROC_CD=code)
    own, usual = against_peers(procedures, biller, col("marked").mean())
    assert own > 0.65 > 0.45 > usual
    biller, code = plan.one("modifier_59")
    own, usual = against_peers(lines.filter(PROC_CD=code), biller, has("59").mean())
    assert own > 0.65 > 0.25 > usual


def test_honest_billers_differ_by_more_than_chance(plan):
    visits = plan.lines.filter(
        col("PROC_CD").str.starts_with("9921"), ~col(BILLER).is_in(plan.truth["provider_id"].implode())
    ).filter(SPECIALTY_DESC="Family Practice")
    top = visits.group_by(BILLER).agg(pl.len(), share=(col("PROC_CD") == "99215").mean())
    mean = (visits["PROC_CD"] == "99215").mean()
    assert ((top["share"] - mean) ** 2 * top["len"] / (mean * (1 - mean))).mean() > 3
    assert top["share"].skew() > 0
    assert plan.lines.filter(PROC_CD="90656")["FROM_DT"].dt.month().is_between(9, 11).mean() > 0.9


def test_frequent_and_rare_codes_stand_out(plan):
    biller, code = plan.one("too_many_patients")
    users = plan.lines.filter((col("PROC_CD") == code).any().over(BILLER))
    reach = col(MEMBER).filter(col("PROC_CD") == code).n_unique() / col(MEMBER).n_unique()
    own, usual = against_peers(users, biller, reach)
    assert own > 2.5 * usual
    biller, code = plan.one("too_often")
    own, usual = against_peers(plan.lines.filter(PROC_CD=code), biller, pl.len() / col(MEMBER).n_unique())
    assert own > 2.5 * usual
    biller, code = plan.one("rare_codes")
    rare = plan.lines.filter(PROC_CD=code)
    assert set(rare[BILLER]) == {biller}
    assert rare["PAID_AMT"].sum() > 15_000


def test_a_burst_reaches_far_more_patients_than_a_new_practice(plan):
    is_early = (col("FROM_DT") - col("FROM_DT").min()).dt.total_days() <= 42
    starts = plan.lines.group_by(BILLER).agg(col("FROM_DT").min(), col(MEMBER).filter(is_early).n_unique())
    late = dict(starts.filter(col("FROM_DT").dt.month() >= 5).select(BILLER, MEMBER).iter_rows())
    assert late[plan.one("new_biller_burst")[0]] > 250 > 100 > late[plan.one("new_practice")[0]]


def test_referrers_saw_their_patients_except_in_the_scheme(plan):
    seen = plan.lines.select(MEMBER, col(CLINICIAN).alias(REFERRER), seen=True).unique()
    orders = plan.lines.drop_nulls(REFERRER).unique(VISIT).join(seen, on=[MEMBER, REFERRER], how="left")
    own, usual = against_peers(orders, plan.one("unseen_referrals")[0], col("seen").is_null().mean())
    assert own > 0.65 > 0.15 > usual
    laboratory = plan.lines.filter(BILLING_NPI=plan.one("in_house_laboratory")[0])
    colleagues = plan.lines.filter(BILLING_TIN=laboratory["BILLING_TIN"][0])[CLINICIAN]
    assert set(laboratory[REFERRER]) <= set(colleagues)


def test_high_doses_come_from_the_scheme_or_go_to_cancer_patients(plan):
    factor = col("DRUG_NAME").str.extract(r"^(\w+)").replace_strict(MORPHINE, default=0)
    strength = col("DRUG_NAME").str.extract(r" ([\d.]+)").cast(pl.Float64)
    high = plan.fills.filter(factor * strength * col("QUANTITY") / col("DAYS_SUPPLY") > 120)
    with_cancer = col(MEMBER).is_in(plan.rows.filter(col("DIAG_1").str.starts_with("C"))[MEMBER].implode())
    assert set(high.filter(~with_cancer)["PRESCRIBER_NPI"]) == plan.ids("opioid_prescribing")
    assert high.filter(~with_cancer)[MEMBER].n_unique() >= 10
    assert len(high.filter(with_cancer))


def test_early_refills_are_the_scheme_or_a_changed_dose(plan):
    def early(drug):
        waited = col("FILL_DT").diff().dt.total_days() / col("DAYS_SUPPLY").shift()
        return plan.fills.sort("FILL_DT").with_columns(early=(waited < 0.75).over(MEMBER, drug))

    share, by = col("early").mean(), "PHARMACY_NPI"
    own, usual = against_peers(early("DRUG_NAME"), plan.one("early_refills")[0], share, by)
    assert own > 0.3 > 0.01 > usual
    honest = plan.one("changed_doses")[0]
    assert against_peers(early("DRUG_NAME"), honest, share, by)[0] < 0.01
    assert against_peers(early(col("DRUG_NAME").str.head(6)), honest, share, by)[0] > 0.05


@pytest.mark.parametrize("providers", [1, 2, 7, 30, 100])
def test_a_small_plan_has_what_fits(tmp_path, providers):
    simulate.plan(tmp_path, providers)
    plan = load(tmp_path)
    assert plan.rows[BILLER].n_unique() == providers
    assert plan.truth["is_scheme"].any() or providers < 30


def test_regions_share_no_id(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 40)
    simulate.plan(tmp_path, 120)
    plan = load(tmp_path)
    assert plan.rows[BILLER].n_unique() == 120
    assert not plan.rows.select("CLAIM_NO", "LINE_NO").is_duplicated().any()
    assert not plan.members.select(MEMBER, "COVERAGE_START_DT").is_duplicated().any()
    assert plan.fills["RX_CLAIM_NO"].is_unique().all()
