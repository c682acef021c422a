"""A page of a user's own, built from the blocks that the manual names."""

from claimsift.report.blocks import Bar, Panel, Section, Table
from claimsift.report.page import environment


def test_a_section_draws_a_table_and_escapes_its_cells():
    table = Table(["Code", "Share"], [["<99213>", Bar("40%", 0.4)]])
    section = Section("Codes", panels=[Panel("Most billed", table)])
    template = environment().from_string('{% import "blocks.html" as blocks %}{{ blocks.section(item) }}')
    page = template.render(item=section)
    assert all(part in page for part in ("Most billed", "&lt;99213&gt;", "40%"))
