"""What modifiers say about a line. The groups are regular expressions for `has_modifier`."""

import polars as pl

from claimsift.sources import Dataset

#: A repeat, another encounter, or a return to the operating room: the line is a service of its own.
DISTINCT = "27|5[89]|7[6-9]|91|X[EPSU]"
#: NCCI's anatomic modifiers: sides, eyelids, fingers, toes and coronary arteries.
ANATOMIC = "[LR]T|E[1-4]|[FT][1-9A]|L[CDM]|R[CI]"
#: A visit that is apart from a procedure: unrelated to it, beyond it, or the decision to operate.
SEPARATE_VISIT = "2[45]|57|FT"
#: A procedure line that buys no after-care: split care, an assistant, a return to the operating room, a
#: surgery centre's own fee, or one component of a test.
NO_GLOBAL_PERIOD = "5[456]|7[348]|8[012]|AS|SG|26|TC"
#: Work that someone else may have done under the clinician's number: a therapy assistant, an intern or junior
#: staff, a nurse practitioner, a resident, a substitute or a team.
BY_OTHERS = "C[OQ]|H[LMNT]|SA|G[CE]|Q[56]"
#: Time that several patients shared.
IN_A_GROUP = "HQ|TT|U[NPQRS]"

#: A line's modifiers less those that only attest to paperwork, which a second submission may add.
WITHOUT_PAPERWORK = pl.col("modifier_text").str.replace_all(r"\b(?:KX|G[AXYZ]|QW)\b| ", "")


def caveat(dataset: Dataset) -> str:
    """Words to add where a modifier could excuse a line, and the files do not give any."""
    return "" if "modifiers" in dataset.columns("claim_lines") else " (the files give no modifiers)"
