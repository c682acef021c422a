"""Word a referral. It says what the billing shows and what the investigator stated, and nothing more."""

from collections.abc import Iterator
from datetime import date, datetime

import polars as pl

from claimsift.audit.casework import Standing
from claimsift.cases import Event
from claimsift.cases.changes import line_totals
from claimsift.cases.snapshot import Finding
from claimsift.findings import RULES
from claimsift.referral.case_file import CaseFile
from claimsift.referral.document import Block, Document, Facts, Heading, Paragraph, Row, Table
from claimsift.referral.lines import shown
from claimsift.report.evidence import ROLE_TITLES
from claimsift.report.formats import count, exact_money, percent, plural

_LIMITS = (
    "This referral asks for further review. It reports what billing records show, and draws no "
    "conclusion about why they show it."
)
_FACT = "This can be checked line by line, and is as reliable as the records that it compares."
_PATTERN = "This is a statistical pattern. It does not show that any one claim is wrong."
_NO_PROOF = "This is a pattern, and no proof that any claim is wrong."
_COMMON = "It is no more than providers of this size often have."
_OTHER_EVIDENCE = "That was said of another analysis, and may not cover all the billing in this one."
_STILL_OPEN = "Any explanation that the statement does not address remains open."


def document_of(file: CaseFile, lines: pl.DataFrame | None, day: date) -> Document:
    """The referral of a case on a `day`, with the `lines` that may be sent."""
    summary = file.evidence.summary
    simulated = summary.simulated or any(each.audit and each.audit.plan.simulated for each in file.audits)
    blocks = [
        *[Paragraph("The provider and its billing are made up.", "Simulated data.")] * simulated,
        _cover(file, lines, day),
        *_overview(file, lines),
        *(
            block
            for number, each in enumerate(file.findings, 1)
            for block in _finding(file, number, each, lines)
        ),
        *_audits(file.audits),
        *_history(file),
        *_enclosures(file, lines),
    ]
    footer = "Simulated data" if simulated else "Confidential: may hold patients' health information"
    return Document(f"Referral: {summary.name or file.provider}", blocks, f"{footer} · {file.provider}")


def _day(moment: datetime) -> str:
    return str(moment.astimezone().date())


def _cover(file: CaseFile, lines: pl.DataFrame | None, day: date) -> Facts:
    summary, statement = file.evidence.summary, file.statement
    role = None if summary.period else ROLE_TITLES.get(summary.role or "")
    who = (summary.name, file.provider, role, summary.specialty, summary.state)
    source = "public files of totals, which hold no claims" if summary.period else "paid claims"
    pairs = [
        ("To", statement.to),
        ("From", statement.sender),
        ("Date", str(day)),
        ("Provider", " · ".join(filter(None, who))),
        ("Period", _period(file.findings, lines) or _audited_period(file.audits)),
        (
            "Source",
            f"An analysis of {source}" + (f", made on {_day(summary.created)}" if summary.created else ""),
        ),
    ]
    return Facts([pair for pair in pairs if pair[1]])


def _span(first: object, last: object) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _period(findings: list[Finding], lines: pl.DataFrame | None) -> str:
    if lines is not None and len(days := lines.drop_nulls("amount")["service_date"].drop_nulls()):
        return _span(days.min(), days.max())
    return ", ".join(map(str, sorted({each.period for each in findings if each.period})))


def _audited_period(audits: list[Standing]) -> str:
    scopes = [each.audit.plan.scope for each in audits if each.audit]
    return (
        _span(min(each.first_day for each in scopes), max(each.last_day for each in scopes)) if scopes else ""
    )


def _title(finding: Finding) -> str:
    return f"{finding.title}, {finding.period}" if finding.period else finding.title


def _allegation(finding: Finding) -> str:
    if finding.kind in RULES:
        return RULES[finding.kind].allegation
    more = "" if finding.is_fact else " more often than at similar providers"
    return f"Claims match the sender's own rule “{finding.title}”{more}."


