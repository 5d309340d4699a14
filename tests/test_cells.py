"""Single cells are summed to samples, from every format, and never tested as replicates."""

import gzip
import json
import shutil
from functools import partial

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse

import rnadelta as rd

KEYS = ["cell_type", "subject", "condition"]
QUESTION = {"condition": "condition", "reference": "ctrl"}
FLAGS = ["--condition", "condition", "--reference", "ctrl"]
compare = partial(rd.compare, **QUESTION)


def simulate(cells=1200, genes=150, depth=1.0, seed=1):
    """Six subjects who differ, each in two conditions that do not."""
    rng = np.random.default_rng(seed)
    subject, condition = rng.integers(6, size=cells), rng.integers(2, size=cells)
    means = depth * rng.lognormal(-0.5, 1, genes) * rng.lognormal(0, 0.3, (6, 2, genes))
    obs = {
        "subject": pd.Categorical([f"P{index}" for index in subject]),
        "condition": pd.Categorical(np.array(["ctrl", "stim"])[condition]),
        "cell_type": pd.Categorical(rng.choice(["B", "T"], cells)),
        "age": 30.5 + subject,
        "smoker": subject % 2 == 0,
        "mito": rng.random(cells),
    }
    return anndata.AnnData(
        scipy.sparse.csr_matrix(rng.poisson(means[subject, condition]).astype("float32")),
        obs=pd.DataFrame(obs, index=[f"cell{index}" for index in range(cells)]),
        var=pd.DataFrame(index=[f"g{index}" for index in range(genes)]),
    )


@pytest.fixture
def cells():
    return simulate()


def by_hand(data, keys=KEYS):
    names = data.obs[keys].astype(str).agg("_".join, axis=1).to_numpy()
    values = data.X.toarray().astype(float)
    sums = {name: values[names == name].sum(0) for name in sorted(set(names))}
    return pl.DataFrame({"gene_id": list(data.var_names), **sums})


def sums(counts, **options):
    return rd.read_counts(counts, sum_by=KEYS, **options).table


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
@pytest.mark.parametrize("layout", ["tocsr", "tocsc", "toarray"])
def test_every_layout_gives_the_sums(tmp_path, layout, compression):
    cells = simulate(genes=400)
    cells.X = scipy.sparse.csr_matrix(cells.X.multiply(np.arange(1200)[:, None] % 7 > 0))
    expected, path = by_hand(cells), tmp_path / "cells.h5ad"
    cells.X = getattr(cells.X, layout)()
    cells.write_h5ad(path, compression=compression)
    for counts in (path, cells, anndata.read_h5ad(path, backed="r")):
        assert sums(counts).equals(expected)


@pytest.mark.parametrize("kind", ["uint8", "int16", "int64", "float16", "float64"])
def test_any_type_and_order_of_array(cells, kind):
    expected, values = by_hand(cells), cells.X.toarray()
    for order in "CF":
        assert sums(anndata.AnnData(values.astype(kind, order), cells.obs, cells.var)).equals(
            expected
        )


