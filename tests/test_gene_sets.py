import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import stats
from studies import QUESTION, draw, frame, sheet, two_groups

import rnadelta as rd

GENES, SIZE = 3000, 30
SETS = {
    f"set{index}": [f"g{gene}" for gene in range(index * SIZE, (index + 1) * SIZE)]
    for index in range(GENES // SIZE)
}


def counts(seed, samples=8, shifts=(), scattered=0.0):
    """Each set's genes share a factor of their own. The first sets change by `shifts`."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(len(SETS), samples)) * rng.lognormal(-2.5, 0.5, (len(SETS), 1))
    effects = np.repeat(np.pad(shifts, (0, len(SETS) - len(shifts))), SIZE)
    effects = effects + rng.normal(0, 0.7, GENES) * (rng.random(GENES) < scattered)
    logs = np.repeat(shared, SIZE, axis=0) + np.outer(effects, np.arange(samples) >= samples // 2)
    return draw(rng, rng.lognormal(5.5, 0.8, (GENES, 1)) * np.exp(logs), 0.04)


def write_gmt(path, sets):
    path.write_text("".join("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items()))
    return path


@pytest.fixture(scope="module")
def result():
    return two_groups(counts(1, shifts=[0.8, -0.6]))


@pytest.mark.parametrize("scattered", [0, 0.2])
@pytest.mark.parametrize("paired", [False, True])
def test_genes_that_vary_together_or_change_at_random_make_no_set(paired, scattered):
    results = [
        two_groups(counts(seed, scattered=scattered), paired, hidden_variation="off")
        for seed in range(12)
    ]
    tables = [result.test_sets(SETS).table for result in results]
    assert sum(table["significant"].any() for table in tables) <= 2
    assert 0.02 < (pl.concat(tables)["pvalue"] < 0.05).mean() < 0.07
    if not scattered:
        naive = results[0].table["stat"].to_numpy().reshape(-1, SIZE).mean(axis=1) * SIZE**0.5
        assert (abs(naive) > 1.96).mean() > 0.2


def test_changed_sets_are_found_with_their_direction_size_and_drivers(result):
    test = result.test_sets(SETS | {"most of set0": SETS["set0"][:25]})
    found = test.table.filter("significant").sort("gene_set")
    assert found["gene_set", "direction", "size"].rows() == [
        ("most of set0", "up", 25),
        ("set0", "up", 30),
        ("set1", "down", 30),
    ]
    assert found["cluster"][0] == found["cluster"][1] != found["cluster"][2]
    genes = result.table.filter(pl.col("gene_id").is_in(SETS["set1"]))
    assert found["log2FoldChange"][2] == pytest.approx(genes["log2FoldChange"].mean())
    drivers = found["genes"][2].split(", ")
    assert len(drivers) > 20
    assert drivers[0] in genes.sort("stat")["gene_id"][:3]
    assert_allclose(test.table["padj"], stats.false_discovery_control(test.table["pvalue"]))
    assert "3 at FDR < 0.05: 2 up, 1 down, in 2 clusters" in repr(test)


def test_a_few_sets_get_cameras_correlation_and_nearly_its_statistic(rscript, tmp_path):
    values = counts(2, 24, shifts=[0.2, -0.15])
    np.savetxt(tmp_path / "counts", values, "%d")
    printed = rscript(
        f"""
        design <- cbind(1, rep(0:1, each = 12))
        y <- voom(calcNormFactors(DGEList(as.matrix(read.table("{tmp_path / "counts"}")))), design)
        sets <- split(1:240, rep(1:8, each = 30))
        found <- camera(y, sets, design, inter.gene.cor = NA, sort = FALSE)
        cat(signif(c(found$Correlation, found$PValue), 6))
        """,
        "edgeR",
    )
    correlations, p_values = np.array(printed.split(), float).reshape(2, -1)
    few = dict(list(SETS.items())[:8])
    found = two_groups(values, hidden_variation="off").test_sets(few).table.sort("gene_set")
    assert_allclose(found["correlation"], correlations, atol=0.04)
    assert_allclose(
        stats.norm.isf(found["pvalue"] / 2), stats.norm.isf(p_values / 2), rtol=0.15, atol=0.15
    )


def test_a_hidden_factor_hides_no_set_and_a_treatment_along_it_is_not_erased():
    rng = np.random.default_rng(3)
    loadings = np.repeat(rng.normal(0, 0.3, len(SETS)), SIZE)[:, None]
    loadings[:SIZE] = 0.5
    factor, treated = np.tile(np.linspace(-1.5, 1.5, 6), 2), np.arange(12) >= 6
    first = np.arange(GENES)[:, None] < SIZE
    masked = draw(rng, 300 * np.exp(loadings * factor + 0.6 * first * treated), 0.03)
    assert two_groups(masked).test_sets(SETS).table.filter("significant")["gene_set"].to_list() == [
        "set0"
    ]
    assert not two_groups(masked, hidden_variation="off").test_sets(SETS).table["significant"].any()
    along = draw(
        rng, 300 * np.exp(loadings * (0.2 * factor + 2 * treated) * (loadings > 0.45)), 0.03
    )
    assert "set0" in two_groups(along).test_sets(SETS).table.filter("significant")["gene_set"]


@pytest.mark.parametrize(
    ("question", "direction"),
    [
        ({"pair": "subject"} | QUESTION, "up"),
        ({"design": "~ condition + (1|subject)"} | QUESTION, "up"),
        ({"design": "~ number(dose)", "contrast": "dose"}, "up"),
        ({"design": "~ stage", "contrast": "stage"}, "mixed"),
    ],
)
def test_every_design_is_served(question, direction):
    samples = sheet(12).with_columns(
        dose=pl.Series([0, 0, 0, 1, 1, 1, 8, 8, 8, 9, 9, 9]), stage=pl.Series(list("aaabbbcccccc"))
    )
    table = (
        rd.compare(frame(counts(4, 12, shifts=[0.8])), samples, **question).test_sets(SETS).table
    )
    assert table.filter("significant")["gene_set", "direction"].rows() == [("set0", direction)]


def test_sample_scores_are_mean_z_scores(result):
    scores = result.score_sets(SETS)
    sizes = np.array([sample["effective_size"] for sample in result.summary["scaling_factors"]])
    logs = np.log1p(counts(1, shifts=[0.8, -0.6]) / sizes * sizes.mean())
    expected = stats.zscore(logs, axis=1, ddof=1).reshape(len(SETS), SIZE, -1).mean(axis=1)
    assert scores.columns == ["gene_set", *sheet(8)["sample"]]
    assert_allclose(scores.drop("gene_set"), expected, atol=1e-9)


def test_the_cli_gives_what_python_gives_from_several_files_on_one_thread(result, cli, tmp_path):
    halves = [dict(list(SETS.items())[:50]), dict(list(SETS.items())[50:])]
    first, second = (
        write_gmt(tmp_path / f"{index}.gmt", half) for index, half in enumerate(halves)
    )
    frame(counts(1, shifts=[0.8, -0.6])).write_csv(tmp_path / "counts.csv")
    sheet(8).write_csv(tmp_path / "samples.csv")
    done = cli(
        *("compare", tmp_path / "counts.csv", "--samples", tmp_path / "samples.csv"),
        *("--condition", "condition", "--reference", "control"),
        *("--gene-sets", first, "--gene-sets", second, "--sets-output", tmp_path / "sets.parquet"),
    )
    stored = pickle.loads(pickle.dumps(result))
    test = pickle.loads(pickle.dumps(stored.test_sets([first, second], threads=1)))
    assert_frame_equal(pl.read_parquet(tmp_path / "sets.parquet"), test.table, check_exact=True)
    assert repr(test) in done.stderr


def test_a_set_of_all_genes_or_of_one_is_no_finding(result):
    sets = {"all": result.table["gene_id"], "one": ["g100"]}
    table = result.test_sets(sets, min_size=1, max_size=GENES).table
    assert table["pvalue"].min() > 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"method": "bayes", "pair": "subject", "draws": 250},
        {"method": "poisson-lrt", "assume_poisson": True},
        {"method": "compound-poisson"},
        {"dispersion": 0.1},
    ],
    ids=str,
)
def test_other_methods_get_the_test_of_an_nb_fit(options, tmp_path):
    study = frame(counts(1, shifts=[0.8])), sheet(8)
    result = rd.compare(*study, **QUESTION, **options)
    test = result.test_sets(SETS)
    same = {name: result.summary["options"][name] for name in ("pair", "normalization", "filter")}
    assert_frame_equal(test.table, rd.compare(*study, **QUESTION, **same).test_sets(SETS).table)
    assert "nb fit of the same design" in repr(test)
    result.write_figures(tmp_path, plots="gene_set", gene_sets=test)
    assert "set0: treated vs control" in (tmp_path / "gene_set.svg").read_text()


@pytest.mark.parametrize("options", [{"method": "poisson-lrt"}, {"dispersion": 0.1}], ids=str)
def test_without_replicates_the_test_is_refused(options):
    result = rd.compare(frame(counts(1, 2)), sheet(2), **QUESTION, **options)
    with pytest.raises(rd.InputError, match=r"learns from replicates.*use enrich"):
        result.test_sets(SETS)


def test_unusable_input_is_explained(result, tmp_path):
    with pytest.raises(rd.InputError, match="are one string"):
        result.test_sets({"set": "g1"})
    files = (
        write_gmt(tmp_path / "good.gmt", SETS),
        write_gmt(tmp_path / "fly.gmt", {"a": ["FBgn01"]}),
    )
    with pytest.raises(rd.InputError, match=r"0 of the 1 ids in \S*fly.gmt"):
        result.test_sets(files)


def test_interferon_signalling_rises_first_on_west_nile_with_any_kind_of_id(shared):
    data = shared / "data"
    question = {"condition": "condition", "reference": "mock", "pair": "subject"}
    result = rd.compare(data / "wnv/counts.tsv.gz", data / "wnv/samples.tsv", **question)
    for kind in ("entrez", "ensembl"):
        first = result.test_sets(data / f"genesets/reactome_{kind}.gmt").table.row(0, named=True)
        assert first["gene_set"].startswith("Interferon")
        assert (first["direction"], first["padj"] < 1e-6) == ("up", True)
        assert "IFIT1" in first["genes"].split(", ")