def _overview(file: CaseFile, lines: pl.DataFrame | None) -> Iterator[Block]:
    yield Heading("Summary")
    for number, finding in enumerate(file.findings, 1):
        said = [
            _allegation(finding),
            *[_NO_PROOF] * (not finding.is_fact),
            *[_COMMON] * (not finding.strength),
        ]
        yield Paragraph(" ".join(said), f"{number}. {_title(finding)}.")
    if lines is not None and len(questioned := lines.drop_nulls("amount")):
        total = line_totals(questioned).row(0, named=True)
        once = ", counting each line once" if len(file.findings) > 1 else ""
        yield Paragraph(
            f"{exact_money(total['amount'])} on {plural(total['lines'], 'line')}{once}. Dollars in question "
            f"are not an overpayment.{_paid_to_others(file, questioned)}",
            "In question.",
        )
    appraised = [each for each in file.audits if each.appraisal]
    for each in appraised:
        assert each.appraisal
        words = each.appraisal.in_words
        yield Paragraph(f"{words.review} {words.conclusion}", f"Audit {each.step.id}.")
    if not appraised:
        yield Paragraph("None is estimated here, since the case has no finished audit.", "Overpayment.")
    case = file.case
    recorded = {"identified as overpaid": case.identified, "recovered": case.recovered}
    if amounts := [
        f"{exact_money(float(value))} {name}" for name, value in recorded.items() if value is not None
    ]:
        yield Paragraph(f"{', and '.join(amounts)}.", "Recorded by the sender.")
    if file.statement.summary:
        yield Paragraph(file.statement.summary, "The sender's account.", "quote")
    if file.statement.authority:
        yield Paragraph(file.statement.authority, "The authority that the sender relies on.", "quote")
    yield Paragraph(_LIMITS)


def _paid_to_others(file: CaseFile, questioned: pl.DataFrame) -> str:
    others = questioned.filter(pl.col("biller_id") != file.provider)
    if others.is_empty():
        return ""
    which = "They were" if len(others) == len(questioned) else "Some were"
    billers = plural(others["biller_id"].n_unique(), "other id")
    return f" {which} billed under {billers}, and not under this provider's."


def _finding(file: CaseFile, number: int, finding: Finding, lines: pl.DataFrame | None) -> Iterator[Block]:
    own = None if lines is None or file.lines_of(finding) is None else lines.filter(kind=finding.kind)
    yield Heading(f"Finding {number}: {_title(finding)}")
    yield Paragraph(finding.detail, "What the billing shows.")
    weight = [_FACT if finding.is_fact else _PATTERN, *[_COMMON] * (not finding.strength)]
    yield Paragraph(" ".join(weight), "How far that goes.")
    if period := _period([finding], own):
        yield Paragraph(f"{period}.", "Period.")
    if finding.kind in RULES:
        yield Paragraph(RULES[finding.kind].standard, "The general standard.")
    if dropped := file.dropped(finding):
        latest = _day(datetime.fromisoformat(file.results.manifest["created"]))
        yield Paragraph(
            f"The latest analysis, of {latest}, no longer questions {count(dropped)} of these lines. "
            "They may have been corrected, or lie outside its files.",
            "Since then.",
        )
    yield from _explanations(file, finding)
    if own is not None:
        yield Heading("Evidence", 2)
        yield from shown(own)


def _explanations(file: CaseFile, finding: Finding) -> Iterator[Block]:
    yield Heading("Innocent explanations", 2)
    if finding.innocent:
        yield Paragraph(finding.innocent, "The usual ones.")
    if event := file.ruling(finding.kind):
        # The answer may be that none could be, so the lead must not say that any was.
        who = event.actor or "the investigator"
        lead = f"Asked which were ruled out, {who} stated on {_day(event.at)}:"
        yield Paragraph(file.statement.ruled_out[finding.kind], lead, "quote")
        then, now = file.spoken_of(event), file.evidence.summary
        is_of_other = (then.run, then.created) != (now.run, now.created)
        yield Paragraph(" ".join([*[_OTHER_EVIDENCE] * is_of_other, _STILL_OPEN]))
    else:
        yield Paragraph("The investigator has not stated that any was ruled out.")


