"""The manual is true: its commands run, its options exist and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from claimsift.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = [
    "README.md",
    "docs/tutorial.md",
    "docs/public-data.md",
    "docs/claims.md",
    "docs/commands.md",
    "docs/audit.md",
    "docs/referrals.md",
    "docs/medicaid.md",
]


def text(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_runs_from_top_to_bottom(guide, tmp_path, monkeypatch):
    """Fenced blocks run. Indented ones need a network, a browser or the reader's own files."""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text(ROOT / guide), re.DOTALL | re.MULTILINE)
    assert blocks
    monkeypatch.chdir(tmp_path)
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                done = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], catch_exceptions=False)
                assert done.exit_code == 0, done.output


def test_every_command_in_the_manual_has_the_options_shown():
    lines = [line for page in PAGES for line in re.findall(r"^(?: {4})+claimsift (\w.*)", text(page), re.M)]
    assert lines
    for line in lines:
        command, words = get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
