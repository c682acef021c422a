import base64
import hashlib
import json
import os

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from claimsift import simulate, sources
from claimsift.cli import app
from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.sources.fetch import fetch
from tests.sources.fetch.conftest import serving

NAME = "part_b_summary_2023.csv"


def ledger(site):
    return json.loads((site.out / ".fetched.json").read_text())


def test_size_comes_first_then_progress_then_source_and_hash(site):
    body = site.publish("b", 2023, "/b.csv", b"x" * 2_500_000)
    events = []
    with progress.listening(lambda *event: events.append(event)):
        paths = site.fetch(announce=lambda sentence: events.append((sentence, len(site.requests["/b.csv"]))))
    names = [path.relative_to(site.out).as_posix() for path in paths]
    assert names == [NAME, "oig/UPDATED.csv", f"oig/{site.month}excl.csv"]
    [(statement, downloads_so_far)] = [event for event in events if len(event) == 2]
    assert statement.startswith("3 files to download: 2.5 MB.")
    assert downloads_so_far == 0
    assert (f"Downloading {NAME} (1 of 3)", 2_500_000, 2_500_000) in events
    receipt = ledger(site)["files"][NAME]
    assert receipt["sha256"] == hashlib.sha256(body).hexdigest()
    assert receipt["source"]["url"] == f"{site.url}/b.csv"


def test_a_mirrors_password_goes_to_it_alone_and_is_neither_recorded_nor_shown(site):
    site.publish("b", 2023, "/b.csv")
    with serving(site.out) as mirror:
        url = mirror.url.replace("://", "://me:ses/a%40me@")
        options = {"years": [2023], "programs": ["part_b"], "catalog_url": f"{site.url}/data.json"}
        fetch(site.out, oig_url=f"{url}/oig", **options)
        with pytest.raises(InputError, match=f"Cannot download {mirror.url}/absent"):
            fetch(site.out, oig_url=f"{url}/absent", **options)
    [sent], [other] = mirror.requests["/oig/UPDATED.csv"], site.requests["/b.csv"]
    assert base64.b64decode(sent["Authorization"].removeprefix("Basic ")) == b"me:ses/a@me"
    assert "Authorization" not in other
    assert ledger(site)["files"]["oig/UPDATED.csv"]["source"]["url"] == f"{mirror.url}/oig/UPDATED.csv"


def test_too_little_disk_stops_before_any_download(site):
    site.publish("b", 2023, "/b.csv")
    site.sizes["/b.csv"] = 10**18
    with pytest.raises(InputError, match=r"needs 1\.0 EB"):
        site.fetch()
    assert not site.requests["/b.csv"]


def test_a_second_run_downloads_only_what_was_damaged(site):
    body = site.publish("b", 2023, "/b.csv")
    site.fetch()
    os.utime(site.out / NAME, (1, 1))
    site.fetch()
    assert site.said == ["All 3 files are up to date."]
    (site.out / NAME).write_bytes(body.replace(b"7", b"8"))
    site.fetch()
    assert (site.out / NAME).read_bytes() == body
    assert [path.read_bytes() for path in site.out.glob(f".{NAME}.*")] == [body.replace(b"7", b"8")]
    assert (len(site.requests["/b.csv"]), len(site.requests["/oig/UPDATED.csv"])) == (2, 1)


@pytest.mark.parametrize("path", ["/b.csv", "/another_name.csv"])
def test_a_re_release_replaces_the_older_file(site, path):
    site.validators = []
    old = site.publish("b", 2023, "/b.csv")
    site.fetch()
    new = site.publish("b", 2023, path, old.replace(b"7", b"8"), modified="2026-11-01")
    site.fetch()
    assert [file.read_bytes() for file in site.out.glob("*.csv")] == [new]
    assert f"{NAME} was re-released" in site.said[1]
    assert ledger(site)["replaced"][NAME][0]["sha256"] == hashlib.sha256(old).hexdigest()


@pytest.mark.parametrize("validators", [["ETag"], []])
def test_older_editions_of_lists_that_forget_are_kept_once(site, validators):
    site.validators = validators
    site.publish("b", 2023, "/b.csv")
    revoked = {site.publish("revoked", 2025, "/revoked_2025.csv")}
    excluded = {site.files["/oig/UPDATED.csv"], b"LASTNAME,NPI\nZELLAFELL,9000000028\n"}
    site.fetch(revocations=True)
    site.files["/oig/UPDATED.csv"] = max(excluded)
    revoked.add(site.publish("revoked", 2026, "/revoked_2026.csv"))
    site.fetch(revocations=True)
    site.fetch(revocations=True)
    assert sorted(path.read_bytes() for path in site.out.glob("oig/UPDATED*")) == sorted(excluded)
    assert sorted(path.read_bytes() for path in site.out.glob("revocations/*")) == sorted(revoked)
    assert (site.out / "oig" / "UPDATED.csv").read_bytes() == max(excluded)


def test_supplements_are_found_in_either_case_and_pages_are_left_out(site):
    site.publish("b", 2023, "/b.csv")
    site.files[f"{site.supplement}REIN.csv"] = b"LASTNAME,NPI\n"
    site.files[f"{site.supplement}excl.csv"] = b"<html>Not found</html>"
    assert [path.name for path in site.fetch()[2:]] == [f"{site.month}rein.csv"]
    assert site.said[1].startswith("Left out a supplement")


