"""What each program writes, and what becomes of the files, columns and rows beside its counts."""

import gzip
import lzma
import shutil

import anndata
import h5py
import numpy as np
import polars as pl
import pytest
import scipy.sparse
from test_cells import KEYS, by_hand, simulate, write_10x
from test_input_kinds import COUNTS, NAMES, SHEET, VALUES, noted, samples, values

import rnadelta as rd

SIX = [*"abcdef"]


@pytest.fixture(scope="module")
def cases(shared):
    return shared / "cases" / "files"


@pytest.mark.parametrize(
    ("case", "names", "note"),
    [
        ("galaxy_folder/counts", SIX, "Joined 6 files"),
        ("brb_unknown_barcode/dge.detailed.txt", SIX, "'Unknown_Barcode' holds the reads of no"),
        ("mirdeep2_precursor_rows/expressed.csv", SIX, "count the same reads"),
        ("dragen_genes_called_transcripts/a.quant.genes.sf", ["a"], "Salmon"),
    ],
)
def test_tables_of_other_programs(cases, case, names, note):
    found = rd.read_counts(cases / case)
    assert (samples(found), found.table["a"][0]) == (names, 806)
    assert noted(found, note)
    assert not noted(found, "transcripts;")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("thousands_points/counts.tsv", "'1.300' could have a decimal mark"),
        ("r_objects/counts.rda", "export the table with write.csv"),
        ("r_objects/counts.rds", "export the table with write.csv"),
        ("anndata_details/plain.h5ad.gz", "gzip; unpack it"),
        ("ten_x_layouts/v2two", "hg19.*mm10.*one genome"),
    ],
)
def test_one_message_says_what_to_do(cases, case, message):
    with pytest.raises(rd.InputError, match=message):
        rd.read_counts(cases / case)


def test_an_r_file_is_known_however_it_is_packed(tmp_path):
    for name, content in [("a.RData", lzma.compress(b"RDX3\n")), ("b", gzip.compress(b"RDX2\nX"))]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(rd.InputError, match="R data file"):
            rd.read_counts(tmp_path / name)


def test_rows_that_are_copies_count_once():
    doubled = pl.concat([COUNTS, COUNTS[:30]])
    assert values(rd.read_counts(doubled)) == VALUES.tolist()
    assert noted(rd.read_counts(doubled, sum_duplicates=True), "more than once")


def test_files_that_are_passed_over_are_named(tmp_path):
    for name in ["a.dat", "b.dat"]:
        (tmp_path / name).write_text("g1\t5\ng2\t7\n" + "__no_feature\t1\n" * (name == "a.dat"))
    assert rd.read_counts(tmp_path).table.rows() == [("g1", 5, 5), ("g2", 7, 7)]
    for name in ["a.htseq", "b.htseq", "c.txt"]:
        shutil.copy(tmp_path / "b.dat", tmp_path / name)
    assert noted(rd.read_counts(tmp_path), "such as c.txt")


def test_no_name_makes_fpkm_counts(tmp_path):
    rng = np.random.default_rng(1)
    fpkm = {name: (rng.lognormal(0, 3, 400) * (np.arange(400) > 9)).round(5) for name in NAMES}
    for name in ["a.tsv", "scaled.tsv", "gene_counts_length_scaled.tsv"]:
        COUNTS.with_columns(**fpkm).write_csv(tmp_path / name, separator="\t")
        with pytest.raises(rd.InputError, match="FPKM and TPM"):
            rd.read_counts(tmp_path / name)


def test_a_file_has_one_encoding_wherever_its_accents_start(tmp_path):
    rows = "".join(f"g{row}\t1\t2\n" for row in range(40_000))
    (tmp_path / "a").write_bytes(f"id\tA\tB\n{rows}Contrôle répété\t3\t4\n".encode("cp1252"))
    assert rd.read_counts(tmp_path / "a").table["gene_id"][-1] == "Contrôle répété"
    (tmp_path / "b").write_bytes(f"id\tÄ\tB\n{rows}".encode() + b"\xe9\t3\t4\n")
    with pytest.raises(rd.InputError, match="only in part UTF-8"):
        rd.read_counts(tmp_path / "b")


