"""The bootstrap and Gibbs samples of Salmon and kallisto."""

import gzip
import shutil

import h5py
import numpy as np
import polars as pl
import pytest
from simulated_reads import quantify, simulate
from studies import QUESTION, sheet

import rnadelta as rd


def overdispersions(draws):
    """From each sample's draws by transcripts, as in Baldoni et al. 2024."""
    means = draws.mean(axis=1)
    df = (means > 0).sum(axis=0) * (draws.shape[1] - 1)
    sums = (draws.var(axis=1) * draws.shape[1] / np.where(means > 0, means, 1)).sum(axis=0)
    typical = max(1, np.median(sums[df > 0] / df[df > 0]))
    return np.maximum(1, (sums + 3 * typical) / (df + 3))


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    return folder, simulate(folder, genes=150, seed=1)


@pytest.mark.parametrize("kind", ["kallisto", "salmon", "gibbs"])
def test_the_draws_give_more_true_transcripts(reads, kind):
    program = kind.replace("gibbs", "salmon")
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    counts, truth = quantify(reads[0], kind), reads[1]
    found = {}
    for ignored in False, True:
        options = {**QUESTION, "ignore_bootstraps": ignored}
        called = rd.compare(counts, sheet(6), **options).table["significant"]
        genes = rd.usage(counts, sheet(6), tx2gene=truth.drop("changed"), **options).table
        true_genes = genes["gene_id"].is_in(truth.filter("changed")["gene_id"].implode())
        found[ignored] = (
            (called & truth["changed"]).sum(),
            (genes["significant"] & true_genes).sum(),
        )
        assert (called & ~truth["changed"]).sum() <= 3
        assert (genes["significant"] & ~true_genes).sum() <= 2
    assert found[False][0] > found[True][0]
    assert found[False][1] >= found[True][1]


def test_kallistos_hdf5_files(shared):
    folder = shared / "transcripts" / "yeast_kallisto"
    counts = rd.read_counts(folder, folder / "samples.tsv")
    files = [h5py.File(folder / name / "abundance.h5") for name in counts.samples["sample"]]
    draws = np.array([[draw[:] for draw in file["bootstrap"].values()] for file in files])
    assert np.allclose(counts.table["overdispersion"], overdispersions(draws))
    assert np.array_equal(counts.table[:, -1], files[-1]["est_counts"])
    question = {"condition": "condition", "reference": "wildtype"}
    result = rd.compare(folder, folder / "samples.tsv", **question)
    assert "Baldoni" in result.summary["methods"]
    assert rd.compare(counts, **question).table["pvalue"].equals(result.table["pvalue"])
    ids = counts.table["gene_id"]
    with pytest.raises(rd.InputError, match="no gene has reads in more than one"):
        rd.usage(
            folder, folder / "samples.tsv", tx2gene=dict(zip(ids, ids, strict=True)), **question
        )


@pytest.fixture
def salmon(tmp_path):
    """Four samples, whose draws list the transcripts backwards."""
    rng, ids = np.random.default_rng(1), [f"t{row}" for row in range(50)]
    draws = rng.gamma(rng.uniform(1, 100, 50), 5, (4, 10, 50))
    for sample, own in enumerate(draws):
        folder = tmp_path / f"s{sample}" / "aux_info" / "bootstrap"
        folder.mkdir(parents=True)
        table = {"Name": ids, "Length": 900, "EffectiveLength": 800, "TPM": 1, "NumReads": own[0]}
        pl.DataFrame(table).write_csv(folder.parents[1] / "quant.sf", separator="\t")
        (folder / "names.tsv.gz").write_bytes(gzip.compress("\t".join(ids[::-1]).encode() + b"\n"))
        (folder / "bootstraps.gz").write_bytes(gzip.compress(own[:, ::-1].tobytes()))
    return tmp_path, draws


def test_salmons_draws_are_matched_by_name(salmon):
    folder, draws = salmon
    assert np.allclose(rd.read_counts(folder).table["overdispersion"], overdispersions(draws))
    genes = {f"t{row}": f"g{row // 2}" for row in range(50)}
    assert "overdispersion" not in rd.read_counts(folder, tx2gene=genes).table


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "there are none for '.*s2"),
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "s2.* are damaged"),
        (lambda path: path.write_bytes(gzip.compress(b"")), "s2.* are damaged"),
        (lambda path: path.write_bytes(gzip.compress(bytes(404))), "s2.* are damaged"),
        (lambda path: path.write_bytes(gzip.compress(b"\xff" * 400)), "s2.* are damaged"),
    ],
    ids=["absent", "cut", "empty", "ragged", "no numbers"],
)
def test_a_sample_without_sound_draws_is_named(salmon, harm, message):
    folder, _ = salmon
    harm(folder / "s2" / "aux_info" / "bootstrap" / "bootstraps.gz")
    with pytest.raises(rd.InputError, match=message):
        rd.read_counts(folder)
    assert rd.read_counts(folder, ignore_bootstraps=True).table.height == 50