def test_the_exclusion_list_is_required_and_missing_supplements_are_mentioned(site):
    site.publish("b", 2023, "/b.csv")
    del site.files[f"{site.supplement}excl.csv"]
    site.fetch()
    assert "no monthly supplements" in site.said[1]
    del site.files["/oig/UPDATED.csv"]
    with pytest.raises(InputError, match=r"UPDATED\.csv: the server answered 404"):
        site.fetch()


def test_a_remote_name_has_no_say_in_where_a_file_goes(site, tmp_path):
    body = site.publish("b", 2023, "/files/..%2F..%2Felsewhere_D19.csv")
    site.fetch()
    assert (site.out / NAME).read_bytes() == body
    assert not list(tmp_path.rglob("*elsewhere*"))


@pytest.mark.parametrize(
    ("name", "message"),
    [(NAME, "not downloaded by fetch"), (".fetched.json", "is damaged"), ("SIMULATED.md", "simulated data")],
)
def test_a_folder_that_is_unsafe_to_fill_is_left_alone(site, name, message):
    site.publish("b", 2023, "/b.csv")
    site.out.mkdir()
    (site.out / name).write_text("mine")
    with pytest.raises(InputError, match=message):
        site.fetch()
    assert (site.out / name).read_text() == "mine"


def test_two_fetches_cannot_share_a_folder(site):
    site.publish("b", 2023, "/b.csv")
    site.out.mkdir()
    with FileLock(site.out / ".fetch.lock"), pytest.raises(InputError, match="Another fetch"):
        site.fetch()


@pytest.mark.parametrize("options", [{"years": []}, {"programs": ["part_c"]}, {"programs": []}])
def test_a_senseless_request_is_refused_without_a_connection(site, options):
    with pytest.raises(InputError, match=r"years to fetch|Choose from"):
        site.fetch(**options)
    assert not site.requests


def test_a_fetched_folder_reads_with_the_right_years(site, tmp_path):
    simulate.public(tmp_path / "made", providers=60, years=[2022, 2023], programs=["part_b"])
    for year in (2022, 2023):
        [summary] = (tmp_path / "made").glob(f"*_D{year % 100}_Prov.csv")
        site.publish("b", year, f"/R26_{year}.csv", summary.read_bytes())
    exclusions = (tmp_path / "made" / "UPDATED.csv").read_bytes()
    site.files["/oig/UPDATED.csv"] = site.files[f"{site.supplement}excl.csv"] = exclusions
    site.fetch(years=[2022, 2023])
    (site.out / "part_b_summary_2021.csv.part").write_text("Rndrng_NPI,Rnd")
    dataset = sources.load([site.out], tmp_path / "cache")
    assert dataset.periods == [2022, 2023]
    assert dataset.has("exclusions")


@pytest.mark.parametrize("status", [400, 401, 500])
@pytest.mark.parametrize("is_at_once", [True, False])
def test_a_supplement_that_fails_is_left_out_by_name(site, status, is_at_once):
    site.publish("b", 2023, "/b.csv")
    site.files[broken := f"{site.supplement}rein.csv"] = b"LASTNAME,NPI\n"
    if is_at_once:
        site.statuses[broken] = status
    else:
        site.faults[broken] = [{"status": status}] * 6
    assert [path.name for path in site.fetch()] == [NAME, "UPDATED.csv", f"{site.month}excl.csv"]
    [said] = [sentence for sentence in site.said if sentence.startswith("Left out a supplement")]
    assert broken in said
    assert f"answered {status}" in said
    site.statuses.clear()
    site.faults.clear()
    assert site.fetch()[-1].name == f"{site.month}rein.csv"


@pytest.mark.parametrize("years", [[2023], [2022, 2023]])
def test_a_withdrawn_year_is_kept_and_announced(site, years):
    old = site.publish("b", 2022, "/old.csv")
    site.fetch(years=[2022])
    site.releases.clear()
    site.publish("b", 2023, "/b.csv")
    paths = site.fetch(years=years)
    assert site.said[0].startswith("The CMS catalog no longer lists part_b_summary_2022.csv.")
    assert [path.name for path in paths[:-2]] == [f"part_b_summary_{year}.csv" for year in years]
    assert (site.out / "part_b_summary_2022.csv").read_bytes() == old
    (site.out / "part_b_summary_2022.csv").unlink()
    with pytest.raises(InputError, match="for 2022"):
        site.fetch(years=[2022])
    assert not site.said


def test_the_command_line_names_a_mirror(site):
    body = site.publish("b", 2023, "/b.csv")
    mirror = ["--catalog-url", f"{site.url}/data.json", "--oig-url", f"{site.url}/oig"]
    words = ["fetch", "--years", "2023", "--programs", "part-b", "--out", str(site.out), *mirror]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    assert (site.out / NAME).read_bytes() == body
    assert (site.out / "oig/UPDATED.csv").read_bytes() == site.files["/oig/UPDATED.csv"]
