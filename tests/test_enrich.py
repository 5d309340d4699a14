import json
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import stats

import rnadelta as rd

GENES = 4000
IDS = np.array([f"ENSG{gene:011}" for gene in range(GENES)])


def results(seed=1, chance=0.1, **columns):
    """A table of results whose last tenth is untested."""
    rng = np.random.default_rng(seed)
    called = rng.random(GENES) < chance
    table = pl.DataFrame(
        {
            "gene_id": IDS,
            "baseMean": np.geomspace(1, 1e5, GENES),
            "log2FoldChange": rng.normal(size=GENES),
            "padj": np.where(called, 0.001, 0.5),
            **columns,
        }
    )
    return table.with_columns(pl.when(pl.int_range(GENES) % 10 != 9).then("padj"))


def random_sets(count=60, weights=None):
    rng = np.random.default_rng(2)
    weights = None if weights is None else weights / weights.sum()
    return {
        f"set {index}": rng.choice(IDS, rng.integers(20, 300), replace=False, p=weights)
        for index in range(count)
    }


def called_ids(table):
    return table.filter(pl.col("padj") < 0.05)["gene_id"].to_list()


def gmt_text(sets):
    return "".join("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items())


@pytest.fixture
def files(tmp_path):
    results().write_csv(tmp_path / "results.tsv", separator="\t")
    (tmp_path / "sets.gmt").write_text(gmt_text(random_sets()))
    return tmp_path / "results.tsv", tmp_path / "sets.gmt"


@pytest.mark.parametrize(("direction", "signs"), [("both", [-1, 1]), ("up", [1]), ("down", [-1])])
def test_uncorrected_p_values_are_scipys_over_the_tested_genes(direction, signs):
    table = results()
    sets = random_sets() | {"extreme": called_ids(table)[:150]}
    found = rd.enrich(table, sets, direction=direction, bias="none").table
    tested = set(table.drop_nulls()["gene_id"])
    called = set(called_ids(table.filter(pl.col("log2FoldChange").sign().cast(int).is_in(signs))))
    sizes, hits = (
        np.array([len(genes & set(sets[name])) for name in found["gene_set"]])
        for genes in (tested, called)
    )
    expected = stats.hypergeom.sf(hits - 1, len(tested), sizes, len(called))
    assert (found.height, found["called"].to_list()) == (len(sets), hits.tolist())
    assert_allclose(found["pvalue"], expected, rtol=1e-9)
    assert_allclose(found["pvalue_uncorrected"], expected, rtol=1e-9)
    assert_allclose(found["padj"], stats.false_discovery_control(expected), rtol=1e-9)


def test_corrected_p_values_are_scipys_noncentral_tail():
    table = results(chance=np.linspace(0, 0.4, GENES))
    enrichment = rd.enrich(table, random_sets(10), direction="both")
    tested, called = enrichment.summary["genes_tested"], enrichment.summary["genes_called"]
    for size, hits, inside, p_value in enrichment.table[
        "size", "called", "expected", "pvalue"
    ].rows():
        outside = called - inside
        odds = inside / (size - inside) / (outside / (tested - size - outside))
        tail = stats.nchypergeom_fisher.sf(hits - 1, tested, size, called, odds)
        assert p_value == pytest.approx(tail, rel=1e-6)


@pytest.mark.parametrize("cause", ["abundance", "length"])
def test_sets_of_easily_called_genes_are_not_enriched_but_a_real_one_is(cause):
    rank = np.linspace(0, 1, GENES)
    if cause == "length":
        rank = np.random.default_rng(3).permutation(rank)
    table = results(chance=0.02 + 0.4 * rank**2)
    sets = random_sets(300, weights=rank**4) | {"real": called_ids(table)[::20]}
    lengths = pl.DataFrame({"id": IDS, "bases": 300 + 1e4 * rank}) if cause == "length" else None
    found = rd.enrich(table, sets, gene_lengths=lengths, direction="both").table
    assert found.filter("significant")["gene_set"].to_list() == ["real"]
    assert (found["pvalue_uncorrected"] < 0.05).mean() > 0.8
    assert 0.01 < (found["pvalue"] < 0.05).mean() < 0.08


def test_overlapping_sets_share_a_cluster_and_its_score():
    called = called_ids(table := results())
    sets = {"a": called[:60], "b": called[100:140], "inside a": called[:35]}
    found = rd.enrich(table, sets | random_sets(), direction="both").table
    assert found["gene_set", "cluster"].rows()[:3] == [("a", 1), ("b", 2), ("inside a", 1)]
    score = (-pl.col("pvalue").log10()).mean().over("cluster")
    assert_allclose(found["cluster_score"], found.select(score).to_series(), atol=1e-12)
    assert found["genes"][1] == ", ".join(called[100:140])


def test_interferon_signalling_leads_on_west_nile(shared):
    data = shared / "data"
    question = {"condition": "condition", "reference": "mock", "pair": "subject", "method": "bayes"}
    five_pairs = pl.read_csv(data / "wnv/samples.tsv", separator="\t").filter(
        pl.col("subject") < "S06"
    )
    result = rd.compare(data / "wnv/counts.tsv.gz", five_pairs, **question)
    found = rd.enrich(result, data / "genesets/reactome_entrez.gmt").table
    assert found["gene_set"][0].startswith("Interferon")
    assert found["direction"][0] == "up"
    by_ensembl = rd.enrich(result, data / "genesets/reactome_ensembl.gmt")
    assert by_ensembl.table["gene_set"][0] == found["gene_set"][0]
    assert "by the built-in map of human ids" in repr(by_ensembl)


def test_a_set_whose_genes_all_rise_is_not_hidden_behind_the_many_that_fall():
    table = results(chance=0.5, log2FoldChange=np.where(np.arange(GENES) % 20 == 0, 1.0, -1.0))
    sets = random_sets() | {"rising": IDS[::40]}
    each, up, down, both = (
        rd.enrich(table, sets, direction=direction) for direction in ("each", "up", "down", "both")
    )
    assert each.table["gene_set", "direction", "significant"].row(0) == ("rising", "up", True)
    assert not both.table["significant"].any()
    sides = [side.table.sort("gene_set")["pvalue"] for side in (up, down)]
    assert_allclose(each.table.sort("gene_set")["pvalue"], np.minimum(1, 2 * np.minimum(*sides)))
    assert "takes genes as independent" in repr(each)


@pytest.mark.parametrize(
    "spelling",
    ["{id}.2_3", "{id}|{name}", "{id}.7_{name}", "{id}_{name}", "gene:{id}", "{name}|{number}"],
)
def test_compound_ids_match_by_either_part(spelling):
    ids = [f"ENSDARG{gene:011}" for gene in range(GENES)]
    names = [f"abc{gene}" for gene in range(GENES)]
    spelt = [spelling.format(id=id_, name=names[n], number=n) for n, id_ in enumerate(ids)]
    for kind, genes in (("{id}", ids), ("{name}", names)):
        if kind in spelling:
            sets = {"plain": genes[:90], "weighted": [f"{gene},1.0" for gene in genes[:90]]}
            assert rd.enrich(results(gene_id=spelt), sets).table["size"].to_list() == [81, 81]


def test_symbols_of_today_and_of_old_match_ensembl_ids():
    genes = {"TP53": 141510, "MARCH1": 145416, "ATP5MG": 167283, "7503": 229807}
    table = results(
        gene_id=[f"ENSG{number:011}" for number in [*genes.values(), *range(GENES - 4)]]
    )
    assert rd.enrich(table[:10], {"set": genes}, min_size=1).table["size"].item() == 4


def test_versions_and_symbols_match():
    sets, expected = random_sets(), rd.enrich(results(), random_sets()).table
    versioned = results().with_columns(pl.col("gene_id") + ".12")
    named = results(Symbol=IDS).with_columns(gene_id=pl.int_range(GENES))
    assert_frame_equal(rd.enrich(versioned, sets).table.drop("genes"), expected.drop("genes"))
    assert_frame_equal(rd.enrich(named, sets).table, expected)


def test_the_cli_gives_what_python_gives_at_any_thread_count(cli, files, tmp_path):
    table, sets = files
    output, summary = tmp_path / "sets.parquet", tmp_path / "run.json"
    done = cli("enrich", table, "--gene-sets", sets, "-o", output, "--summary", summary)
    enrichment = pickle.loads(pickle.dumps(rd.enrich(results(), sets, threads=1)))
    assert_frame_equal(pl.read_parquet(output), enrichment.table, check_exact=True)
    assert json.loads(summary.read_text()) == enrichment.summary
    assert done.stderr.strip() == repr(enrichment)


def test_files_as_spreadsheets_and_r_save_them(files):
    table, sets = files
    expected = rd.enrich(table, sets).table
    saved = sets.read_text().replace("\n", "\t\t\r\n").replace("set 1\t", '"set 1"\t')
    sets.write_bytes(("# pathways\r\n" + saved).encode("utf-16"))
    from_r = results().rename({"gene_id": ""})
    from_r.write_csv(table, separator=";", decimal_comma=True, null_value="NA")
    assert_frame_equal(rd.enrich(table, sets).table, expected)


def test_lengths_need_no_headings(tmp_path):
    lengths = pl.DataFrame(
        {"id": IDS, "length": np.random.default_rng(1).integers(200, 9000, GENES)}
    )
    lengths.write_csv(tmp_path / "lengths.csv", include_header=False)
    expected = rd.enrich(results(Length=lengths["length"]), random_sets())
    found = rd.enrich(results(), random_sets(), gene_lengths=tmp_path / "lengths.csv")
    assert found.summary["corrected_for"] == ["abundance", "length"]
    assert_frame_equal(found.table, expected.table)
    swapped = rd.enrich(results(), random_sets(), gene_lengths=lengths["length", "id"])
    assert_frame_equal(swapped.table, expected.table)


@pytest.mark.parametrize(("chance", "warning"), [(0, "no called genes"), (1, "no background")])
def test_no_calls_or_only_calls_find_nothing_and_say_why(chance, warning):
    enrichment = rd.enrich(results(chance=chance), random_sets())
    assert set(enrichment.table["pvalue"]) == {1}
    assert warning in enrichment.summary["warnings"][0]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (results().drop("padj"), {}, "no column 'pvalue'"),
        (results().drop("baseMean"), {}, "no column 'baseMean'"),
        (results(padj=["few"] * GENES), {}, "row 1 of column 'padj'"),
        (pl.concat([results()] * 2), {}, "keep the rows of one comparison"),
        (results(), {"bias": "length"}, "gene_lengths="),
        (results(), {"gene_lengths": pl.DataFrame({"a": ["TP53"], "b": [9]})}, "'TP53'"),
        (results(), {"min_size": 400}, "no gene set has 400 to 500"),
        (results(), {"id_column": "entrez"}, "no column 'entrez'"),
        (results(), {"fdr": 5}, "between 0 and 1"),
    ],
)
def test_unusable_input_is_explained(table, options, message):
    with pytest.raises(rd.InputError, match=message):
        rd.enrich(table, random_sets(), **options)


def test_a_bad_line_is_named_and_no_input_is_overwritten(cli, files):
    table, sets = files
    assert "is an input" in cli("enrich", table, "--gene-sets", sets, "-o", table, status=1).stderr
    with pytest.raises(rd.InputError, match="is an input"):
        rd.enrich(table, sets).write_report(sets)
    sets.write_text("a\tna\tx\nb na x y\n")
    assert "sets.gmt, line 2" in cli("enrich", table, "--gene-sets", sets, status=1).stderr