@pytest.mark.parametrize(("power", "is_corrected"), [(0, False), (1, True)])
def test_counts_that_ignore_length_are_not_corrected_for_it(tmp_path, power, is_corrected):
    rng = np.random.default_rng(1)
    lengths, molecules = rng.lognormal(7.5, 0.8, 3000), rng.lognormal(4, 1.5, 3000)
    for name in "ab":
        reads = rng.poisson(molecules * (lengths / 2000) ** power)
        columns = {"Length": lengths, "EffectiveLength": lengths, "TPM": reads / lengths}
        table = pl.DataFrame({"Name": [f"t{n}" for n in range(3000)], **columns, "NumReads": reads})
        table.write_csv(tmp_path / f"{name}.quant.sf", separator="\t")
    found = rd.read_counts(tmp_path)
    assert (found.lengths is not None) == is_corrected != noted(found, "do not rise with length")
    assert rd.read_counts(tmp_path, length_correction="offset").lengths is not None


@pytest.mark.parametrize(
    ("counts", "annotation", "first"),
    [
        ("annotation_without_gene_lines/counts.tsv", "prokka.gff", ("abc0", "enzyme 0")),
        ("annotation_product_lost/counts.tsv", "ncbi.gtf", (None, "enzyme 0")),
        ("gene_names/stringtie_counts.tsv", "stringtie_merged.gtf", ("Name0", None)),
        ("gene_names/sgd_counts.tsv", "sgd.gff", ("SEO0", "Putative permease")),
        ("gene_names/worm_counts.tsv", "worm.gff3", ("unc-0", None)),
    ],
)
def test_every_gene_gets_its_name_and_product(cases, counts, annotation, first):
    table = rd.read_counts(cases / counts, annotation=(cases / counts).with_name(annotation)).table
    for column, cell in zip(["gene_name", "description"], first, strict=True):
        assert cell is None or (table[column][0] == cell and (table[column] != "").all())


@pytest.mark.parametrize(
    "layout", ["suffix_h5", "cr10", "cr10pool", "cellbender", "geo", "parse", "v2two/*/*/*/hg19"]
)
def test_every_layout_of_single_cells_has_its_six_samples(cases, layout):
    folder = cases / "ten_x_layouts"
    found = rd.read_counts(sorted(folder.glob(layout)), folder / "sc_sheet.csv")
    assert samples(found) == NAMES
    assert found.samples["n_cells"].to_list() == ["40"] * 6
    alone = samples(rd.read_counts(sorted(folder.glob(layout))))
    assert [name.split("_")[-1] for name in alone] == NAMES


def test_starsolo_gives_its_counts_of_exons(cases):
    runs = cases / "starsolo_two_features" / "runs"
    found = rd.read_counts(runs)
    assert found.table.equals(rd.read_counts(sorted(runs.glob("*/Solo.out/Gene"))).table)
    assert samples(found) == SIX
    assert noted(found, "'Gene' and not 'GeneFull'")


def test_a_sample_with_only_a_raw_matrix_is_kept(tmp_path):
    cells = simulate(cells=20)
    for name in "ab":
        write_10x(tmp_path / name, cells, list(cells.obs_names), hdf5=False)
    shutil.rmtree(tmp_path / "b/outs/filtered_feature_bc_matrix")
    found = rd.read_counts(tmp_path)
    assert samples(found) == ["a", "b"]
    assert noted(found, "empty droplets")


def test_an_empty_list_of_barcodes_is_named(tmp_path):
    write_10x(tmp_path, simulate(cells=20), [], hdf5=False)
    with pytest.raises(rd.InputError, match="empty list of barcodes"):
        rd.read_counts(tmp_path, barcodes={"barcode": ["A"], "donor": ["a"]}, sum_by="donor")


def test_a_matrix_with_the_line_ends_of_old_macs(tmp_path):
    for name, text in [("barcodes.tsv", "A\r"), ("genes.tsv", "g\rh\r")]:
        (tmp_path / name).write_bytes(text.encode())
    (tmp_path / "matrix.mtx").write_bytes(b"%%MatrixMarket\r2 1 2\r1 1 5\r2 1 7\r")
    assert rd.read_counts(tmp_path, min_cells=1).table.rows() == [("g", 5), ("h", 7)]


