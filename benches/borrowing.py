"""What borrowing adds to the time of a run, for ever more comparisons."""

import time
import warnings
from collections.abc import Callable

import numpy as np
import polars as pl

import rnadelta as rd

GENES, REPLICATES = 20_000, 3


def screen(drugs: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every drug has one of ten signatures, so all of them borrow."""
    rng = np.random.default_rng(drugs)
    signatures = rng.normal(0, 1, (GENES, 10)) * (rng.random((GENES, 10)) < 0.1)
    effects = np.c_[np.zeros(GENES), signatures[:, np.arange(drugs) % 10]]
    means = rng.lognormal(5, 1.5, (GENES, 1)) * np.repeat(2**effects, REPLICATES, axis=1)
    counts = pl.DataFrame(rng.poisson(means * rng.gamma(25, 0.04, means.shape)))
    levels = np.repeat([f"d{index}" for index in range(drugs + 1)], REPLICATES)
    ids = pl.format("g{}", pl.int_range(GENES)).alias("gene_id")
    return counts.select(ids, pl.all()), pl.DataFrame({"sample": counts.columns, "drug": levels})


def fastest(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(drugs: int) -> str:
    """Tests of one fit borrow when they are asked together, and not when they are asked apart."""
    study, repeats = screen(drugs), max(1, 40 // drugs)
    model = rd.fit(*study, condition="drug", reference="d0", threads=1)
    asked = {f"d{index}": f"d{index} - d0" for index in range(1, drugs + 1)}
    apart = fastest(lambda: [model.test(own) for own in asked.values()], repeats)
    added = fastest(lambda: model.test(asked), repeats) - apart
    run = fastest(
        lambda: rd.compare(*study, condition="drug", reference="d0", each_target=True, threads=1),
        repeats,
    )
    each, share = 1e3 * added / drugs, added / (run - added)
    return f"{drugs:5} comparisons: {each:.1f} ms each, {share:.0%} more"


if __name__ == "__main__":
    warnings.simplefilter("ignore", rd.StudyWarning)
    for drugs in (4, 20, 100, 300):
        print(measure(drugs))
