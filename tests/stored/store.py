"""Pickles a small object of each class, with what it holds. Run it once with each release.

Its argument names the release, as a version or a commit.
"""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import polars as pl

import rnadelta as rd

QUESTION = {"condition": "condition", "reference": "control"}

simulation = rd.simulate(genes=60, replicates=3)
study = simulation[:2]
counts, samples, _ = rd.simulate(genes=300, replicates=4, setting="unpaired")
# A factor that no column records, and one outlying count.
loadings = np.random.default_rng(1).normal(0, 0.5, 300)
values = counts[:, 1:].to_numpy() * np.exp(np.outer(loadings, [1, -1, 0.5, 0, 1, 1, -1, 0]))
values[np.argmax(values.min(axis=1)), 0] *= 1000
counts = counts[:, :1].hstack(pl.DataFrame(values.round(), schema=counts.columns[1:]))
nb = rd.compare(counts, samples, **QUESTION)
sites = study[1].with_columns(site=pl.Series(list("aabaab")))
strongest = nb.table.sort("pvalue", nulls_last=True)["gene_id"]
try:
    rd.compare(*study, condition="condition")
except rd.InputError as raised:
    error = raised

objects = {
    "nb": nb,
    "joint": rd.compare(*study, design="~ subject + condition", contrast="subject"),
    "dispersion": rd.compare(*study, dispersion=0.1, **QUESTION),
    "bayes": rd.compare(*study, method="bayes", pair="subject", draws=250, **QUESTION),
    "poisson-lrt": rd.compare(*study, method="poisson-lrt", assume_poisson=True, **QUESTION),
    "compound-poisson": rd.compare(*study, method="compound-poisson", **QUESTION),
    "results": rd.compare(study[0], sites, by="site", **QUESTION),
    "enrichment": rd.enrich(nb, {"strong": strongest[:20], "weak": strongest[100:130]}),
    "replicates": rd.replicates(*study, condition="condition"),
    "qc": rd.qc(counts, samples, condition="condition"),
    "power": rd.power(counts, samples, replicates=[3], **QUESTION),
    "counts": rd.read_counts(*study),
    "simulation": simulation,
    "error": error,
}


def contents(value):
    table = getattr(value, "table", getattr(value, "truth", pl.DataFrame()))
    return table.to_dict(as_series=False), getattr(value, "summary", {})


stored = {name: (pickle.dumps(value), *contents(value)) for name, value in objects.items()}
path = Path(__file__).with_name(f"{sys.argv[1]}.pickle.gz")
path.write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
