"""The keys of the summaries, which are plain dictionaries that mirror the CLI's JSON."""

from typing import Literal, NotRequired, TypedDict

from rnadelta._options import Method, Normalization
from rnadelta._summary_fit import Evidence, Fit, Goodness


class Columns(TypedDict):
    """The sheet columns in the model."""

    subject: str | None
    factors: list[str]
    numbers: list[str]


class Direction(TypedDict):
    """What was compared with what."""

    title: str
    within: str | None
    direction: str
    reference: str | None
    target: str | None
    design: str | None
    contrast: list[str]
    columns: Columns
    tested_columns: list[str]
    levels: NotRequired[list[str]]
    baseline: NotRequired[str]


class Samples(TypedDict):
    """The samples in the fit, those that took no part, and those of each group compared."""

    used: list[str]
    left_out: list[str]
    groups: dict[str, list[str]]
    cells: NotRequired[dict[str, int]]


class SampleScaling(TypedDict):
    """One sample's reads, and its scaling as `normalize(factors=True)` gives it."""

    sample: str
    library_size: float
    norm_factor: float
    effective_size: float
    size_factor: float


class CallRule(TypedDict):
    """The rule behind `significant`."""

    by: Literal["fdr", "p_cutoff", "posterior_cutoff"]
    level: float


class GeneCounts(TypedDict):
    """How many genes were given, tested and called."""

    total: int
    tested: int
    significant: int
    up: int
    down: int


class Borrowing(TypedDict):
    """The comparisons behind `padjShared`, and whether `significant` follows that column."""

    sources: list[str]
    share: bool


class Summary(TypedDict):
    """The record of one comparison. `options` has the keywords of `compare`, with the defaults."""

    version: str
    method: Method
    options: dict[str, str | float | list[str] | None]
    seed: int
    comparison: Direction
    samples: Samples
    scaling_factors: list[SampleScaling]
    calls: CallRule
    genes: GeneCounts
    notes: list[str]
    warnings: list[str]
    methods: str
    fit: Fit
    borrowing: NotRequired[Borrowing]


class LabelledSummary(TypedDict):
    """One comparison of many, with its value in each label column."""

    labels: dict[str, str]
    summary: Summary


class Failure(TypedDict):
    """One comparison of many that could not be made."""

    labels: dict[str, str]
    reason: str


class BatchSummary(TypedDict):
    """The record of many comparisons."""

    version: str
    comparisons: list[LabelledSummary]
    failures: list[Failure]


class ReplicatesSummary(TypedDict):
    """Whether replicates differ by more than counting noise."""

    version: str
    verdict: str
    biological_variation: bool
    normalization: Normalization | None
    conditions: list[Evidence]
    notes: list[str]


class CountFit(TypedDict):
    """A negative binomial and a Poisson, fitted to the same counts."""

    mean: float
    size: float
    dispersion: float
    alpha: float
    beta: float
    lrt: float
    lrt_pvalue: float
    poisson: Goodness
    negative_binomial: Goodness
