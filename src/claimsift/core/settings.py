"""Every setting of a job, checked together."""

from collections.abc import Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self, TypedDict, Unpack

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    field_validator,
    model_validator,
)

from claimsift.core.addresses import as_text, readable_path
from claimsift.core.errors import InputError

LabelRules = Literal["default", "neural", "rarity"]
RankedBy = Literal["biller", "rendering", "tax-id"]
#: A file on this machine, or an object in S3.
InputPath = Annotated[
    Path, AfterValidator(lambda path: readable_path(path, "It")), PlainSerializer(as_text, when_used="json")
]


class Options(TypedDict, total=False):
    """The keyword arguments that jobs take. `Settings` says what each means."""

    top: int | None
    seed: int
    labels: str
    revocations: bool
    drug_felonies: bool
    year: int | None
    mapping: str | Path | None
    run_queries: bool
    skip_bad_rows: bool
    day_first: bool | None
    since: str | date | None
    until: str | date | None
    cases: str | Path | Sequence[str | Path] | None
    by: str | None
    rules: str | Path | None


class Settings(BaseModel):
    """How to read, label and rank."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: How many providers can be reviewed. By default 1% of them, from 50 to 1,000.
    top: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, lt=2**31)
    #: Which exclusions make a provider-year positive.
    labels: LabelRules = "default"
    #: Also count CMS revocations for cause, and 1128(a)(4) exclusions.
    revocations: bool = False
    drug_felonies: bool = False
    #: Files that list confirmed cases, with no column for a verdict.
    cases: tuple[InputPath, ...] = ()
    #: The year of public files without a year column, whatever their names say.
    year: int | None = Field(None, ge=1990, le=2100)
    #: A TOML file that names the columns of claims in a layout of their own.
    mapping: InputPath | None = None
    #: Whether to run the mapping's queries. If not, it only names the columns of files.
    run_queries: bool = True
    skip_bad_rows: bool = False
    #: For files whose own dates do not show whether 01/02 is in February.
    day_first: bool | None = None
    #: The first and last start date of the claims to use.
    since: date | None = None
    until: date | None = None
    #: Who is ranked in claims. By default it is billers or, in `score`, those whom the model ranked.
    by: RankedBy | None = None
    #: A TOML file of the user's own rules, and of changes to the built-in ones.
    rules: InputPath | None = None

    @field_validator("cases", mode="before")
    @classmethod
    def _one_file_or_several(cls, cases: object) -> object:
        return (cases,) if isinstance(cases, str | PathLike) else cases or ()

    @model_validator(mode="after")
    def _window_is_in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"since ({self.since}) is after until ({self.until})")
        return self

    @classmethod
    def of(cls, **options: Unpack[Options]) -> Self:
        """Checked settings, or one error that lists every fault."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise settings_error(error) from None


def settings_error(error: ValidationError) -> InputError:
    """One error that lists every fault in some settings."""
    faults = (": ".join([*map(str, fault["loc"]), fault["msg"].rstrip(".")]) for fault in error.errors())
    return InputError(f"Change these settings. {'. '.join(faults)}.")
