"""How good a ranking is, in plain words that claim no more than the intervals allow."""

from dataclasses import dataclass
from typing import Any

from claimsift.report.formats import decimal, percent, plural

# A bootstrap over fewer cases than this gives intervals that are too narrow to rest a verdict on.
_FEWEST_CASES = 10

MEASURES = {
    "recall_top_1_percent": "Known cases in the top 1%",
    "recall_top_10_percent": "Known cases in the top 10%",
    "precision_at_list": "Precision at the list's length",
    "auc": "AUC",
    "average_precision": "Average precision",
}


@dataclass(frozen=True)
class Verdict:
    """`tone` is a style of callout: good, caution or plain."""

    tone: str
    headline: str
    text: str


def against_baseline(measure: dict[str, Any]) -> int:
    """1 when a measure is clearly above its baseline, -1 when clearly below, and otherwise 0."""
    return int(measure["difference"]["low"] > 0) - int(measure["difference"]["high"] < 0)


def verdict_on(metrics: dict[str, Any]) -> Verdict:
    """The verdict on the content of metrics.json."""
    if alone := metrics.get("quality_without_baseline"):
        top, auc = alone["recall_top_10_percent"], alone["auc"]
        return Verdict(
            "plain",
            "Measured without a baseline, since the table has no column called paid",
            f"The top 10% hold {percent(top['value'])} of the known cases (95% interval "
            f"{percent(top['low'])} to {percent(top['high'])}). AUC is {decimal(auc['value'])} "
            f"({decimal(auc['low'])} to {decimal(auc['high'])}). The study's report has a baseline.",
        )
    if (quality := metrics["quality"]) is None:
        return Verdict(
            "plain",
            "The quality of this ranking was not measured",
            "That takes both known cases and other providers among those ranked, and reviewed leads do not "
            "count. Known cases come from a label file, or from exclusions that began after the billing.",
        )
    top, auc = quality["recall_top_10_percent"], quality["auc"]
    is_yearly = len(quality["periods"]) > 1
    cases = "a year's known cases" if is_yearly else f"the {plural(quality['positives'], 'known case')}"
    text = (
        f"Reviewing the top 10% of providers finds {percent(top['value'])} of "
        f"{cases}; reviewing the best-paid 10% finds "
        f"{percent(top['baseline']['value'])}. AUC is {decimal(auc['value'])} (95% interval "
        f"{decimal(auc['low'])} to {decimal(auc['high'])}) against {decimal(auc['baseline']['value'])}."
    )
    comparisons = {against_baseline(quality[name]) for name in MEASURES}
    if quality["positives"] < _FEWEST_CASES:
        return Verdict("caution", "Too few known cases to judge this ranking", text)
    if not quality["fair_sample"]:
        caveat = (
            "These count every unlabelled provider as negative, and cases that were found from earlier leads "
            "flatter any ranking like the one that found them."
        )
        return Verdict(
            "caution", "Measured only on confirmed cases, which are no fair sample", f"{text} {caveat}"
        )
    if auc["low"] <= 0.5:
        return Verdict("caution", "Not clearly better than chance at finding the known cases", text)
    if {1, -1} <= comparisons:
        return Verdict("caution", "Better than ranking by dollars paid in some ways, worse in others", text)
    if -1 in comparisons:
        return Verdict("caution", "Worse than ranking by dollars paid", text)
    if against_baseline(auc) == 1:
        return Verdict("good", "Better than ranking by dollars paid", text)
    return Verdict("plain", "Better than chance, but not clearly better than ranking by dollars paid", text)
