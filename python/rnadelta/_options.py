"""The keywords that `compare`, `fit` and `usage` share. The docstring of `compare` explains them.

`Annotated` holds the default that `help` shows, where that is not None.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias, TypedDict

from rnadelta._inputs import Reading, TableInput
from rnadelta._order import Order

Level: TypeAlias = str | int | float | bool
Method: TypeAlias = Literal["nb", "bayes", "poisson-lrt", "audic-claverie", "compound-poisson"]
Normalization: TypeAlias = Literal["tmm", "cpm", "quantile", "median-ratio", "none"]


class _Model(TypedDict, total=False):
    condition: str | None
    reference: Level | None
    pair: str | None
    covariates: Sequence[str] | None
    design: str | None
    filter: Annotated[Literal["auto", "chung", "none"], "auto"]
    hidden_variation: Annotated[Literal["auto", "off"], "auto"]
    assume_independent: Annotated[bool, False]
    order: Order | None
    title: str | None
    threads: int | None


class _Question(TypedDict, total=False):
    target: Level | None
    contrast: str | Sequence[str] | None
    fdr: Annotated[float, 0.05]
    p_cutoff: float | None
    min_lfc: Annotated[float, 0.0]


class _WholeGenes(TypedDict, total=False):
    normalization: Annotated[Normalization, "tmm"]
    library_size: str | None
    variability: Annotated[Literal["auto", "human", "mouse", "off"] | TableInput, "auto"]
    dispersion: float | None


class _Methods(TypedDict, total=False):
    share: Annotated[bool, False]
    method: Annotated[Method, "nb"]
    posterior_cutoff: float | None
    pair_variation: Annotated[Literal["on", "off"], "on"]
    chains: Annotated[int, 4]
    warmup: Annotated[int, 50]
    draws: Annotated[int, 500]
    assume_poisson: Annotated[bool, False]
    point_probability: Annotated[bool, False]
    seed: Annotated[int, 1]


class CompareOptions(_Model, _Question, _WholeGenes, _Methods, Reading):
    """The options of `compare` that do not decide what kind of result it gives."""


class FitOptions(_Model, _WholeGenes, Reading):
    """The options of `fit`."""


class UsageOptions(_Model, _Question, Reading):
    """The options of `usage`."""
