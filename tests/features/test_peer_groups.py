from datetime import date

import polars as pl

from claimsift.core.norms import Norms
from claimsift.features.peers.groups import assign_peer_groups
from claimsift.features.table import feature_tables
from tests.frames import dataset_of

#: How many providers bill each code, and their specialty.
KINDS = {"99213": (12, "Family"), "90999": (8, None), "H0020": (1, "Clinic"), "99214": (1, "Geriatrics")}


def plan(folder):
    rows = pl.DataFrame(
        {"provider_id": f"{code}-{number}", "claim_id": f"{code}-{number}-{day}", "code": code}
        | {"specialty": specialty, "patient_id": f"P{day % 9}", "start_date": date(2023, 1 + day % 12, 1)}
        | {"paid": 900.0 if code == "H0020" else 50.0 + number}
        for code, (count, specialty) in KINDS.items()
        for number in range(count)
        for day in range(24)
    )
    lines = rows.select("provider_id", "claim_id", "patient_id", "code", "paid")
    return dataset_of(folder, claims=rows.drop("code"), claim_lines=lines)


def test_peers_share_a_specialty_or_else_their_codes_and_are_never_everybody(tmp_path):
    groups = dict(assign_peer_groups(plan(tmp_path), Norms()).rows())
    assert groups["99213-0"] == groups["99214-0"] == "Family"
    assert {groups[f"90999-{number}"] for number in range(8)} == {"billers of 90999"}
    assert groups["H0020-0"] is None


def test_a_provider_without_peers_has_no_dollars_above_them(tmp_path):
    ((_, table),) = feature_tables(plan(tmp_path), Norms(), pl.DataFrame())
    excess = dict(table["provider_id", "excess"].rows())
    assert excess["H0020-0"] == 0
    assert excess["90999-7"] == 24 * (57 - 53.5)


def test_practices_that_all_hold_visits_are_told_apart_by_their_other_services(tmp_path):
    lines = pl.DataFrame(
        {"provider_id": f"{other}-{number}", "claim_id": f"{other}-{number}-{day}", "patient_id": "P"}
        | {"code": "99213" if day % 3 else other}
        for other in ("99214", "96413", "93000")
        for number in range(5)
        for day in range(9)
    )
    claims = lines.drop("code").with_columns(start_date=date(2023, 1, 1), paid=50.0)
    groups = assign_peer_groups(dataset_of(tmp_path, claims=claims, claim_lines=lines), Norms())
    assert dict(groups["peer_group"].value_counts().rows()) == {
        f"billers of {code}": 5 for code in ("99213", "96413", "93000")
    }