def test_a_map_without_genes_is_named():
    with pytest.raises(rd.InputError, match="gives no transcript a gene"):
        rd.read_counts(COUNTS, tx2gene=pl.DataFrame({"tx": ["g1"], "gene": [""]}))


def test_a_pooled_library_takes_a_sheet(cases):
    folder = cases / "pooled_library_with_sheet"
    by_donor = {"barcodes": folder / "cells.tsv", "sum_by": "donor"}
    expected = rd.read_counts(folder / "aggr", **by_donor).table
    for sheet, options in [("donors.tsv", by_donor), ("aggregation.csv", {})]:
        found = rd.read_counts(folder / "aggr", folder / sheet, **options)
        assert found.table.equals(expected)
        assert found.samples["group"].to_list() == [*"cccttt"]
    with pytest.raises(rd.InputError, match="barcodes="):
        rd.read_counts(folder / "aggr", folder / "donors.tsv")


@pytest.fixture(params=["file", "object"])
def given(request, tmp_path):
    def give(data):
        data.write_h5ad(tmp_path / "cells.h5ad")
        return data if request.param == "object" else tmp_path / "cells.h5ad"

    return give


def test_what_r_leaves_for_a_missing_value_is_missing(given):
    cells = simulate()
    expected = by_hand(cells[cells.obs["subject"] != "P5"])
    cells.obs["age"] = np.where(cells.obs["subject"] == "P0", -(2**31), 40).astype("int32")
    cells.obs["subject"] = cells.obs["subject"].cat.rename_categories({"P5": "NA"})
    found = rd.read_counts(given(cells), sum_by=KEYS)
    assert found.table.equals(expected)
    assert set(found.samples["age"]) == {"", "40"}


def test_the_columns_of_var(given):
    cells = simulate()
    cells.var["gene_id"] = [f"E{gene}" for gene in range(150)]
    table = rd.read_counts(given(cells), sum_by=KEYS, gene_column="gene_id").table
    assert table.row(0)[:2] == ("E0", "g0")
    cells.var.columns = ["feature_name"]
    assert rd.read_counts(given(cells), sum_by=KEYS).table["gene_name"][0] == "E0"


def test_a_column_that_cannot_be_read_is_named(tmp_path):
    simulate().write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        del file["obs/age"]
        file["obs/age/other"] = [1]
        file["var/odd"] = np.zeros((150, 2, 2))
    found = rd.read_counts(tmp_path / "cells.h5ad", sum_by=KEYS)
    assert noted(found, "'obs' cannot be read, and were left out: 'age'")
    assert noted(found, "'var' cannot be read, and were left out: 'odd'")


@pytest.mark.parametrize(("fill", "genes"), [(np.nan, 130), (0, 150)])
def test_the_genes_of_an_outer_join_are_named(given, fill, genes):
    cells = simulate(depth=10)
    assert not noted(rd.read_counts(cells, sum_by=KEYS), "outer join")
    dense = cells.X.toarray()
    dense[cells.obs["subject"].isin(["P0", "P1"]), :20] = fill
    cells.X = scipy.sparse.csr_matrix(dense)
    found = rd.read_counts(given(cells), sum_by=KEYS)
    assert found.table.height == genes
    assert "outer join" in found.notes[0]
    assert "'g0'" in found.notes[0]


def test_an_empty_sum_costs_a_group_only_that_sample():
    rows = np.vstack([VALUES.T, VALUES.T, np.zeros((1, 400))])
    obs = pl.concat([SHEET, SHEET, SHEET[:1]]).to_pandas().assign(kind=[*"BBBBBBTTTTTTT"])
    data = anndata.AnnData(rows, obs.rename(str))
    results = rd.compare(data, condition="group", reference="ctl", by="kind")
    assert results["T"].table["pvalue"].equals(results["B"].table["pvalue"])
    assert results["T"].summary["samples"]["left_out"] == ["12"]


