import os
import socket
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def no_real_aws():
    """Replace the developer's AWS settings with dummy ones and a closed port, so no test can reach AWS."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy-id",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def outside():
    """The folder of outside data beside the checkout. Tests that need it skip where it is absent."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no outside data beside the checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def two_repeats():
    """Cross-fit twice, once with each kind of tree, which trains three times as fast as the default.

    Commands that run in a process of their own keep the default.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("claimsift.leads.training.ranker.REPEATS", 2)
        yield
