"""A study, as its cells: each is one learner with its settings, and how to train and test it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from claimsift.core.programs import MEDICARE
from claimsift.core.settings import LabelRules
from claimsift.study.spec.learners import REFERENCES, Span

if TYPE_CHECKING:
    TableName = str
else:
    TableName = Literal[*MEDICARE, "combined", "claims"]
Count = Annotated[int, Field(ge=1, le=10_000)]
Share = Annotated[float, Field(gt=0, lt=1)]


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Protocol(_Checked):
    """The keys of a cell that are not its learner's."""

    #: By default the input's main table.
    table: TableName | None = None
    #: Keep only this many positive rows, drawn afresh in each repeat.
    positives: Literal["all"] | Annotated[int, Field(ge=10)] = "all"
    folds: int = Field(default=5, ge=2, le=100)
    #: Test on this share of the rows, in place of cross-validation.
    hold_out: Share | None = None
    #: Fresh splits, and fits with fresh seeds on each.
    repeats: Count = 3
    runs: Count = 1
    #: Tuning is judged on this many fresh shares of the training rows.
    validations: Count = 3
    validation_share: Share = 0.25
    #: Counts of principal components to try. The best keeps one column for each.
    components: list[Count] = []
    #: How many random settings to try, and where to draw them from.
    draws: int = Field(default=0, ge=0, le=10_000)
    space: dict[str, Annotated[list[Any], Field(min_length=1)] | Span] = {}
    threshold: Literal["g_mean", "tpr_tnr", "f1"] | None = None
    threshold_step: float | None = Field(default=None, ge=1e-7, le=1)
    threshold_on: Literal["validation", "training"] = "validation"


class Cell(Protocol):
    """One point of a grid."""

    #: The cell's level of everything that its grid varies.
    factors: dict[str, str]
    learner: str
    settings: dict[str, Any] = {}

    @property
    def name(self) -> str:
        """Its levels, as in ROS-4/2 layers."""
        return "/".join(self.factors.values()) or self.learner

    @property
    def design(self) -> str:
        """How its rows are split, as in 80:20 or 5-fold."""
        if self.hold_out:
            return f"{100 - 100 * self.hold_out:g}:{100 * self.hold_out:g}"
        return f"{self.folds}-fold"

    @property
    def is_reference(self) -> bool:
        """Whether it only stands beside the study's own cells, for comparison."""
        return self.learner in REFERENCES

    def describe(self) -> str:
        """Its learner, settings and protocol on one line."""
        settings = ", ".join(f"{key}={value}" for key, value in self.settings.items())
        extras = [f"{self.runs} runs"] * (self.runs > 1) + [f"{self.draws} draws"] * bool(self.draws)
        return "; ".join([f"{self.learner}({settings})", f"{self.repeats} x {self.design}", *extras])


class Counts(_Checked):
    """The size of a paper's table."""

    rows: int
    positives: int


class Paper(_Checked):
    """The publication that a study repeats."""

    citation: str
    figures: Literal["neural", "rarity", "claims"] | None = None
    tables: dict[TableName, Counts] = {}
    #: Sentences on what it found.
    findings: list[str] = []
    #: Its figures for each cell, by the cell's name.
    results: dict[str, dict[str, float]] = {}


class Study(_Checked):
    """A study file, with its grids expanded."""

    title: str
    labels: LabelRules = "default"
    #: For a table of any kind: its label, the column to hold apart, and columns not to learn from.
    target: str | None = None
    group: str | None = None
    ignore: list[str] = []
    paper: Paper | None = None
    cells: list[Cell]
    #: What was changed from the file: by `quick`, or on request.
    changes: dict[str, Any] = {}
    is_quick: bool = False
