import os
import re
import shutil
import socket
import subprocess
import sys

import httpx
import pytest

import claimsift
from claimsift import InputError
from claimsift.web.state import uploads

PATHS = ["/", "/provider?id=1", "/export", "/model", "/score", "/report", "/profile", "/docs", "/nowhere"]
PATHS += ["/openapi.json", "/api/providers", "/static/app.css"]


@pytest.fixture
def stranger(claims):
    with httpx.Client(base_url=claims.base_url, trust_env=False) as client:
        yield client


def test_nothing_is_served_without_the_token(stranger):
    assert {stranger.get(path).status_code for path in PATHS} == {401}
    assert stranger.post("/api/uploads", files={"files": b"x"}).status_code == 401
    assert stranger.get("/", params={"token": "wrong é"}).status_code == 401
    assert stranger.get("/", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_the_apis_refusals_are_the_json_of_its_schema(claims, stranger):
    replies = [
        stranger.get("/api/providers"),
        claims.get("/api/providers", headers={"Origin": "http://elsewhere.invalid"}),
        claims.get("/api/providers?finding=odd"),
    ]
    assert [each.status_code for each in replies] == [401, 403, 422]
    assert all(isinstance(each.json()["detail"], str) for each in replies)
    assert "duplicate_claim" in replies[-1].json()["detail"]


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_address(claims, stranger):
    reply = stranger.get(f"{claims.address}&sort=paid")
    assert (reply.status_code, reply.headers["location"]) == (303, "/?sort=paid")
    assert {"HttpOnly", "SameSite=strict"} <= set(reply.headers["set-cookie"].split("; "))
    assert stranger.get("/").status_code == 200
    doubled = stranger.get(claims.address.replace("/?", "//elsewhere.invalid/?"))
    assert doubled.headers["location"] == "/elsewhere.invalid/"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.invalid"}, 400),
        ({"Host": "localhost.elsewhere.invalid"}, 400),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_hosts_and_sites_are_refused_even_with_the_token(claims, headers, status):
    assert claims.get("/", headers=headers).status_code == status
    assert claims.post("/provider?id=1", headers=headers).status_code == status


def test_every_reply_has_a_strict_policy_and_loads_nothing_from_elsewhere(claims):
    for path in set(PATHS) - {"/profile"}:
        reply = claims.get(path)
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert ("unsafe" in policy) == (path == "/report")
        assert reply.headers["cache-control"] == "no-store"
        assert not re.search(r'(src|href)="(https?:)?//', reply.text)


def test_a_body_over_the_limit_is_refused_whether_or_not_it_states_its_size(claims, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 2000)
    stated = claims.build_request("POST", "/api/uploads", files={"files": b"x" * 3000})
    kind = {"Content-Type": stated.headers["content-type"]}
    unstated = claims.build_request("POST", "/api/uploads", content=iter([stated.read()]), headers=kind)
    for reply in map(claims.send, (stated, unstated)):
        assert reply.status_code == 413
        assert "limit of 2.00 kB" in reply.json()["detail"]


def test_a_busy_port_and_a_folder_without_usable_results_are_named(unlabelled_run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="is in use"):
        claimsift.serve(unlabelled_run, taken.getsockname()[1])
    with pytest.raises(InputError, match="holds no results"):
        claimsift.serve(tmp_path, 0)
    (tmp_path / "manifest.json").write_text("{")
    with pytest.raises(InputError, match="cannot be used"):
        claimsift.serve(tmp_path, 0)


@pytest.mark.parametrize(
    ("users", "actors"), [([], ["account"]), (["Team A", "Team B"], ["Team A", "Team B"])]
)
def test_each_printed_address_opens_and_acts_in_its_holders_name(unlabelled_run, tmp_path, users, actors):
    folder = shutil.copytree(unlabelled_run, tmp_path / "results")
    provider_id = claimsift.Results.open(folder).leads["provider_id"][0]
    command = [
        sys.executable,
        "-m",
        "claimsift",
        "serve",
        folder,
        "--port",
        "0",
        *(f"--user={each}" for each in users),
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"LOGNAME": "account"}
    ) as server:
        try:
            for _ in actors:
                address = httpx.URL(
                    re.search(r"http://127\.0\.0\.1:\d+/\?token=\S{32}", server.stdout.readline())[0]
                )
                with httpx.Client(trust_env=False, timeout=120) as tab:
                    assert "20 leads" in tab.get(address, follow_redirects=True).text
                    case = tab.patch(address.join(f"/api/cases/{provider_id}"), json={"note": "Seen"}).json()
        finally:
            server.kill()
    assert [event["actor"] for event in case["history"]] == actors
