import shutil

import polars as pl

import claimsift
from claimsift.cases import Store
from claimsift.jobs.folder import replacing
from claimsift.web.routes import queue


def test_two_tabs_never_undo_each_other_or_lose_a_note(app):
    provider_id = app.ids()[0]
    first, second = app.form(provider_id), app.form(provider_id)
    assert app.save(provider_id, first, status="referred", owner="Team A").status_code == 303
    assert app.save(provider_id, second, note="only a note").status_code == 303
    refused = app.save(provider_id, second, status="cleared", note="<typed at length>")
    assert refused.status_code == 409
    assert "&lt;typed at length&gt;</textarea>" in refused.text
    case = Store(app.folder).case(provider_id)
    assert (case.status, case.owner, case.notes) == ("referred", "Team A", 1)
    assert app.ids(owner="Team A") == app.ids(status="referred") == app.ids(view="cases") == [provider_id]
    assert provider_id not in app.ids(status="new")


def test_a_form_that_is_sent_again_adds_its_note_once(app):
    provider_id = app.ids()[0]
    form = app.form(provider_id)
    for _ in range(2):
        app.save(provider_id, form, note="Called them")
    assert Store(app.folder).case(provider_id).notes == 1
    app.save(provider_id, note="Called them")  # on purpose, from a page that shows the first
    assert Store(app.folder).case(provider_id).notes == 2


def test_bad_edits_save_nothing(app):
    provider_id = app.ids()[0]
    form = app.form(provider_id)
    assert app.save(provider_id, form, status="guilty").status_code == 422
    assert "at most 50,000 characters" in app.save(provider_id, form, note="x" * 50_001).text
    assert "kept</textarea>" in app.save(provider_id, form, owner="x" * 101, note="kept").text
    assert app.save("nobody", form, note="x").status_code == 404
    assert not Store(app.folder).cases()


def test_cases_through_later_runs(app, unlabelled_files, tmp_path):
    cleared = app.ids(view="all", finding="duplicate_claim")[0]
    confirmed, gone, other = [each for each in app.ids() if each != cleared][-3:]
    for provider_id, status in [(cleared, "cleared"), (confirmed, "confirmed"), (gone, "referred")]:
        app.save(provider_id, status=status, note=f"why {status}")
    before, stale = app.results.leads["provider_id"], app.form(other)
    assert app.ids() == [each for each in before if each != cleared]
    assert app.ids(new=True) == []

    rows = pl.read_csv(unlabelled_files[0], infer_schema=False).filter(pl.col("billing_npi") != gone)
    rows.write_csv(changed := tmp_path / "claims.csv")
    after = claimsift.run([changed, unlabelled_files[1]], app.folder, top=20).leads["provider_id"]
    assert app.ids() == after.to_list()
    assert not {cleared, confirmed, gone} & set(after)
    assert set(app.ids(new=True)) >= set(after) - set(before) != set()
    assert app.ids(view="cases")[-1] == gone
    assert "why referred" in app.html("/provider", id=gone)
    assert "No billing in this run" in app.html("/", view="cases")
    assert "A new run arrived" in app.save(other, stale, status="cleared").text

    copies = rows.filter(billing_npi=cleared).with_columns(pl.col("claim_id") + "-again")
    pl.concat([rows, copies]).write_csv(changed)
    claimsift.run([changed, unlabelled_files[1]], app.folder, top=20)
    assert cleared in app.ids()
    assert "New evidence since it was cleared" in app.html("/provider", id=cleared)
    app.save(cleared, again=True)
    assert cleared not in app.ids()


def test_a_page_that_a_run_overtakes_is_made_again(app, monkeypatch):
    describe = queue.describe

    def overtaken(*given):
        monkeypatch.undo()
        with replacing(app.folder) as draft:
            shutil.copytree(app.folder / "details", draft.path / "details")
            app.results.leads.head(3).write_parquet(draft.path / "details" / "leads.parquet")
            shutil.copy(app.folder / "manifest.json", draft.path)
        return describe(*given)

    monkeypatch.setattr(queue, "describe", overtaken)
    assert app.html("/").count("data-row") == 3


def test_a_later_year_is_news_only_of_those_who_billed_in_it(public, serving, tmp_path):
    """The provider who stopped billing is also a known case, which its row must still say."""
    years = dict(public.results.scores.group_by("provider_id").agg(pl.col("period").sort()).rows())
    stopped, known = sorted(each for each in years if years[each] == [2022])[:2]
    went_on = min(each for each in years if years[each] == [2022, 2023])
    first_year = [path for path in public.files if "D22" in path.name]
    with serving(claimsift.run(first_year, tmp_path / "results").folder) as app:
        for provider_id, status in ((stopped, "cleared"), (went_on, "cleared"), (known, "confirmed")):
            app.save(provider_id, status=status)
        claimsift.run(public.files, app.folder)
        assert "billing for 2023" in app.html("/brief", id=went_on)
        assert "New evidence" not in app.html("/brief", id=stopped)
        assert all(each in app.html("/", q=known) for each in ("Last billed in 2022", "Known case"))
