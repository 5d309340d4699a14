"""Frames of every kind, Polars pipelines, and many comparisons in one call."""

import multiprocessing
import pickle
import subprocess
import sys
from functools import partial

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from dask.distributed import Client, LocalCluster

import rnadelta as rd

QUESTION = {"condition": "condition", "reference": "control"}
compare = partial(rd.compare, **QUESTION)


@pytest.fixture(scope="module")
def study():
    return rd.simulate(genes=300, replicates=3)


@pytest.fixture(scope="module")
def expected(study):
    return compare(study.counts, study.samples).table


def lengthen(study):
    long = study.counts.unpivot(index="gene_id", variable_name="sample", value_name="count")
    return long.join(study.samples, on="sample", maintain_order="left")


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_arrow,
        pl.DataFrame.to_pandas,
        lambda frame: frame.to_arrow().to_reader(max_chunksize=7),
        lambda frame: frame.to_pandas().set_index(frame.columns[0]).rename_axis(None),
        lambda frame: frame.to_pandas().convert_dtypes(),
        lambda frame: frame.to_dict(as_series=False),
        lambda frame: frame.cast({pl.String: pl.Categorical, pl.Float64: pl.Int128}),
        lambda frame: frame.cast({pl.Float64: pl.Float32}).with_columns(nested=pl.lit([1])),
        lambda frame: pl.concat([frame[:2], frame[2:2], frame[2:]], rechunk=False),
    ],
)
def test_every_kind_of_frame_gives_the_same_bits(study, expected, convert):
    assert compare(convert(study.counts), convert(study.samples)).table.equals(expected)


def test_arrays_and_anndata(study, expected):
    values, genes = study.counts.drop("gene_id").to_numpy(), study.counts["gene_id"].to_list()
    names = study.counts.columns[1:]
    assert compare(values, study.samples, genes=genes, sample_names=names).table.equals(expected)
    with pytest.raises(rd.InputError, match="genes="):
        compare(values, study.samples)
    data = anndata.AnnData(
        np.log1p(values.T),
        obs=study.samples.to_pandas().set_index("sample"),
        var=pd.DataFrame({"gene_name": "x", "n_cells": 3}, index=genes),
        layers={"counts": scipy.sparse.csr_matrix(values.T)},
    )
    assert compare(data, layer="counts").table.equals(expected.with_columns(gene_name=pl.lit("x")))
    with pytest.raises(rd.InputError, match="log scale"):
        compare(data)


def test_a_large_table_comes_back_in_order():
    values = np.arange(70_001 * 67).reshape(-1, 67)
    table = rd.read_counts(values, genes=range(len(values)), sample_names=range(67)).table
    assert (table.drop("gene_id").to_numpy() == values).all()
    assert table["gene_id"].cast(int).to_list() == list(range(len(values)))


def test_a_numeric_index_beside_repeated_symbols_holds_the_ids():
    frame = pd.DataFrame({"symbol": ["a", "b", "a"], "A": [1, 2, 3]}, index=[7, 9, 12])
    assert rd.read_counts(frame).table.rows() == [("7", "a", 1), ("9", "b", 2), ("12", "a", 3)]


def test_single_precision_levels_keep_their_spelling(study, expected):
    doses = pl.col("condition").replace_strict({"control": 0.1, "treated": 0.3})
    sheet = study.samples.with_columns(doses.cast(pl.Float32))
    assert compare(study.counts, sheet, reference=0.1).table.equals(expected)


def test_pandas_needs_no_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, rnadelta as rd
counts = pd.DataFrame({"a": [1, 2], "b": [3, 4], "symbol": ["x", None]}, index=[7157, 672])
print(rd.read_counts(counts, pd.DataFrame({"dose": [1.0]}, index=["b"])).table.rows())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "[('7157', 'x', 3.0), ('672', '', 4.0)]"


def test_bad_frames_are_named(study):
    name = study.counts.columns[2]
    holed = study.counts.with_columns(study.counts[name].clone().scatter(4, None))
    with pytest.raises(rd.InputError, match=f"row 5, column '{name}': the count is empty"):
        compare(holed, study.samples)
    with pytest.raises(rd.InputError, match="no column of gene ids"):
        compare(study.counts.drop("gene_id"), study.samples)
    with pytest.raises(rd.InputError, match="not int"):
        compare(3, study.samples)


def test_the_namespace_and_long_tables(study, expected):
    long = lengthen(study)
    assert study.counts.rnadelta.compare(study.samples, **QUESTION).table.equals(expected)
    assert long.lazy().rnadelta.compare(**QUESTION).table.equals(expected)
    assert compare(long[:, :3], study.samples).table.equals(expected)
    assert long.rnadelta.normalize().equals(rd.normalize(study.counts))
    renamed = long.rename({"gene_id": "g", "sample": "s", "count": "k"})
    assert compare(renamed, gene_column="g", sample_column="s", count_column="k").table.equals(
        expected
    )


def test_a_long_table_is_not_filled_or_summed_unasked(study):
    long = lengthen(study)
    with pytest.raises(rd.InputError, match="absent_as_zero=True"):
        compare(long[:-1])
    assert rd.read_counts(long[:-1], absent_as_zero=True).table[-1, -1] == 0
    with pytest.raises(rd.InputError, match="more than one row for gene"):
        compare(pl.concat([long, long[:1]]))


@pytest.fixture(scope="module")
def tissues():
    """Studies that share sample names but not genes. The last has only controls."""
    parts = {
        name: lengthen(rd.simulate(genes=genes, replicates=3, seed=genes))
        for name, genes in [("liver", 200), ("brain", 300), ("lung", 100)]
    }
    parts["lung"] = parts["lung"].filter(condition="control")
    return parts, pl.concat(part.with_columns(tissue=pl.lit(name)) for name, part in parts.items())


def test_results_and_counts_pickle(study, tissues):
    for result in (compare(study.counts, study.samples), compare(tissues[1], by="tissue")):
        restored = pickle.loads(pickle.dumps(result))
        assert restored.table.equals(result.table)
        assert (restored.summary, repr(restored)) == (result.summary, repr(result))
    counts = pickle.loads(pickle.dumps(rd.read_counts(study.counts, study.samples)))
    assert compare(counts).table.equals(compare(study.counts, study.samples).table)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["spawn", "fork"])
def test_multiprocessing(study, expected, tmp_path, start):
    # Polars' own threads do not survive a fork, so the workers get paths.
    paths = (tmp_path / "counts.csv", tmp_path / "samples.csv")
    study.counts.write_csv(paths[0])
    study.samples.write_csv(paths[1])
    with multiprocessing.get_context(start).Pool(2) as pool:
        results = pool.starmap_async(compare, [paths] * 3).get(60)
        with pytest.raises(rd.InputError, match="no such file"):
            pool.apply_async(compare, (tmp_path / "absent.csv", paths[1])).get(60)
    assert all(result.table.equals(expected) for result in results)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::ResourceWarning")
def test_dask(study, expected, tissues):
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        single = client.submit(compare, study.counts, study.samples, threads=1)
        many = client.submit(compare, tissues[1], by="tissue")
        assert single.result(60).table.equals(expected)
        assert list(many.result(60).failures) == ["lung"]
