"""The keys of `summary["fit"]`, which holds the method's own estimates."""

from typing import Literal, NotRequired, TypedDict


class FactorMatch(TypedDict):
    """A hidden factor that follows a column of the sheet."""

    factor: int
    column: str
    r_squared: float


class HiddenVariation(TypedDict):
    """What was done about differences between samples that no column records."""

    adjusted: bool
    share: float
    reason: str
    error_ratio: NotRequired[float]
    spread: NotRequired[float]
    factors: NotRequired[int]
    variance_shares: NotRequired[list[float]]
    scores: NotRequired[dict[str, list[float]]]
    matches: NotRequired[list[FactorMatch]]
    plain_calls: NotRequired[int]
    adjusted_calls: NotRequired[int]
    calls_along_factors: NotRequired[int]
    recentred: NotRequired[float]


class NoisyLibrary(TypedDict):
    """A library's variance over the typical one, and its weight in the fit."""

    sample: str
    variance: float
    weight: float


class Classical(TypedDict):
    """The calls of the classical analysis, and those that the reported test gains and loses."""

    significant: int
    gained: int
    lost: int


class KnownVariability(TypedDict):
    """What earlier studies added."""

    source: str
    genes: int
    explained: float
    prior_df_without: float


class Subjects(TypedDict):
    """How the individuals were treated."""

    effect: Literal[
        "fixed", "random_as_asked", "random_for_missed_visits", "random_between_subjects", "unused"
    ]
    correlation: float | None


class OmittedColumn(TypedDict):
    """A column outside the design, and how many calls remain with it as a covariate."""

    column: str
    surviving_calls: int
    surviving_classical_calls: int


class NbFit(TypedDict, total=False):
    """The estimates of `nb`."""

    residual_df: int
    hidden_variation: HiddenVariation
    median_dispersion: float
    prior_df: float
    noisy_libraries: list[NoisyLibrary]
    wild_counts: dict[str, int]
    classical: Classical
    known_variability: KnownVariability
    subjects: Subjects
    tested_samples: list[str]
    response_df: float
    shift: float
    omitted_columns: list[OmittedColumn]
    notes: list[str]


class Convergence(TypedDict):
    """R-hat and the effective sample sizes of one parameter."""

    rhat: float
    ess: float
    tail_ess: float


class BayesFit(TypedDict, total=False):
    """The estimates of `bayes`."""

    estimated_fdr: float | None
    pair_noisiness: list[float]
    pi1: float
    mu1: float
    sigma0: float
    sigma1: float
    max_rhat: float
    min_ess: float
    min_tail_ess: float
    convergence: dict[str, Convergence]
    chains: int
    warmup: int
    draws: int
    thinning: int


class Evidence(TypedDict):
    """In how many of a condition's well-read genes the replicates disagree."""

    condition: str
    replicates: int
    genes: int
    disagreeing: int


class PoissonFit(TypedDict, total=False):
    """The estimates of `poisson-lrt` and `audic-claverie`."""

    agreement: list[Evidence]
    interval_tail: float


class Goodness(TypedDict):
    """Pearson's test of a fit. With too few counts there is no statistic."""

    log_likelihood: float
    chi_squared: float | None
    df: int
    pvalue: float | None


class SideFit(TypedDict):
    """The fit to the genes that moved one way. None stands for infinite, or for no such genes."""

    genes: int
    mean: float | None
    size: float | None
    lrt: float | None
    dispersion: NotRequired[float]
    alpha: NotRequired[float | None]
    beta: NotRequired[float | None]
    lrt_pvalue: NotRequired[float]
    poisson: NotRequired[Goodness]
    negative_binomial: NotRequired[Goodness]
    cutoff: float | None
    calls: int
    poisson_cutoff: float | None
    poisson_calls: int


class CompoundPoissonFit(TypedDict, total=False):
    """The estimates of `compound-poisson`."""

    up: SideFit
    down: SideFit


class Fit(NbFit, BayesFit, PoissonFit, CompoundPoissonFit):
    """The keys of whichever method ran."""
