"""Record a case's dollars, and where it was referred."""

from decimal import Decimal
from pathlib import Path

from claimsift.cases import Case, Change, Store
from claimsift.cases.outcome import LONGEST_RECIPIENT, plain_dollars, with_status
from claimsift.cases.store import login_name
from claimsift.core.errors import InputError
from claimsift.jobs.results import Results
from claimsift.jobs.snapshots import snapshot_of


def record(
    results: Results | str | Path,
    provider: str,
    *,
    identified: Decimal | float | str | None = None,
    recovered: Decimal | float | str | None = None,
    referred_to: str | None = None,
    actor: str | None = None,
) -> Case:
    """Record a case's dollars and its recipient, all or none, and return the case as it then stands.

    What you leave out stays as it is, and empty text removes a value.

    Parameters
    ----------
    results, provider
        The results or their folder, and whose case it is.
    identified, recovered
        All the dollars found to be overpaid, and all those paid back so far. Each replaces the earlier total.
    referred_to
        Where the case was sent. This marks a new or reviewing case as referred.
    actor
        Whom the history names. By default the user's account.

    Examples
    --------
    >>> import claimsift
    >>> results = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> case = claimsift.record(results, results.leads["provider_id"][0], identified=900, referred_to="OIG")
    >>> case.status, case.identified
    ('referred', Decimal('900.00'))
    """
    results = Results.with_cases(results)
    store = Store(results.folder)
    case = store.case(provider)
    evidence = None if case.snapshot else snapshot_of(results, provider)
    if not (case.updated or evidence):
        raise InputError(f"{results.folder} has no case, score or finding for {provider!r}.")
    wanted = {
        name: plain_dollars(dollars) if isinstance(dollars, str) else f"{dollars:.2f}"
        for name, dollars in {"identified": identified, "recovered": recovered}.items()
        if dollars is not None
    }
    if referred_to is not None:
        wanted["referred_to"] = referred_to.strip()
        if len(wanted["referred_to"]) > LONGEST_RECIPIENT:
            raise InputError(f"The recipient's name can have at most {LONGEST_RECIPIENT} characters.")
    if changes := {name: Change(None, value) for name, value in wanted.items() if value != case.text(name)}:
        store.record(
            provider, actor=actor or login_name(), snapshot=evidence, note="", **with_status(case, changes)
        )
    return store.case(provider)
