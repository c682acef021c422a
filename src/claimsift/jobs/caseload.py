"""Report on a results folder's cases."""

from datetime import date
from pathlib import Path

from claimsift.cases import Store
from claimsift.cases.caseload import Caseload, caseload_of
from claimsift.core.addresses import local_path
from claimsift.core.files import new_folder
from claimsift.core.spreadsheets import write_csv
from claimsift.jobs.results import Results
from claimsift.report.caseload import context
from claimsift.report.page import write_page


def caseload(results: Results | str | Path, out: str | Path | None = None) -> Caseload:
    """The cases opened and closed, their age, their dollars, and how each kind of finding turned out.

    Parameters
    ----------
    results
        The results of `run` or `score`, or their folder.
    out
        A new or empty folder for `caseload.html`, `cases.csv`, `months.csv` and `findings.csv`.

    Examples
    --------
    >>> import claimsift
    >>> from claimsift.cases import Change, Store
    >>> results = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> Store(results.folder).record("A", status=Change("new", "confirmed"), identified=Change("", "900"))
    >>> claimsift.caseload(results).months.select("opened", "confirmed", "identified").rows()
    [(1, 1, Decimal('900.00'))]
    """
    folder = None if out is None else local_path(out, "The report's folder")
    load = caseload_of(Store(Results.with_cases(results).folder), date.today())
    if folder:
        mark = {"simulated": True} if load.simulated else {}
        with new_folder(folder, "a report") as draft:
            write_page(draft / "caseload.html", "caseload/page.html", **context(load))
            for name, table in load.tables.items():
                write_csv(table.with_columns(**mark), draft / f"{name}.csv")
    return load
