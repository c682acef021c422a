"""What a user asks of a sample: which claims it is drawn from, and how many are drawn."""

from collections.abc import Sequence
from datetime import date
from typing import Self, TypedDict, Unpack

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from claimsift.audit.statistics.design import ERROR_RATE
from claimsift.core.errors import InputError
from claimsift.core.settings import settings_error


class Options(TypedDict, total=False):
    """The keyword arguments of `propose` and `draw`. `Request` says what each means."""

    finding: str | None
    codes: str | Sequence[str] | None
    since: str | date | None
    until: str | date | None
    size: int | None
    precision: float | None
    strata: int | None
    error_rate: float
    spares: int
    seed: float | None


def parse_share(text: str) -> float:
    """A tenth, from 10%, 10 or 0.1."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        raise InputError(f"The precision is {text!r}. Write it as 10% or 0.1.") from None
    return number / 100 if "%" in text or number >= 1 else number


class Request(BaseModel):
    """The scope and the wishes for the design, checked together."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    provider: str
    #: Only the lines that this kind of finding puts in question.
    finding: str | None = None
    #: Only the lines with one of these codes.
    codes: tuple[str, ...] = ()
    #: The first and last start date of the claims.
    since: date | None = None
    until: date | None = None
    #: How many claims to review, or else how far below the estimate its limit should lie, as a share.
    size: int | None = Field(None, ge=2)
    precision: float | None = Field(None, gt=0, lt=1)
    strata: int | None = Field(None, ge=1, le=12)
    #: The share of claims that the design assumes to be wrong.
    error_rate: float = Field(ERROR_RATE, gt=0, lt=1)
    #: Further claims to draw in each stratum.
    spares: int = Field(0, ge=0)
    seed: float | None = Field(None, ge=0, lt=1e10)

    @field_validator("codes", mode="before")
    @classmethod
    def _one_code_or_several(cls, codes: object) -> object:
        return (codes,) if isinstance(codes, str) else codes or ()

    @field_validator("codes")
    @classmethod
    def _in_capitals(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({code.strip().upper() for text in codes for code in text.split(",")}))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.size and self.precision:
            raise ValueError("give a size or a precision, not both")
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"since ({self.since}) is after until ({self.until})")
        return self

    @classmethod
    def of(cls, provider: str, **options: Unpack[Options]) -> Self:
        """A checked request, or one error that lists every fault."""
        try:
            return cls.model_validate({"provider": provider, **options})
        except ValidationError as error:
            raise settings_error(error) from None
