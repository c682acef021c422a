"""The tree is as the architecture page says, and the examples in its docstrings run."""

import doctest
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import grimp
import pytest

import claimsift
from claimsift.core.tables import CLAIM_LINES, CLAIMS, COVERAGE, LINES, PATIENTS, PRESCRIPTIONS
from claimsift.findings import RULES

SOURCE = Path(claimsift.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


def test_imports_form_no_circle_between_the_modules_or_folders_of_any_package():
    graph = grimp.build_graph("claimsift", cache_dir=None)
    siblings = {}
    for module in graph.modules:
        for imported in graph.find_modules_directly_imported_by(module):
            pairs = zip(module.split("."), imported.split("."), strict=False)
            depth = next((place for place, (one, other) in enumerate(pairs) if one != other), None)
            if depth:
                one, other = (".".join(name.split(".")[: depth + 1]) for name in (module, imported))
                siblings.setdefault(one, set()).add(other)
    order = list(TopologicalSorter(siblings).static_order())
    assert order.index("claimsift.web.state") < order.index("claimsift.web.views")


def test_each_rule_is_one_file_named_for_its_kind():
    files = {
        path.stem
        for folder in ("claims", "general", "public")
        for path in (SOURCE / "findings" / folder).glob("[a-z]*.py")
    }
    assert files <= RULES.keys()
    for kind, rule in RULES.items():
        assert type(rule).__module__.endswith(f".{kind}")
        assert set(rule.proof) <= {*CLAIMS, *CLAIM_LINES, *COVERAGE, *PATIENTS, *PRESCRIPTIONS, *LINES}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch):
    for number, example in enumerate(doctest.DocTestFinder().find(import_module(name))):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        assert not doctest.DocTestRunner().run(example).failed


NEW_PROGRAM = """
from dataclasses import replace
from pathlib import Path

from claimsift.core.programs import PROGRAMS

PROGRAMS["dental"] = replace(PROGRAMS["dmepos"], name="dental", title="Dental")

from claimsift.features.paper import paper_tables
from tests.made_up import Ranking, part_b

ranking = Ranking(Path(sys.argv[1]), dental_totals=part_b(300)[0])
print(list(paper_tables(ranking.analysis.dataset)), ranking.leads()["reasons"][0][0])
"""


def test_a_public_program_takes_one_entry(tmp_path):
    command = [sys.executable, "-c", f"import sys{NEW_PROGRAM}", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("['dental']")
    assert "Dental" in done.stdout
