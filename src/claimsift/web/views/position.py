"""Where a provider stands in the view of the queue that it was opened from."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl

from pydantic import ValidationError

from claimsift.web.state.run import Run
from claimsift.web.views.case_list import CaseList
from claimsift.web.views.queue import PAGE, Filters, select


@dataclass(frozen=True)
class Position:
    """A provider's place in a view, from 1, and its neighbours. It has none if the view cannot hold it."""

    filters: Filters
    place: int | None = None
    total: int = 0
    before: str | None = None
    after: str | None = None

    @classmethod
    def of(cls, run: Run, case_list: CaseList, query: str, provider_id: str) -> Self:
        """`query` is the view's `Filters.query`. One that cannot be read is taken for the leads."""
        try:
            filters = Filters.model_validate(dict(parse_qsl(query)))
        except ValidationError:
            filters = Filters.model_validate({})
        # A new status may take the provider out of the view, and Next must still go on from where it was.
        ids = select(run, case_list, filters, keeping=provider_id).ids()
        if (index := ids.index_of(provider_id)) is None:
            return cls(filters)
        before, after = (ids[each] if 0 <= each < len(ids) else None for each in (index - 1, index + 1))
        return cls(filters, index + 1, len(ids), before, after)

    @property
    def parameters(self) -> dict[str, object]:
        """The parameters of the view's page that lists the provider."""
        return self.filters.parameters(page=((self.place or 1) - 1) // PAGE + 1)
