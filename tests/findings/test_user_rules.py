import re
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import claimsift
from claimsift import labels
from claimsift.cli import app
from claimsift.core.errors import InputError
from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.findings import RULES, find
from claimsift.findings.table import STRONG
from claimsift.findings.user_rules import parse_rules
from claimsift.findings.user_rules.columns import COLUMNS
from claimsift.findings.user_rules.settings import checked_setting, setting_names
from claimsift.jobs.inputs import read_billing
from claimsift.jobs.results import REASONS
from claimsift.leads.reasons.records import FindingReason, load_reasons
from claimsift.report.reasons import sentence
from claimsift.study.data.inputs import _ranker
from tests.frames import dataset_of

PAGE = (Path(__file__).parents[2] / "docs" / "own-rules.md").read_text(encoding="utf-8")
EXAMPLE = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[0]


def own(where, more=""):
    return f'[[rule]]\nkind = "mine"\ntitle = "Mine"\nwhere = """\n{where}\n"""\n{more}\n'


def faults(text):
    with pytest.raises(InputError) as error:
        parse_rules(text, "rules.toml")
    return str(error.value)


@pytest.fixture
def search(tmp_path):
    """Twenty practices of 40 visits. P0 puts modifier 25 on all, and P1 bills 99215 on a Saturday."""
    number = pl.int_range(800, eager=True)
    practice, visit = pl.col("number") // 40, pl.col("number") % 40
    rows = pl.DataFrame({"number": number}).select(
        claim_id=pl.format("C{}", "number"),
        provider_id=pl.format("P{}", practice),
        patient_id=pl.format("M{}", "number"),
        start_date=pl.when(practice == 1).then(date(2024, 3, 2)).otherwise(date(2024, 3, 4)),
        paid=pl.lit(100.0),
        code=pl.when(visit < 12).then(pl.lit("99215")).when(visit < 39).then(pl.lit("99213")),
        revenue_code=pl.when(visit == 39).then(pl.lit("0450")),
        modifiers=pl.when((practice == 0) | (visit < 4)).then(pl.lit(["25"])),
    )
    dataset = dataset_of(
        tmp_path,
        claims=rows.drop("code", "modifiers", "revenue_code").with_columns(
            specialty=pl.lit("Family"), diagnoses=pl.lit(["I10", "E119"])
        ),
        claim_lines=rows.drop("start_date"),
        patients={"patient_id": ["M0", "M1"], "birth_date": [date(2006, 3, 4), date(2006, 3, 5)]},
    )

    def run(text, norms=None):
        rules = [rule for rule in parse_rules(text, "").rules if rule != RULES.get(rule.kind)]
        return find(dataset, labels.resolve(dataset).exclusions, norms or Norms(), rules)

    return run


def test_the_manuals_example_finds_a_fact_and_a_pattern(search):
    found = search(EXAMPLE)
    fact, pattern = found.table.sort("kind", descending=True).to_dicts()
    assert (fact["provider_id"], fact["kind"], fact["amount"]) == ("P1", "weekend_office_visits", 1200)
    assert "99215" in fact["detail"]
    assert pattern["provider_id"] == "P0"
    assert (
        "100% of 39 eligible lines (99213, 99215); the median of 20 Family providers is 10%"
        in pattern["detail"]
    )
    assert min(fact["strength"], pattern["strength"]) >= STRONG
    assert len(found.evidence) == 12 + 39


def test_the_manual_lists_every_column():
    assert [name for name in COLUMNS if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize(
    ("where", "lines"),
    [
        ("NOT array_contains(modifiers, '25')", 19 * 36),
        ("SERVICE_DATE < '2024-03-03' -- select the Saturday\n AND paid >= 99.5", 40),
        ("revenue_code = '0450'", 20),
        ("patient_age < 18", 1),
        ("'E119' = ANY(diagnoses) AND provider_id <> 'select it''s'", 800),
        ("code BETWEEN '99214' AND '99215' AND code ~ '^9' AND CAST(code AS int) > -1", 240),
        ("CASE WHEN substr(code, 5, 1) = '5' THEN days = 1 END", 240),
    ],
)
def test_conditions_match_the_lines_that_they_say(search, where, lines):
    assert len(search(own(where)).evidence) == lines


def test_a_rule_is_off_without_its_columns(search):
    assert "referring_physician" in search(own("referring_physician IS NULL")).off["mine"]


def test_a_condition_that_fails_on_the_claims_is_named(search):
    with pytest.raises(InputError, match="The rule mine fails"):
        search(own("CAST(provider_id AS int) > 0"))


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("unit > 4", "no column 'unit' (did you mean units?)"),
        ("units >", "not valid"),
        ("units > 1; units > 2", "not valid"),
        ("code = 99213", "Codes and ids are text"),
        ("modifiers = '25'", "are lists"),
        ("units + 1", "true or false"),
        ("true", "names no column"),
        ("code IN (SELECT code FROM read_csv('codes.csv'))", "may not hold a query"),
        ("code IN (FROM codes)", "may not hold a query"),
        ("paid > AVG(paid)", "one line alone"),
        ("MAX(paid) > 1", "one line alone"),
        ("COUNT(*) > units", "one line alone"),
        ("ROW_NUMBER() OVER () > units", "one line alone"),
        ("physician = ANY(referring_physician)", "one line alone"),
        ("paid > ALL(allowed)", "one line alone"),
        (" OR ".join(["units = 1"] * 1000), "too many parts"),
    ],
    ids=lambda text: text[:30],
)
@pytest.mark.filterwarnings("ignore:`is_in` with a collection")
def test_what_is_no_condition_on_one_line_is_refused(where, cause):
    assert cause in faults(own(where))


