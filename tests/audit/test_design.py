from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claimsift import InputError
from claimsift.audit.statistics.design import design
from claimsift.audit.statistics.estimates import Sampled, project
from claimsift.audit.statistics.strata import boundaries

SKEWED = np.sort(np.random.default_rng(0).lognormal(5, 1.3, 5000).round(2))


def test_boundaries_are_the_best_of_all():
    paid = SKEWED[::250]

    def cost(cuts):
        return sum(
            (high - low) * np.append(paid[low:high], [0] * (high - low)).std() for low, high in pairwise(cuts)
        )

    assert boundaries(paid, 3, 0.5) == min(
        ([0, *cuts, 20] for cuts in combinations(range(1, 20), 2)), key=cost
    )


def test_the_expected_precision_is_what_audits_then_get():
    planned, random = design(SKEWED, precision=0.15), np.random.default_rng(1)
    strata = np.split(SKEWED, np.cumsum([stratum.claims for stratum in planned.strata])[:-1])

    def margin():
        drawn = (
            random.choice(paid, each.size, replace=False)
            for paid, each in zip(strata, planned.strata, strict=True)
        )
        pairs = zip(strata, drawn, strict=True)
        found = project([Sampled(len(paid), own * random.integers(2, size=len(own))) for paid, own in pairs])
        return found.estimate - found.limits()[0]

    assert 0.14 < planned.expected_precision <= 0.15
    assert np.mean([margin() for _ in range(200)]) / (SKEWED.sum() / 2) == pytest.approx(0.15, abs=0.01)
    assert planned.size < design(SKEWED, precision=0.15, strata=1).size / 3


def test_claims_that_dwarf_the_rest_are_all_reviewed():
    top = design(np.append(SKEWED, [1e5, 3e5, 2e6]), size=60, strata=3).strata[-1]
    assert (top.lowest, top.claims, top.size) == (1e5, 3, 3)


def test_equal_payments_need_no_strata():
    assert [stratum.size for stratum in design(np.full(1000, 75.0), size=40, strata=3).strata] == [40]


def test_a_size_that_cannot_fill_the_strata_is_refused():
    with pytest.raises(InputError, match="too small for 4 strata"):
        design(SKEWED, size=5, strata=4)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 300) | st.integers(1, 10**8), min_size=1, max_size=80),
    st.none() | st.integers(16, 100),
    st.none() | st.integers(1, 4),
)
def test_every_claim_is_in_one_stratum_that_can_be_appraised(cents, size, strata):
    paid = np.array(cents) / 100
    planned = design(paid, size, strata=strata)
    assert planned.claims == len(paid)
    assert size is None or planned.size == min(size, len(paid))
    assert len(planned.strata) <= (strata or 5)
    for stratum in planned.strata:
        assert ((paid >= stratum.lowest) & (paid <= stratum.highest)).sum() == stratum.claims
        assert min(2, stratum.claims) <= stratum.size <= stratum.claims
