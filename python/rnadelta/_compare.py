"""Comparisons and reusable fits."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, TypedDict, Unpack, overload

import polars as pl

from rnadelta import _core
from rnadelta._batch import Results
from rnadelta._bridge import core_defaults, encode, request, which
from rnadelta._inputs import CountsInput, PathInput, TableInput
from rnadelta._options import CompareOptions, FitOptions, Level
from rnadelta._result import Result


@overload
def compare(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    by: None = None,
    contrasts: None = None,
    each_target: Literal[False] = False,
    **options: Unpack[CompareOptions],
) -> Result: ...
@overload
def compare(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    by: str | Sequence[str],
    contrasts: TableInput | None = None,
    each_target: bool = False,
    **options: Unpack[CompareOptions],
) -> Results: ...
@overload
def compare(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    by: None = None,
    contrasts: TableInput,
    **options: Unpack[CompareOptions],
) -> Results: ...
@overload
def compare(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    by: None = None,
    each_target: Literal[True],
    **options: Unpack[CompareOptions],
) -> Results: ...
@core_defaults
def compare(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    by: str | Sequence[str] | None = None,
    contrasts: TableInput | None = None,
    each_target: bool = False,
    **options: Unpack[CompareOptions],
) -> Result | Results:
    """Find the genes that differ between conditions.

    Positive fold changes mean higher in the target than in the reference. Giving an option that
    does not apply to the method is an error, and None is the same as not giving it. The options
    from `annotation` on say how to read the counts, and `read_counts` explains them.

    Args:
        counts: Raw counts with genes in rows: a path, several, or a frame. See `read_counts`.
        samples: The sample sheet. Its `sample` column, else its first, names the count columns.
            A long table or an AnnData object brings its own.
        condition: The sheet column that holds the groups to compare.
        reference: The level that fold changes are measured from.
        target: The level to compare with it, where there are more than two.
        each_target: Compare every other level with the reference, and get `Results`.
        pair: The sheet column that names the individual.
        covariates: Sheet columns to adjust for; `factor(x)` or `number(x)` sets the type.
        design: A formula such as `~ batch + genotype * diet`.
        contrast: What to test, such as `diet[fat] - diet[lean]` or a term; several jointly.
        contrasts: A file or frame of contrasts, to run them all and get `Results`.
        by: Columns such as a cell type, to compare within each group and get `Results`.
        share: Among many comparisons, call genes by `padjShared`, which borrows from the others.
        method: `nb` suits any design with biological replicates. The Poisson tests mislead on
            them, and `compound-poisson` ranks genes without controlling error.
        normalization: How to make libraries comparable.
        library_size: A sheet column of effective library sizes, in place of a normalisation.
        filter: Which genes to test.
        fdr: The false discovery rate at which genes are called.
        p_cutoff: Call genes by raw p-value instead.
        posterior_cutoff: Call genes by `probDE` instead (`bayes`).
        min_lfc: Test against this log2 fold change rather than zero.
        hidden_variation: `off` gives the classical gene-by-gene analysis (`nb`).
        variability: What earlier studies say of each gene (`nb`, `bayes`): `human`, `mouse`,
            `off`, or a file or frame from `learn_variability`. `auto` goes by the gene ids.
        assume_independent: Run although replicates look like copies, or like one individual's.
        dispersion: Take this dispersion as known, and test by plain likelihood ratio (`nb`).
        pair_variation: `off` gives the published model, which overcalls on real pairs (`bayes`).
        chains: Markov chains to run (`bayes`).
        warmup: Iterations that each chain discards (`bayes`).
        draws: Iterations that each chain keeps (`bayes`).
        assume_poisson: Run a Poisson test although the replicates contradict it.
        point_probability: Use the paper's rule (`compound-poisson`).
        seed: The same seed gives the same bits at any thread count.
        order: The order of levels in tables and figures, as in `{"stage": ["egg", "larva"]}`. A
            Polars Enum or an ordered pandas category gives it too. No number depends on it.
        title: The heading of the report and the workbook.
        threads: Threads to use, if not all cores.

    Returns:
        A `Result`. Its `table` has one row for each input gene, with `gene_id`, `baseMean`,
        `log2FoldChange`, `lfcSE`, `stat`, `pvalue`, `padj`, `significant` and `status`, then the
        method's own columns and the annotation. Its `summary` is the record of the run.

        With `by`, `contrasts` or `each_target`, `Results`: one long `table`, each `Result` by its
        label, and the `failures` of groups that had too few samples.

    Raises:
        InputError: The input, the design or the method's assumptions rule the analysis out.
    """
    asked, threads = request(locals()), options.get("threads")
    if by or each_target or options.get("share") or contrasts is not None:
        return Results(_core.compare_many(*asked, which(by, contrasts, each_target), threads))
    return Result(_core.compare(*asked, threads))


class TestOptions(TypedDict, total=False):
    """The options of `Model.test` that do not decide what kind of result it gives."""

    reference: Level | None
    target: Level | None
    min_lfc: float
    fdr: float
    p_cutoff: float | None


class Model:
    """A study fitted by `nb`, ready to test any contrast. `fit` makes one."""

    def __init__(self, model: _core.Model, threads: int | None) -> None:
        self._model = model
        self._threads = threads

    @overload
    def test(
        self,
        contrast: str | Sequence[str] | None = None,
        **options: Unpack[TestOptions],
    ) -> Result: ...
    @overload
    def test(
        self,
        contrast: Mapping[str, str | Sequence[str]],
        *,
        share: bool = False,
        **options: Unpack[TestOptions],
    ) -> Results: ...
    @core_defaults
    def test(
        self,
        contrast: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
        *,
        reference: Level | None = None,
        target: Level | None = None,
        min_lfc: float = 0.0,
        fdr: float = 0.05,
        p_cutoff: float | None = None,
        share: bool = False,
    ) -> Result | Results:
        """Test a contrast, several jointly, or two levels of the condition, as `compare` does.

        A dictionary of labels and contrasts gives one `Results`, as a file of contrasts does.
        With `share`, their calls follow `padjShared`.
        """
        options = locals() | {"share": None}
        if isinstance(contrast, Mapping):
            each = [
                (str(key), encode(options | {"contrast": asked})) for key, asked in contrast.items()
            ]
            return Results(self._model.test_many(each, bool(share), self._threads))
        if share:
            raise _core.InputError("share= borrows between tests; give a dictionary of contrasts")
        return Result(self._model.test(encode(options), self._threads))

    @cached_property
    def coefficients(self) -> pl.DataFrame:
        """Each tested gene's deviance and maximum-likelihood log2 coefficients.

        Every term has its own, apart from the intercept and the subjects of `pair`.
        """
        return pl.DataFrame(self._model.coefficients())

    def __repr__(self) -> str:
        return self._model.digest()


@core_defaults
def fit(
    counts: CountsInput, samples: TableInput | None = None, **options: Unpack[FitOptions]
) -> Model:
    """Fit `nb` once, to test several contrasts. The options are those of `compare`.

    Returns:
        A `Model`, whose `test` gives a `Result` and whose `coefficients` are a frame.

    >>> study = rd.simulate(genes=500)
    >>> model = rd.fit(study.counts, study.samples, condition="condition", pair="subject")
    >>> model.test(reference="treated").summary["comparison"]["title"]
    'control vs treated'
    """
    threads = options.get("threads")
    return Model(_core.fit(*request(locals()), threads), threads)


def demo(output_dir: PathInput | None = None, *, threads: int | None = None) -> Result:
    """Simulate a paired study and analyse it. Given a folder, write the study and its results.

    Returns:
        The `Result`, as `compare` gives it.
    """
    return Result(_core.demo(output_dir, threads))
