"""Whole results of seeded designs, so that no number changes by accident.

`pytest tests/test_pinned.py --pin` stores them anew. Do that only in a commit that says why.
These tests need no `rnadelta` package, so `--program` can name any build.
"""

import gzip
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import pytest

STORED = Path(__file__).parent / "pinned"
GENES = 600
TWO_GROUPS = ["--condition", "group", "--reference", "a"]


@dataclass(frozen=True)
class Case:
    groups: str
    question: list[str] = field(default_factory=lambda: TWO_GROUPS)
    subjects: str = ""
    # The size of a hidden factor, and how far the treatment moves genes along it.
    hidden: float = 0.0
    along: float = 0.0
    outliers: int = 0
    seed: int = 1
    # The range that the adjustment's share must lie in, for the case to pin what it is meant to.
    share: tuple[float, float] = (0, 1)


CASES = {
    "no_adjustment": Case("aaaabbbb", hidden=0.15, along=5, share=(0, 0)),
    "partial_adjustment": Case("aaaabbbb", hidden=0.15, along=2.9, share=(0.05, 0.95)),
    "full_adjustment": Case("aaaaaabbbbbb", hidden=0.3, share=(1, 1)),
    "pairs": Case("aaaabbbb", [*TWO_GROUPS, "--pair", "subject"], "pqrspqrs", hidden=0.2),
    "random_subjects": Case(
        "aaaaaaabbbbbbb", [*TWO_GROUPS, "--pair", "subject"], "ppqqrrsttuuvvw", hidden=0.1
    ),
    "unequal_groups": Case("aaaaaaaaaaaabbb", hidden=0.1),
    "outliers": Case("aaaaabbbbb", outliers=10),
    "joint": Case("aaabbbccc", ["--design", "~ group", "--contrast", "group"], hidden=0.1),
    "one_of_many": Case("aaabbbcccddd", [*TWO_GROUPS, "--target", "b"], hidden=0.1),
    "wells": Case("aaaaaaaabbbbbbbb", [*TWO_GROUPS, "--pair", "subject"], "ppqqrrss" * 2),
}


def write(case, folder):
    rng = np.random.RandomState(case.seed)  # its streams are the same in every NumPy
    samples, treated = len(case.groups), np.array(list(case.groups)) == "b"
    subjects = list(case.subjects) or [f"p{index}" for index in range(samples)]
    subject = np.unique(subjects, return_inverse=True)[1]
    logs = rng.normal(5, 1.5, (GENES, 1)) + rng.normal(0, 0.2, samples)
    logs += np.outer(rng.normal(0, 1, GENES) * (rng.rand(GENES) < 0.1), treated)
    factor = rng.normal(size=samples) + case.along * treated
    logs += np.outer(rng.normal(0, case.hidden, GENES), factor)
    logs += rng.normal(0, 0.25 * bool(case.subjects), (GENES, samples))[:, subject]
    logs += rng.normal(size=logs.shape) * np.sqrt(0.2 / rng.chisquare(8, (GENES, 1)))
    counts = rng.poisson(np.exp(logs))
    counts[: case.outliers, 0] *= 40
    names = [f"s{index}" for index in range(samples)]
    table = pl.DataFrame(counts, schema=names, orient="row").with_row_index("gene_id")
    table.with_columns(pl.format("g{}", "gene_id").alias("gene_id")).write_csv(
        folder / "counts.csv"
    )
    sheet = {"sample": names, "group": list(case.groups), "subject": subjects}
    pl.DataFrame(sheet).write_csv(folder / "samples.csv")


@pytest.mark.parametrize("name", CASES)
def test_results_are_as_pinned(name, cli, tmp_path, request):
    case, stored = CASES[name], STORED / f"{name}.csv.gz"
    write(case, tmp_path)
    files = ["counts.csv", "--samples", "samples.csv", "--output", "results.csv"]
    cli("compare", *files, "--summary", "summary.json", *case.question, cwd=tmp_path)
    results = pl.read_csv(tmp_path / "results.csv", infer_schema_length=None)
    fit = json.loads((tmp_path / "summary.json").read_text())["fit"]
    assert case.share[0] <= fit["hidden_variation"]["share"] <= case.share[1]
    assert sum(fit["wild_counts"].values()) >= case.outliers / 2
    if request.config.getoption("--pin"):
        text = results.write_csv(float_scientific=True, float_precision=7)
        stored.write_bytes(gzip.compress(text.encode(), mtime=0))
    pinned = pl.read_csv(stored, infer_schema_length=None)
    assert results.schema == pinned.schema
    for column in pinned:
        if column.dtype.is_float():
            # Estimates near zero have fewer digits; p-values near zero have them all.
            near_zero = 0 if column.name.startswith("p") else 1e-6
            ours = results[column.name]
            np.testing.assert_allclose(ours, column, 1e-6, near_zero, err_msg=column.name)
        else:
            assert results[column.name].equals(column), column.name
