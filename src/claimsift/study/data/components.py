"""Babar's reduction of a wide table: principal components, then the original column that leads each."""

from dataclasses import dataclass

import numpy as np

from claimsift.learn.scaling import fit_scaling, scale
from claimsift.learn.table import Array, Schema, Table


@dataclass(frozen=True)
class Components:
    """The principal components of the standardised numbers. Categories pass through untouched."""

    scaling: Array
    axes: Array  # component by column, the widest first

    @classmethod
    def fit(cls, table: Table) -> Components:
        """From training rows, without their labels."""
        scaling = fit_scaling(table, np.ones(len(table)))
        scaled = (scale(piece.numbers[piece.rows], scaling) for piece in table.pieces())
        return cls(scaling, np.linalg.eigh(sum(piece.T @ piece for piece in scaled))[1].T[::-1])

    def strongest(self, count: int) -> list[int]:
        """For each of the first components, its strongest column not yet taken."""
        # Rounded, so that of equal columns the first wins on any machine. A constant column comes last.
        loadings = np.where(self.scaling[1] > 0, np.abs(self.axes[:count]).round(8), -1)
        taken: list[int] = []
        for loading in loadings:
            loading[taken] = -2
            taken.append(int(loading.argmax()))
        return taken

    def select(self, table: Table, count: int) -> Table:
        """The table with only those columns."""
        kept, names = self.strongest(count), table.schema.input_names()
        return _with_numbers(table, table.numbers[table.rows[:, None], kept], [names[each] for each in kept])

    def project(self, table: Table, count: int) -> Table:
        """The table with only what the first components hold of its numbers.

        They stay in their own columns: a learner would standardise the faintest component into a loud one.
        """
        numbers = scale(table.numbers[table.rows], self.scaling) @ self.axes[:count].T @ self.axes[:count]
        return _with_numbers(table, numbers, table.schema.input_names()[: numbers.shape[1]])


def _with_numbers(table: Table, numbers: Array, names: list[str]) -> Table:
    categories = {table.schema.name(at): levels for at, levels in enumerate(table.schema.levels) if levels}
    schema = Schema([*names, *categories], [*[None] * len(names), *categories.values()])
    every = np.arange(len(table), dtype=np.int32)
    return Table(schema, np.ascontiguousarray(numbers, np.float32), table.codes[table.rows], every)