def _audits(audits: list[Standing]) -> Iterator[Block]:
    if audits:
        yield Heading("Audit" if len(audits) == 1 else "Audits")
    if len(audits) > 1:
        yield Paragraph(
            "These are all the audits of the case. They may cover the same claims, "
            "so their amounts are not added up."
        )
    for each in audits:
        assert each.audit
        assert each.progress
        plan, appraisal = each.audit.plan, each.appraisal
        if len(audits) > 1:
            yield Heading(f"Audit {plan.id}", 2)
        pairs = [
            (
                "Frame",
                f"{plan.scope}: {plural(plan.design.claims, 'claim')}, {exact_money(plan.design.paid)} paid",
            )
        ]
        if appraisal:
            yield Paragraph(
                f"{appraisal.in_words.remarks} Nothing is projected beyond the frame.".strip(),
                appraisal.in_words.conclusion,
            )
            rate = map(
                percent, (appraisal.error_rate, appraisal.error_rate_lower, appraisal.error_rate_upper)
            )
            pairs += [
                (
                    "Reviewed",
                    f"{plural(appraisal.size, 'claim')}: {count(appraisal.errors)} overpaid and "
                    f"{count(appraisal.underpaid)} underpaid, for a net {exact_money(appraisal.found)}",
                ),
                ("Error rate", "{} of the frame's claims ({} to {} at 90% confidence)".format(*rate)),
                (
                    "Estimate",
                    f"{exact_money(appraisal.estimate)}, "
                    f"with a standard error of {exact_money(appraisal.standard_error)}",
                ),
                (
                    "Lower limit",
                    f"{exact_money(appraisal.lower_limit)}, one-sided at 90%, by the method of RAT-STATS",
                ),
                ("To demand", exact_money(appraisal.demand)),
            ]
        else:
            reviewed = f"{count(each.progress.reviewed)} of {plural(each.progress.size, 'drawn claim')}"
            yield Paragraph(
                f"It has no current appraisal, so it supports no amount. Reviewed so far: {reviewed}."
            )
        yield Facts([*pairs, ("Seed", str(plan.seed)), ("Plan's fingerprint", plan.fingerprint)])


def _happening(event: Event) -> str | None:
    """An event in words, or None for one that stays in the unit, as notes and owners do."""
    if event.field == "status":
        return f"Status set to {event.value}"
    if event.field == "audit":
        return str(event.audit)
    if event.field == "referred_to":
        return f"Referred to {event.value}" if event.value else "Record of a referral removed"
    if event.field in ("identified", "recovered"):
        return f"Dollars {event.field}: {exact_money(float(event.value)) if event.value else 'removed'}"
    return None


def _history(file: CaseFile) -> Iterator[Block]:
    told = [(file.history[0], "Case opened"), *((each, _happening(each)) for each in file.history)]
    yield Heading("History of the case")
    yield Table(
        ["Date", "Who", "What"], [Row([_day(each.at), each.actor or "", text]) for each, text in told if text]
    )


def _enclosures(file: CaseFile, lines: pl.DataFrame | None) -> Iterator[Block]:
    patients = (
        "Patients are given by their ids"
        if file.statement.patient_ids
        else "Patients are numbered for this referral, and the sender can identify each from its claims"
    )
    pairs = [] if lines is None else [("evidence.csv", f"Every line of the findings. {patients}")]
    reasons = " and the reviewer's reason" if file.statement.patient_ids else ""
    audit_files = f"A folder with the appraisal, with each reviewed claim{reasons}, and the frame"
    pairs += [(f"audit-{each.step.id}", audit_files) for each in file.audits if each.appraisal]
    if pairs:
        yield Heading("Enclosures")
        yield Facts(pairs)