def test_views_and_changes_that_the_file_lacks(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    backed.obs["cell_type"] = cells.obs["cell_type"] = "all"
    assert sums(backed).equals(by_hand(cells))
    chosen = cells.obs["subject"] != "P0"
    for data in (cells, backed):
        assert sums(data[chosen, :100]).equals(by_hand(cells[chosen, :100]))


def test_the_sheet_is_what_is_constant_within_sums(cells, tmp_path):
    cells.obs["visit"] = pd.array([None if age > 35 else 2 for age in cells.obs["age"]], "Int64")
    cells.write_h5ad(tmp_path / "cells.h5ad")
    size = len(cells.obs.query("cell_type == 'B' and subject == 'P0' and condition == 'ctrl'"))
    for counts in (cells, tmp_path / "cells.h5ad"):
        sheet = rd.read_counts(counts, sum_by=KEYS).samples
        assert sheet.row(0) == ("B_P0_ctrl", "P0", "ctrl", "B", "30.5", "true", "2", str(size))
        assert sheet["visit"][-1] == ""
        with pytest.raises(rd.InputError, match="differ in 'mito'"):
            compare(counts, pair="subject", covariates="mito")


def test_cells_are_never_replicates(cli, tmp_path):
    for cells in (simulate(), simulate(genes=12, depth=100), simulate(cells=60)):
        with pytest.raises(rd.InputError, match=r"not replicates.*pair="):
            compare(cells)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    assert "--pair or --sum-by" in cli("compare", tmp_path / "cells.h5ad", *FLAGS, status=1).stderr
    deep = simulate(cells=100, genes=6000, depth=300)
    deep.X = deep.X.multiply(np.random.default_rng(1).random(deep.shape) < 0.2).tocsr()
    with pytest.raises(rd.InputError, match="not replicates"):
        compare(deep)


def test_many_bulk_samples_stay_samples():
    study = rd.simulate(genes=500, replicates=60)
    values = study.counts.drop("gene_id").to_numpy().T
    data = anndata.AnnData(values, study.samples.to_pandas().set_index("sample"))
    data.var_names = study.counts["gene_id"].to_list()
    run = partial(rd.compare, condition="condition", reference="control")
    assert run(data).table.equals(run(study.counts, study.samples).table)


def test_the_result_is_that_of_the_sums(cells):
    read = rd.read_counts(cells, sum_by=["subject", "condition"])
    table = by_hand(cells, ["subject", "condition"])
    assert compare(cells, pair="subject").table.equals(
        compare(table, read.samples, pair="subject").table
    )
    assert compare(cells, sum_by="subject").table.equals(compare(table, read.samples).table)
    formula = {"design": "~ subject + condition", "contrast": "condition[stim] - condition[ctrl]"}
    assert rd.compare(cells, sum_by="subject", **formula).table.equals(
        rd.compare(table, read.samples, **formula).table
    )


def test_the_individual_need_not_have_both_conditions(cells):
    cells.obs["condition"] = np.where(cells.obs["subject"].isin(["P0", "P1", "P2"]), "ctrl", "stim")
    sizes = cells.obs["subject"].value_counts().sort_index()
    for named in ({"pair": "subject"}, {"design": "~ condition + (1|subject)"}):
        samples = compare(cells, **named).summary["samples"]
        assert samples["used"] == sizes.index.to_list()
        assert samples["cells"] == sizes.to_dict()


def test_small_sums_and_cells_without_labels_are_left_out(cells):
    kinds = cells.obs["cell_type"].astype(object)
    kinds.iloc[:12], kinds.iloc[12:15] = "rare", None
    cells.obs["cell_type"] = kinds
    results = compare(cells, pair="subject", by="cell_type")
    assert results.table["cell_type"].unique().sort().to_list() == ["B", "T"]
    assert "Not tested: 'rare'" in repr(results)
    assert "no value in 'cell_type' were left out: 3 of 1200" in repr(results)
    read = rd.read_counts(cells, sum_by=KEYS, min_cells=50)
    sizes = cells.obs.groupby(KEYS, observed=True).size()
    assert read.samples["sample"].to_list() == ["_".join(key) for key in sizes.index[sizes >= 50]]
    assert "_".join(sizes.index[sizes < 50][0]) in " ".join(read.notes)
    with pytest.raises(rd.InputError, match="does not apply"):
        rd.read_counts(read.table, min_cells=5)


def test_normalised_values_are_refused_and_the_counts_named(cells, tmp_path):
    expected, counts = by_hand(cells), cells.X.copy()
    cells.raw = cells.copy()
    cells = cells[:, :100].copy()
    cells.layers["umis"] = cells.X.copy()
    cells.layers["scaled"] = cells.X.toarray() - 1
    cells.X = cells.X.log1p()
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for data in (cells, tmp_path / "cells.h5ad"):
        with pytest.raises(rd.InputError, match=r"fractions.*counts in 'umis', 'raw'"):
            sums(data)
        with pytest.raises(rd.InputError, match="negative"):
            sums(data, layer="scaled", assume_counts=True)
        with pytest.raises(rd.InputError, match="no layer 'count'"):
            sums(data, layer="count")
        assert sums(data, layer="raw").equals(expected)
        assert sums(data, layer="umis").equals(expected.head(100))
    merged = scipy.sparse.vstack([counts] * 9 + [counts.log1p()]).tocsr()
    obs = pd.concat([cells.obs] * 10).set_axis(map(str, range(12_000)))
    with pytest.raises(rd.InputError, match="fractions"):
        sums(anndata.AnnData(merged, obs))


def test_fractions_sum_to_the_same_bits_in_any_order():
    cells = simulate(genes=600)
    cells.X = cells.X.astype(float) * 0.937
    first = sums(cells, assume_counts=True, threads=1)
    assert sums(cells[::-1].copy(), assume_counts=True, threads=4).equals(first)
    np.testing.assert_allclose(first.drop("gene_id"), by_hand(cells).drop("gene_id"), rtol=1e-6)


def test_a_sheet_of_subjects_or_of_cells(cells):
    expected = by_hand(cells[cells.obs["subject"] != "P5"])
    subjects = {"subject": ["P4", "P3", "P2", "P1", "P0"], "sex": list("FMFMF")}
    read = rd.read_counts(cells, subjects, sum_by=KEYS)
    assert read.table.equals(expected)
    assert read.samples["sex"].to_list()[:4] == list("FFMM")
    listed = cells.obs.query("subject != 'P5'")[::-1]
    bare = anndata.AnnData(cells.X, cells.obs[[]], cells.var)
    assert sums(bare, barcodes=listed).equals(expected)
    assert rd.read_counts(bare, listed, sum_by=KEYS).table.equals(expected)


def test_the_layout_of_version_0_7(cells, tmp_path):
    cells.write_h5ad(tmp_path / "old.h5ad")
    with h5py.File(tmp_path / "old.h5ad", "r+") as file:
        for name in KEYS:
            file.move(f"obs/{name}/categories", f"obs/__categories/{name}")
            file.move(f"obs/{name}/codes", "codes")
            del file[f"obs/{name}"]
            file.move("codes", f"obs/{name}")
    assert sums(tmp_path / "old.h5ad").equals(by_hand(cells))


def test_damaged_files_are_errors(cells, tmp_path):
    path = tmp_path / "cells.h5ad"
    cells.write_h5ad(path)
    whole = path.read_bytes()
    for part, value in [("indices", 150), ("indices", -1), ("indptr", 2**30)]:
        path.write_bytes(whole)
        with h5py.File(path, "r+") as file:
            file["X"][part][5] = value
        with pytest.raises(rd.InputError, match="damaged"):
            sums(path)
    for size in (0, 100, len(whole) // 2):
        path.write_bytes(whole[:size])
        with pytest.raises(rd.InputError, match="damaged"):
            sums(path)


def write_10x(folder, data, barcodes, hdf5):
    """Cell Ranger's output with one antibody, beside a matrix of all droplets."""
    values = scipy.sparse.vstack([data.X.T, np.full((1, data.n_obs), 900)]).astype("int32").tocsc()
    ids = [*data.var_names, "CD3"]
    kinds = ["Gene Expression"] * data.n_vars + ["Antibody Capture"]
    market = folder / "outs" / "filtered_feature_bc_matrix"
    market.mkdir(parents=True)
    with gzip.open(market / "matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, values)
    (market / "barcodes.tsv").write_text("\n".join(barcodes))
    (market / "features.tsv").write_text("\n".join(map("{0}\t{0}\t{1}".format, ids, kinds)))
    shutil.copytree(market, market.with_name("raw_feature_bc_matrix"))
    if hdf5:
        parts = {"barcodes": barcodes, "features/id": ids, "features/name": ids}
        with h5py.File(market.with_suffix(".h5"), "w") as file:
            for name, texts in (parts | {"features/feature_type": kinds}).items():
                file[f"matrix/{name}"] = np.array(texts, "S")
            for name in ("data", "indices", "indptr", "shape"):
                file[f"matrix/{name}"] = getattr(values, name)


def test_10x_samples_with_a_table_of_barcodes(cells, cli, tmp_path):
    obs = cells.obs.assign(sample=cells.obs[KEYS[1:]].astype(str).agg("_".join, axis=1))
    # The same barcodes recur in every sample.
    bases = str.maketrans("0123", "ACGT")
    numbers = obs.groupby("sample").cumcount()
    obs["barcode"] = [np.base_repr(n, 4).zfill(16).translate(bases) + "-1" for n in numbers]
    for index, (sample, own) in enumerate(obs.groupby("sample")):
        write_10x(tmp_path / "runs" / sample, cells[own.index], list(own["barcode"]), index % 2)
    sheet = obs[["sample", *KEYS[1:]]].drop_duplicates().reset_index(drop=True)
    kept = obs.iloc[100:].reset_index(drop=True)
    expected = by_hand(cells[100:])
    seurat = {"": list(kept["sample"] + "_" + kept["barcode"]), "cell_type": list(kept.cell_type)}
    for barcodes in (kept[["barcode", "sample", "cell_type"]], seurat):
        read = rd.read_counts(tmp_path / "runs", sheet, barcodes=barcodes, sum_by=KEYS)
        assert read.table.drop("gene_name").equals(expected)
    with pytest.raises(rd.InputError, match="column 'sample'"):
        sums(tmp_path / "runs", samples=sheet, barcodes=kept[["barcode", "cell_type"]])

    sheet.assign(path="runs/" + sheet["sample"]).to_csv(tmp_path / "sheet.csv", index=False)
    asked = ["--samples", tmp_path / "sheet.csv", *FLAGS, "-o", tmp_path / "out.parquet"]
    for counts in ([], sorted((tmp_path / "runs").iterdir())):
        cli("compare", *counts, *asked)
        found = pl.read_parquet(tmp_path / "out.parquet").drop("gene_name")
        assert found.equals(compare(cells, sum_by="subject").table)


def test_sum_by_takes_several_columns_of_a_sheet():
    counts = {"gene_id": ["g"], "a": [1], "b": [2], "c": [4], "d": [8]}
    sheet = {"sample": list("abcd"), "x": ["p_q", "p_q", "p", "p"], "y": ["r", "r", "q_r", "s"]}
    table = rd.read_counts(counts, sheet, sum_by=["x", "y"]).table
    assert table.row(0, named=True) == {"gene_id": "g", "p_q_r": 3, "p_q_r_": 4, "p_s": 8}


@pytest.fixture
def real(shared):
    return shared / "formats" / "single_cell"


@pytest.mark.parametrize("version", ["10x_v2", "10x_v3"])
def test_cell_rangers_own_files(real, version):
    totals = scipy.io.mmread(next((real / f"{version}_mtx").glob("matrix*")), spmatrix=False)
    for name in (f"{version}.h5", f"{version}_mtx"):
        read = rd.read_counts(real / name)
        assert read.table[:, -1].to_list() == totals.sum(1).tolist()
        assert read.samples["n_cells"].to_list() == [str(totals.shape[1])]


def test_files_named_as_in_geo(real, tmp_path):
    for sample in ("GSM1_a", "GSM2_b"):
        for file in (real / "10x_v2_mtx").iterdir():
            shutil.copy(file, tmp_path / f"{sample}_{file.name}")
    for counts in (tmp_path, list(tmp_path.iterdir())):
        assert sorted(rd.read_counts(counts).samples.rows()) == [("GSM1_a", "12"), ("GSM2_b", "12")]


def test_the_oldest_layout(real, tmp_path):
    path = real / "pbmc68k_reduced_legacy.h5ad"
    for layer in ("X", "raw"):
        with pytest.raises(rd.InputError, match="No other layer"):
            rd.read_counts(path, sum_by="bulk_labels", layer=layer)
    read = rd.read_counts(path, sum_by="phase", layer="raw", assume_counts=True)
    with h5py.File(path) as file:
        parts = tuple(file["raw.X"][name][:] for name in ("data", "indices", "indptr"))
        first = scipy.sparse.csr_matrix(parts)[file["obs"]["phase"] == 0].astype(float).sum(0).A1
    np.testing.assert_allclose(read.table["G1"], first, rtol=1e-6)


def test_one_command_for_each_cell_type(real, cli, tmp_path):
    sheet = pl.read_csv(real / "kang_ifnb.samples.tsv", separator="\t")
    sheet.filter(pl.col("n_cells") >= 10).write_csv(tmp_path / "sheet.csv")
    asked = [*FLAGS, "--pair", "subject", "--by", "cell_type"]
    found = cli("compare", real / "kang_ifnb.h5ad", *asked, "--summary", tmp_path / "run.json")
    table = [real / "kang_ifnb.sums.tsv.gz", "--samples", tmp_path / "sheet.csv"]
    # The table lacks the genes that have no reads.
    expected = cli("compare", *table, *asked).stdout.splitlines()
    assert set(expected) <= set(found.stdout.splitlines())
    for run in json.loads((tmp_path / "run.json").read_text())["comparisons"]:
        small = sheet.filter(pl.col("n_cells") < 10, cell_type=run["labels"]["cell_type"])
        assert set(small["sample"]) <= set(run["summary"]["samples"]["left_out"])


def test_control_donors_split_at_random_do_not_differ(real):
    cells = anndata.read_h5ad(real / "kang_ifnb.h5ad")
    cells = cells[cells.obs["condition"] == "ctrl"].copy()
    rng, calls = np.random.default_rng(1), []
    for _ in range(5):
        half = rng.permutation(cells.obs["subject"].cat.categories)[:4]
        cells.obs["condition"] = np.where(cells.obs["subject"].isin(half), "ctrl", "stim")
        calls.append(compare(cells, sum_by="subject", by="cell_type").table["significant"].mean())
    assert max(calls) < 0.005


def test_one_contrast_does_not_make_replicates_for_another(cells):
    rows = [("condition", "ctrl", "stim"), ("cell_type", "B", "T")]
    contrasts = pl.DataFrame(rows, ["variable", "reference", "target"], orient="row")
    with pytest.raises(rd.InputError, match=r"only some .* summed by 'cell_type'"):
        rd.compare(cells, contrasts=contrasts, sum_by="subject")
    assert len(rd.compare(cells, contrasts=contrasts, pair="subject")) == 2
