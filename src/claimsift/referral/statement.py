"""What the investigator says in a referral. The case keeps each version."""

import hashlib
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from claimsift.core.settings import settings_error

LONGEST_NAME, LONGEST_TEXT = 200, 5000


def _with_plain_line_ends(text: str) -> str:
    return "\n".join(text.splitlines())


_Name = Annotated[str, Field(max_length=LONGEST_NAME)]
_Text = Annotated[str, AfterValidator(_with_plain_line_ends), Field(max_length=LONGEST_TEXT)]


class Statement(BaseModel):
    """The investigator's part of a referral. Her words go out as she wrote them."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    to: _Name = Field(default="", description="Whom it is addressed to.")
    sender: _Name = Field(default="", description="Who sends it, and how to reach them.")
    summary: _Text = Field(default="", description="Her own account, and what she asks of the recipient.")
    authority: _Text = Field(default="", description="The contract, policy or regulation that applies.")
    findings: tuple[str, ...] | None = Field(
        default=None, description="The kinds of finding to refer. By default those that stand out."
    )
    ruled_out: dict[str, _Text] = Field(
        default={}, description="For a kind of finding, which innocent explanations she ruled out, and how."
    )
    patient_ids: bool = Field(
        default=False, description="Give the patients' ids, and the audit reviewers' reasons."
    )
    evidence: str | None = Field(default=None, description="The id of the held evidence that it rests on.")

    @field_validator("ruled_out")
    @classmethod
    def _without_blanks(cls, said: dict[str, str]) -> dict[str, str]:
        return {kind: text for kind, text in sorted(said.items()) if text}

    @property
    def revision(self) -> str:
        """A token that changes whenever the statement does."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def changed(self, **changes: Any) -> Self:
        """The statement with these fields changed, or an InputError that lists every fault."""
        try:
            return self.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            raise settings_error(error) from None