def test_every_fault_is_reported_at_once():
    text = own("units > 1", 'titel = "x"') + own("units > 2") + own("paid").replace("mine", "../x")
    text += '[duplicate_claim]\nnear_days = "5"\nnear_amount = 7\nnear_dayz = 1\n[upcodin]\nenabled = false\n'
    text += '[padding]\nenabled = "no"\n[after_death]\nwhere = "paid > 0"\n[[rule]]\ntitle = 3\n'
    said = faults(text)
    for fault in (
        "mine: there is no key 'titel' (did you mean title?)",
        "mine: another rule in the file has this kind",
        "../x: a kind is",
        "../x: where: it must be true or false",
        "duplicate_claim: near_days: '5' should be a valid integer",
        "duplicate_claim: near_amount: 7 should be from 0 to 1",
        "duplicate_claim: it has no setting 'near_dayz'",
        "(did you mean upcoding?)",
        "padding: enabled must be true or false",
        "after_death: a built-in rule has this kind",
        "rule 4: it needs a kind",
        "rule 4: title must be some text",
    ):
        assert fault in said


@pytest.mark.parametrize(
    "text",
    [
        "[duplicate_claim]\nnear_days = 5",
        "[rules.duplicate-claim]\nnear-days = 5",
        '[[rules]]\nkind = "duplicate_claim"\nnear_days = 5',
        '[[rule]]\nkind = "duplicate_claim"\nsettings = { near_days = 5 }',
    ],
)
def test_obvious_spellings_are_forgiven(text):
    text += '\n[mine]\nTitle = "Mine"\ncondition = "units > 1"\namong = "paid > 0"'
    rules = {rule.kind: rule for rule in parse_rules(text, "").rules}
    assert rules["duplicate_claim"].near_days == 5
    assert (rules["mine"].where, rules["mine"].eligible) == ("units > 1", "paid > 0")


def test_every_default_setting_is_within_its_own_range():
    defaults = [(rule, name, getattr(rule, name)) for rule in RULES.values() for name in setting_names(rule)]
    assert [checked_setting(*each) for each in defaults] == [value for _, _, value in defaults]


def test_saved_norms_are_reused_only_under_the_same_conditions_and_settings(search, tmp_path):
    def tables_after(text, name, norms):
        search(text, norms)
        norms.save(tmp_path / name)
        return {path.name for path in (tmp_path / name).iterdir()}

    first = tables_after(EXAMPLE, "first", Norms())
    assert tables_after(EXAMPLE.replace("Modifier", "Mod"), "same", Norms.load(tmp_path / "first")) == first
    changed = EXAMPLE.replace("near_days = 5", "near_days = 6").replace("9921%", "992%")
    refitted = " ".join(tables_after(changed, "changed", Norms.load(tmp_path / "first")) - first)
    assert "near_duplicates" in refitted
    assert "visits_with_25" in refitted
    assert "weekend" not in refitted


def test_a_reason_carries_its_rules_title():
    assert str(sentence(FindingReason("mine", "C1 matched.", "Mine"), anonymous=True)) == "Mine"


def test_faults_are_reported_before_any_reading(tmp_path):
    (rules := tmp_path / "rules.toml").write_text("[[rule")
    for job in (claimsift.run, claimsift.backtest):
        with pytest.raises(InputError, match="not valid TOML"):
            job(tmp_path / "absent", tmp_path / "out", rules=rules)


def test_rules_travel_with_the_results_and_the_model(tmp_path):
    files = claimsift.simulate.claims(tmp_path / "data", providers=40, labels=False, layout="tuva")
    text = own("paid > 150", 'innocent = "A dear drug."').replace("Mine", "=<b>{Dear}</b>")
    (rules := tmp_path / "rules.toml").write_text(f"{text}[upcoding]\nenabled = false")
    command = ["run", tmp_path / "data", "--out", tmp_path / "out", "--rules", rules]
    done = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    rules.write_text("")
    first = claimsift.Results.open(tmp_path / "out")
    again = claimsift.score(files, first.model, tmp_path / "again")
    for results in (first, again):
        page = results.report.read_text(encoding="utf-8")
        assert "=&lt;b&gt;{Dear}&lt;/b&gt;" in page
        assert "<b>{Dear}" not in page
        assert "A dear drug." in page
        assert (results.rules["mine"].is_fact, results.rules["mine"].proof) == (True, ("paid",))
        assert results.metrics["rules_off"]["upcoding"] == "switched off in the rules file"
    reasons = [each for own in load_reasons(first.folder / REASONS).values() for each in own]
    assert "=<b>{Dear}</b>" in [each.title for each in reasons if isinstance(each, FindingReason)]
    assert again.findings.equals(first.findings)
    without = claimsift.score(files, first.model, tmp_path / "without", rules=rules)
    assert "mine" not in {*without.findings["kind"], *without.rules}
    assert "upcoding" not in without.metrics["rules_off"]


def test_a_studys_ranker_is_trained_again_when_the_rules_change(tmp_path):
    files = claimsift.simulate.claims(tmp_path / "data", providers=40, labels=False)
    settings = Settings(rules=tmp_path / "rules.toml")
    dataset = read_billing(files, tmp_path / "cache", settings)
    for text in ("[upcoding]\nenabled = false", "[padding]\nenabled = false"):
        settings.rules.write_text(text)
        folder, _ = _ranker(dataset, labels.resolve(dataset), settings, tmp_path)
        assert (folder / "model" / "rules.toml").read_text() == text
