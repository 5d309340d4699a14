"""Scores the default method against edgeR on experiments with known answers, cut from real counts.

    python benches/accuracy.py ../shared/data --plot docs/images/accuracy.png

The folder holds one folder for each study, with counts.tsv.gz and a samples.tsv that has `sample`,
`condition` and, if it is paired, `subject`. Rows whose `qc` is not `clean` are left out.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import r_peers
from edger import design_matrix, quasi_likelihood
from experiments import FAMILIES, Experiment, read_study
from scipy.stats import false_discovery_control

import rnadelta as rd

NOMINAL = 0.05
LEVELS = (0.001, 0.005, 0.01, 0.025, NOMINAL, 0.1, 0.15)
BASELINE = "edgeR"
COLOURS = {
    "rnadelta": "#0072b2",
    "rnadelta, off": "#56b4e9",
    BASELINE: "#d55e00",
}


def ours(experiment: Experiment, variability: pl.DataFrame | str = "auto") -> pl.DataFrame:
    samples = experiment.samples
    frame = pl.DataFrame(experiment.counts, schema=samples["sample"].to_list(), orient="row")
    return rd.compare(
        frame.insert_column(0, experiment.ids),
        samples,
        condition="condition",
        reference="control",
        pair="subject" if "subject" in samples.columns else None,
        variability=variability,
    ).table.with_columns(truth=experiment.effects)


def analyses(
    experiment: Experiment, table: pl.DataFrame, with_r: bool
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each tool's name, tested genes, fold changes and p-values."""
    tested = table["pvalue"].is_not_null().to_numpy()
    for name, columns in [
        ("rnadelta", ("log2FoldChange", "pvalue")),
        ("rnadelta, off", ("lfcClassical", "pvalueClassical")),
    ]:
        yield name, tested, *table.filter(tested).select(columns).to_numpy().T
    counts, design = experiment.counts.astype(float), design_matrix(experiment.samples)
    yield BASELINE, *quasi_likelihood(counts, design)
    if with_r:
        found = r_peers.analyses(counts[tested], design)
        for name, theirs in zip(["voom", "DESeq2"], found, strict=True):
            yield f"{name}, our genes", tested, *theirs


def score(experiment: Experiment, table: pl.DataFrame, with_r: bool) -> Iterator[dict[str, object]]:
    for tool, tested, changes, p_values in analyses(experiment, table, with_r):
        right = changes * experiment.effects[tested] > 0
        adjusted = false_discovery_control(p_values)
        for level in LEVELS:
            called = right[adjusted < level]
            yield {"tool": tool, "level": level, "true": called.sum(), "false": (~called).sum()}


def shrinkage(table: pl.DataFrame) -> dict[str, float]:
    """The squared error of `lfcShrunk` over the classical estimate's, and its intervals' cover."""
    truth = pl.col("truth")
    covers = truth.is_between("lfcLow", "lfcHigh")
    error = table.select((pl.col("lfcClassical") - truth).pow(2).mean()).item()
    return table.select(
        squared_error=(pl.col("lfcShrunk") - truth).pow(2).mean() / error,
        cover=covers.mean(),
        cover_of_calls=covers.filter("significant").mean(),
    ).row(0, named=True)


def summarize(runs: pl.DataFrame, by: list[str], level: float = NOMINAL) -> pl.DataFrame:
    """True calls over the baseline's at a nominal level (geometric mean), and the false share."""
    scenario = ["family", "study", "size"]
    share = pl.col("false") / (pl.col("true") + pl.col("false")).clip(1)
    means = runs.group_by(*scenario, "tool", "level", maintain_order=True).agg(
        pl.col("true").mean() + 1, share=share.mean()
    )
    is_baseline = (pl.col("tool") == BASELINE) & (pl.col("level") == level)
    power = pl.col("true") / pl.col("true").filter(is_baseline).first().over(scenario)
    groups = means.with_columns(power=power).group_by(*by, "tool", "level", maintain_order=True)
    return groups.agg(pl.col("power").log().mean().exp(), pl.col("share").mean())


def print_table(summary: pl.DataFrame, by: list[str], level: float = NOMINAL) -> None:
    header = [*by, *summary["tool"].unique(maintain_order=True)]
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for key, rows in summary.filter(level=level).group_by(by, maintain_order=True):
        cells = (f"{power:.2f} / {share:.3f}" for power, share in rows["power", "share"].rows())
        print("|", " | ".join([*map(str, key), *cells]), "|")


def plot(summary: pl.DataFrame, path: Path) -> None:
    families = [family for family in FAMILIES if family != "null"]
    figure, axes = plt.subplots(1, len(families), figsize=(13, 3.3), layout="constrained")
    for family, axis in zip(families, axes, strict=True):
        for tool, colour in COLOURS.items():
            curve = summary.filter(family=family, tool=tool)
            nominal = [LEVELS.index(NOMINAL)]
            axis.plot(curve["share"], curve["power"], "o-", c=colour, label=tool, markevery=nominal)
        axis.axvline(NOMINAL, color="grey", linestyle=":")
        axis.locator_params(nbins=5)
        axis.set(title=family, xlabel="False share of calls")
    axes[0].set_ylabel("True calls, relative to edgeR at 5%")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--with-r", action="store_true", help="add voom and DESeq2, which is slow")
    options = parser.parse_args()

    rng, rows, shrunk = np.random.default_rng(options.seed), [], []
    for sheet in sorted(options.folder.glob("*/samples.tsv")):
        study = read_study(sheet.parent)
        for family, size in study.scenarios():
            labels = {"family": family, "study": sheet.parent.name, "size": size}
            for _ in range(options.repeats):
                experiment = study.draw(family, size, rng)
                table = ours(experiment)
                rows += [labels | row for row in score(experiment, table, options.with_r)]
                if family in ("sparse", "correlated"):
                    shrunk.append({"family": family} | shrinkage(table))
    runs = pl.DataFrame(rows)
    print("True calls relative to edgeR / false share, at a nominal 5%")
    runs = runs.sort(pl.col("family").cast(pl.Enum(FAMILIES)), maintain_order=True)
    for by in (["family", "study", "size"], ["family"]):
        print_table(summarize(runs, by), by)
    print("\nWith at least five replicates")
    print_table(summarize(runs.filter(pl.col("size") >= 5), ["family"]), ["family"])
    for level in (0.01, 0.001):
        print(f"\nWith two or three replicates, at a nominal {level}")
        few = summarize(runs.filter(pl.col("size") <= 3), ["family"], level)
        print_table(few, ["family"], level)
    print("\nlfcShrunk", pl.DataFrame(shrunk).group_by("family", maintain_order=True).mean())
    if options.plot:
        plot(summarize(runs, ["family"]), options.plot)


if __name__ == "__main__":
    main()
