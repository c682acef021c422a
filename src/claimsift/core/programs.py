"""The public programs. All that differs from one to the next is in its entry here.

To add a program, add an entry, and a layout for each of its files in `sources/layouts/public.py`.
"""

from dataclasses import dataclass
from typing import Literal

#: The sets of measures in `features/public/measures.py` that only some programs have the columns for.
MeasureSet = Literal["claims", "codes", "charges", "services", "prescriptions", "referrals"]


@dataclass(frozen=True)
class CatalogEntry:
    """A dataset in CMS's catalog."""

    title: str
    identifier: str


@dataclass(frozen=True, eq=False)
class Program:
    """A program with a public line file by provider and code and, for Medicare, a summary by provider."""

    name: str
    title: str
    #: Where `fetch` finds its files. None for a program that is not in CMS's catalog.
    summary_in_catalog: CatalogEntry | None
    lines_in_catalog: CatalogEntry | None
    measure_sets: tuple[MeasureSet, ...]
    #: The kinds of line whose visits are counted apart, each as a SQL condition on a line.
    kinds_of_visit: dict[str, str]
    #: The numbers and categories of Table 2 in Bauder and Khoshgoftaar.
    paper_numbers: tuple[str, ...]
    paper_categories: tuple[str, ...] = ("specialty", "gender")
    #: What its codes stand for, in a sentence.
    code_noun: str = "codes"
    #: Whether its lines are the provider's own services, such as office visits and the drugs given at them.
    #: Otherwise they are claims that others filled on the provider's order.
    is_own_services: bool = False
    #: Whether it has a row for each servicing clinician and month, and nothing on who the provider is.
    is_monthly: bool = False

    @property
    def totals(self) -> str:
        """The canonical table of its summaries."""
        return f"{self.name}_totals"

    @property
    def lines(self) -> str:
        """The canonical table of its line files."""
        return f"{self.name}_spending" if self.is_monthly else f"{self.name}_lines"


_PRACTITIONERS = "Medicare Physician & Other Practitioners - by Provider"
_PRESCRIBERS = "Medicare Part D Prescribers - by Provider"
_REFERRERS = "Medicare Durable Medical Equipment, Devices & Supplies - by Referring Provider"
_OPIOIDS = (
    "codeine|fentanyl|hydrocodone|hydromorphone|levorphanol|meperidine|methadone|morphine|oxycodone"
    "|oxymorphone|tapentadol|tramadol"
)

PROGRAMS = {
    program.name: program
    for program in (
        Program(
            "part_b",
            "Part B",
            CatalogEntry(_PRACTITIONERS, "8889d81e-2ee7-448f-8713-f071038289b5"),
            CatalogEntry(f"{_PRACTITIONERS} and Service", "92396110-2aed-4d63-a6a2-5d6207d46a29"),
            measure_sets=("codes", "charges", "services"),
            kinds_of_visit={"facility": "variant = 'F'"},
            paper_numbers=("services", "patients", "patient_days", "average_charged", "average_paid"),
            is_own_services=True,
        ),
        Program(
            "part_d",
            "Part D",
            CatalogEntry(_PRESCRIBERS, "14d8e8a9-7e9b-4370-a044-bf97c46b4b44"),
            CatalogEntry(f"{_PRESCRIBERS} and Drug", "9552739e-3d05-4c1b-8eff-ecabf391e2e5"),
            measure_sets=("claims", "prescriptions"),
            kinds_of_visit={
                "opioid": rf"code ~* '\b({_OPIOIDS})'",
                # A generic is sold under its ingredient's name.
                "brand": "lower(left(variant, 5)) <> lower(left(code, 5))",
            },
            paper_numbers=("patients", "claims", "fills", "days_supplied", "paid"),
            paper_categories=("specialty",),
            code_noun="drugs",
        ),
        Program(
            "dmepos",
            "DMEPOS",
            CatalogEntry(_REFERRERS, "f8603e5b-9c47-4c52-9b47-a4ef92dfada4"),
            CatalogEntry(f"{_REFERRERS} and Service", "86b4807a-d63a-44be-bfdf-ffd398d5e623"),
            measure_sets=("claims", "codes", "charges", "referrals"),
            kinds_of_visit={"rental": "variant = 'Y'"},
            paper_numbers=("suppliers", "patients", "claims", "services", "average_charged", "average_paid"),
        ),
        Program(
            "medicaid",
            "Medicaid",
            None,
            None,
            measure_sets=("claims", "codes"),
            kinds_of_visit={},
            paper_numbers=(),
            is_monthly=True,
        ),
    )
}
#: The programs that `fetch` downloads and the published studies use.
MEDICARE = {name: program for name, program in PROGRAMS.items() if program.lines_in_catalog}
MONTHLY = [program for program in PROGRAMS.values() if program.is_monthly]
