"""How often a built-in collection gets a call in the scorecard's experiments with no changed set.

Usage: python benches/gene_set_nulls.py go-bp hallmark
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import SHARED

import rnadelta as rd

sys.path.insert(0, str(SHARED / "scorecard"))
from gene_sets import REPEATS, draw, read_scenarios

runs = []
for scenario in read_scenarios(SHARED / "scorecard/gene_set_scenarios.tsv"):
    for repeat in range(REPEATS if scenario.family != "sets" else 0):
        experiment, _, _ = draw(scenario, repeat, SHARED / "data")
        flags = experiment.arguments()
        question = dict(zip((flag[2:] for flag in flags[::2]), flags[1::2], strict=True))
        with tempfile.TemporaryDirectory() as folder:
            experiment.write(Path(folder))
            result = rd.compare(f"{folder}/counts.tsv", f"{folder}/samples.tsv", **question)
        for own in result.test_sets(sys.argv[1:]).summary["collections"]:
            runs.append((scenario.family, own["name"], own["sets_significant"]))

table = pl.DataFrame(runs, ["family", "collection", "calls"], orient="row")
calls, groups = pl.col("calls"), table.group_by("family", "collection", maintain_order=True)
print(groups.agg(runs=pl.len(), with_a_call=(calls > 0).sum(), most=calls.max()).write_csv())