def test_an_infinite_covariate_is_named():
    sheet = SHEET.with_columns(dose=pl.Series([0.5, 1.5, np.inf, 2.5, 3.5, 7.5]))
    with pytest.raises(rd.InputError, match="'inf'"):
        rd.compare(COUNTS, sheet, condition="group", reference="ctl", covariates=["dose"])


@pytest.mark.parametrize(
    ("name", "formula", "expression"),
    [
        ("power", "~ (genotype + treatment)^2", "treatmentTreated"),
        ("nfcore", "~ genotype * treatment", "genotypeWT.treatmentTreated"),
        ("asfactor", "~ as.factor(batch) + genotype", "as.factor.batch.2"),
        ("space", "~ cell.type + genotype", "genotypeWT"),
        ("splines", "~ splines::ns(time, 2) + genotype", "genotypeWT"),
        (None, "~ genotype + treatment %in% genotype", "genotypeWT"),
        (None, "~ 0 + genotype * flag", "genotypeWT - genotypeKO + genotypeWT.flagTRUE"),
    ],
)
def test_a_formula_of_r_has_edgers_coefficient(cases, rscript, tmp_path, name, formula, expression):
    counts, sheet = cases / "r_formulas/f_counts.tsv", cases / "r_formulas/f_sheet.csv"
    code = f"""
        y <- calcNormFactors(DGEList(read.delim("{counts}", row.names = 1)))
        sheet <- read.csv("{sheet}"); sheet$flag <- as.logical(sheet$flag)
        design <- model.matrix({formula}, sheet)
        colnames(design) <- make.names(colnames(design))
        contrast <- makeContrasts({expression}, levels = design)
        test <- glmLRT(glmFit(y, design, dispersion = 0.05, prior.count = 0), contrast = contrast)
        cat(test$table$logFC)
    """
    theirs = np.array(rscript(code, "edgeR").split(), float)
    asked = {"id": ["x"], "formula": [formula], "make_contrasts_str": [expression]}
    asked = cases / f"r_formulas/f_{name}.yaml" if name else asked
    ours = rd.compare(counts, sheet, contrasts=asked, dispersion=0.05).table
    assert np.nanquantile(abs(ours["log2FoldChange"].to_numpy() - theirs), 0.97) < 0.02


def test_levels_that_differ_only_in_signs_are_not_guessed(cases):
    files = [cases / "r_formulas" / name for name in ("sign_counts.tsv", "sign_sheet.csv")]
    with pytest.raises(rd.InputError, match="fits several levels"):
        rd.compare(*files, contrasts=cases / "r_formulas/sign.yaml")


@pytest.mark.parametrize(
    ("files", "read", "note"),
    [
        ("a.htseq.txt b.htseq.txt later/c.txt", "a b", "such as c.txt"),
        ("a.txt b.txt c.cnt", "a b", "such as c.cnt"),
        ("a.txt b.txt log.phase.txt", "a b", "such as log.phase.txt"),
        ("a.txt b.txt 1/2/3/4/5/6/c.txt", "a b", "6 levels down"),
        ("ctl_in.txt ctl_out.txt", "ctl_in ctl_out", "Joined 2"),
        ("a.txt a.sorted.txt", "a.sorted.txt a.txt", "Joined 2"),
    ],
)
def test_each_file_of_a_folder_is_a_sample_or_is_mentioned(tmp_path, files, read, note):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("g1\t5\ng2\t7\n")
    found = rd.read_counts(tmp_path)
    assert samples(found) == read.split()
    assert noted(found, note)


def test_counts_of_exons_are_not_joined_with_those_of_whole_genes(cases):
    runs = cases / "starsolo_two_features" / "runs"
    with pytest.raises(rd.InputError, match=r"Gene/.*GeneFull.*one kind"):
        rd.read_counts([runs / "a/Solo.out/Gene", runs / "b/Solo.out/GeneFull"])


def test_a_raw_matrix_beside_the_filtered_one_is_no_second_sample(cases, tmp_path):
    for name in "ab":
        for file in (cases / f"starsolo_two_features/runs/{name}/Solo.out/Gene/filtered").iterdir():
            for kind in ("raw", "filtered"):
                shutil.copy(file, tmp_path / f"{name}_{kind}_{file.name}")
    assert samples(rd.read_counts(tmp_path)) == ["a", "b"]
