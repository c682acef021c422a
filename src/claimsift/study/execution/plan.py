"""Which of a study's cells the input allows, and the rankings that stand beside them."""

from collections import Counter
from collections.abc import Iterator

from claimsift.core.errors import InputError
from claimsift.report.formats import plural
from claimsift.study.data.inputs import GIVEN, Inputs
from claimsift.study.data.samples import BY_PROVIDER, BY_ROW
from claimsift.study.data.tables import StudyTable
from claimsift.study.spec.cells import Cell, Study
from claimsift.study.spec.learners import BEST_COLUMN, PAID, RANKER

type Plan = list[tuple[Cell, StudyTable]]


def plan(study: Study, inputs: Inputs) -> tuple[Plan, list[str]]:
    """The cells that can run, each with its table, then the references; and what was left out, in words."""
    kept: dict[str, tuple[Cell, StudyTable]] = {}
    left_out: dict[str, str] = {}
    main = next(iter([*inputs.tables, *inputs.absent]))
    for cell in study.cells:
        name = GIVEN if inputs.roles else cell.table or main
        if inputs.roles:  # the one table stands for all that the study names
            factors = {factor: level for factor, level in cell.factors.items() if factor != "table"}
            cell = cell.model_copy(update={"factors": factors})
        if not (table := inputs.tables.get(name)):
            left_out[cell.name] = f"{name}: {inputs.absent[name]}"
        elif cell.positives != "all" and cell.positives >= table.positives:
            left_out[cell.name] = f"{name} with {cell.positives} positives: it has only {table.positives}"
        else:
            kept.setdefault(cell.name, (cell, table))
    reasons = Counter(left_out.values())
    if not kept:
        raise InputError(f"No cell can run. {'. '.join(reasons)}. Add labelled data.")
    own = list(kept.values())
    return [*own, *_references(own)], [f"{reason} ({plural(n, 'cell')})" for reason, n in reasons.items()]


def splits_of(table: StudyTable) -> tuple[str, ...]:
    """By row, and with providers held apart where that is another thing."""
    return (BY_ROW, BY_PROVIDER) if table.is_grouped and table.providers < table.rows else (BY_ROW,)


def _references(own: Plan) -> Iterator[tuple[Cell, StudyTable]]:
    """For each kind of test rows that the cells use, the references on the very same rows."""
    by_repeats = sorted(own, key=lambda each: each[0].repeats)
    longest = {(table.name, cell.positives, cell.design): (cell, table) for cell, table in by_repeats}
    for (name, positives, design), (cell, table) in longest.items():
        learners = [PAID] if PAID in table.references else [BEST_COLUMN] * bool(table.numbers)
        # The ranker learns from every positive, which would be unfair to cells that get only a few.
        learners += [RANKER] * (RANKER in table.references and positives == "all")
        shared = cell.model_dump(include={"positives", "folds", "hold_out", "repeats"})
        for learner in learners:
            factors = {"learner": learner, "table": name, "positives": str(positives), "design": design}
            yield Cell(factors=factors, learner=learner, **shared), table
