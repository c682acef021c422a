from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def outside():
    """The folder of outside data beside the checkout. Tests that need it skip where it is absent."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no outside data beside the checkout")
    return folder


@pytest.fixture(scope="module")
def two_repeats():
    """Cross-fit twice, once with each kind of tree, which trains three times as fast as the default."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("claimsift.leads.training.ranker.REPEATS", 2)
        yield
