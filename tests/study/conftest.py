import pytest

from claimsift import study
from claimsift.study.execution import scheduler
from tests.study import made


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The results of a small study of a table in which providers repeat."""
    folder = tmp_path_factory.mktemp("small")
    file, table = made.write(folder, made.providers())
    return study.run(file, table, folder / "out", target="fraud", group="npi")


@pytest.fixture
def performed(monkeypatch):
    """Every fit that is really done, in a list that grows."""
    fits, perform = [], scheduler.perform

    def counted(folder, fit):
        fits.append(fit)
        return perform(folder, fit)

    monkeypatch.setattr(scheduler, "perform", counted)
    return fits


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than these tests' fits."""
    monkeypatch.setattr("claimsift.study.job.write_report", lambda *_: None)
