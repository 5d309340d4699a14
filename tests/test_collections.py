"""Built-in collections, orthologues, tables of genes and terms, and plain lists of genes."""

import functools
import gzip
import json
import pickle
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import stats

import rnadelta as rd

COLLECTIONS = ["go-bp", "go-mf", "go-cc", "reactome", "wikipathways", "hallmark"]
IDS = [f"XY{gene:04}" for gene in range(60)]
# Cytoplasmic translation, DNA repair and the ribosome.
GO = {"GO:0002181": IDS[:10], "GO:0006281": IDS[10:30], "GO:0005840": IDS[5:12]}
PAIRS = [(gene, term) for term, genes in GO.items() for gene in genes]
LISTS = {gene: [term for own, term in PAIRS if own == gene] for gene in IDS}


@functools.cache
def source(path):
    return pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None).fill_null("")


def gmt(path):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return {id_: set(genes) for _, id_, *genes in (line.split("\t") for line in lines)}


def members(ids, sets, **options):
    """With every gene listed, `genes` shows each set whole."""
    limits = {"min_size": 1, "max_size": 10**6}
    return rd.enrich(ids, sets, background=ids, **limits | options)


def sizes(test, key="gene_set"):
    return dict(test.table.select(key, "size").rows())


def protein_coding(shared, species):
    """Those whose symbol is their own, because namesakes count for one another."""
    genes = source(shared / f"genes/{species}/genes.tsv.gz").filter(pl.col("symbol").is_unique())
    return genes.filter(biotype="protein_coding")


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_the_built_in_collections_are_their_sources(shared, species):
    ids = protein_coding(shared, species)["ensembl"][::7]
    terms = source(shared / "genes/go_terms.tsv.gz")
    parents = {id_: own.split(";") if own else [] for id_, own in terms["id", "parents"].rows()}
    lineage = functools.cache(lambda id_: {id_}.union(*map(lineage, parents[id_])))
    expected = defaultdict(set)
    direct = source(shared / f"genes/{species}/go.tsv.gz")
    for gene, term in direct.filter(pl.col("ensembl").is_in(ids.implode())).rows():
        for ancestor in filter(parents.get, lineage(term)):
            expected[ancestor].add(gene)
    known = set(ids)
    for name in COLLECTIONS[3:]:
        sets = gmt(shared / f"genes/{species}/{name}.gmt.gz")
        expected |= {id_: genes & known for id_, genes in sets.items() if genes & known}
    table = members(ids, COLLECTIONS).table
    rows = table["gene_set", "description", "genes"].rows()
    assert {id_ or name: set(genes.split(", ")) for name, id_, genes in rows} == expected
    assert table.filter(description="GO:0006412")["gene_set", "collection"].row(0) == (
        "translation",
        "go-bp",
    )


@pytest.mark.parametrize("species", ["human", "mouse"])
@pytest.mark.parametrize("kind", ["symbol", "entrez"])
def test_any_kind_of_id_gets_the_same_sets(shared, species, kind):
    genes = protein_coding(shared, species).filter(pl.col("entrez").str.contains(r"^\d+$"))
    expected, found = (sizes(members(genes[own], "hallmark")) for own in ("ensembl", kind))
    assert_allclose([found[name] for name in expected], list(expected.values()), atol=1)


@pytest.mark.parametrize("species", ["mouse", "rat", "zebrafish", "fly", "worm"])
def test_human_sets_serve_other_species_through_orthologues(shared, species):
    pairs = source(shared / "genes/orthologues.tsv.gz").filter(species=species)
    path = shared / "genes/human/hallmark.gmt.gz"
    expected = {
        name: pairs.filter(pl.col("human_ensembl").is_in(genes))["ensembl"].n_unique()
        for name, genes in gmt(path).items()
    }
    ids = pairs["ensembl"].unique().sort()
    for sets in [path] if species == "mouse" else [path, "hallmark"]:
        test = members(ids, sets)
        assert_allclose([sizes(test)[name] for name in expected], list(expected.values()), atol=1)
        assert f"were carried over to their {species} orthologues" in repr(test)
        assert f"{species} orthologues ({'MGI' if species == 'mouse' else 'HCOP'}" in test.methods


def test_a_species_that_is_not_built_in_is_told_what_to_give():
    with pytest.raises(rd.InputError, match=r"'XY0000'.*table of its genes and their GO terms"):
        members(IDS, "go-bp")
    with pytest.raises(rd.InputError, match=r"named 'kegg'; the collections are go-bp"):
        members(IDS, "kegg")


def test_a_few_shared_symbols_make_no_yeast_human():
    symbols = ["CDC20", "CDC6", "MCM2", "MCM3", "RPL3", "RPS2", "PGK1", "ENO1"]
    others = ["GAL4", "HIS3", "URA3", "LEU2", "STE12", "SWI4", "FUS3", "ADE2", "SUC2", "PHO5"]
    with pytest.raises(rd.InputError, match="is built in for human and mouse"):
        members(symbols + others, "hallmark")


def test_a_file_may_have_a_collections_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hallmark").write_text("\t".join(["mine", "na", *IDS[:6]]))
    for name in ("./hallmark", Path("./hallmark")):
        assert sizes(members(IDS, name)) == {"mine": 6}


@pytest.fixture(scope="module")
def wnv(shared):
    data, question = shared / "data/wnv", {"condition": "condition", "reference": "mock"}
    return rd.compare(data / "counts.tsv.gz", data / "samples.tsv", pair="subject", **question)


def test_each_collection_is_corrected_by_itself_and_files_together(shared, wnv):
    files = [shared / f"genes/human/{name}.gmt.gz" for name in ("hallmark", "wikipathways")]
    test = wnv.test_sets(["go-bp", files[0], "hallmark", files[1]])
    table, is_file = test.table, pl.col("collection").str.ends_with(".gmt.gz")
    for family in (table.filter(is_file), table.filter(collection="go-bp")):
        assert_allclose(family["padj"], stats.false_discovery_control(family["pvalue"]))
    alone = wnv.test_sets("hallmark").table
    assert_frame_equal(table.filter(collection="hallmark").drop("cluster"), alone.drop("cluster"))
    assert table["padj"].is_sorted()
    assert "INTERFERON" in alone["gene_set"][0]
    assert "Hallmark gene sets for human, version 2023.1.Hs" in test.methods
    assert pickle.loads(pickle.dumps(test)).summary == test.summary
    called = table.filter("significant", collection="go-bp")
    assert called["cluster"].n_unique() < called.height / 5


def test_compare_records_its_collections_and_takes_the_limits(shared, cli, tmp_path):
    data = shared / "data/airway"
    study = ("compare", data / "counts.tsv.gz", "--samples", data / "samples.tsv")
    study += ("--condition", "condition", "--reference", "control", "--pair", "subject")
    done = cli(
        *(*study, "--gene-sets", "hallmark", "--min-size", "100", "--max-size", "150"),
        *("--id-column", "gene_name", "--summary", tmp_path / "run.json"),
        *("--sets-output", tmp_path / "sets.csv", "-o", tmp_path / "results.xlsx"),
    )
    assert pl.read_csv(tmp_path / "sets.csv")["size"].is_between(100, 150).all()
    [record] = json.loads((tmp_path / "run.json").read_text())["gene_sets"]["collections"]
    assert record["release"] in done.stderr
    texts = zipfile.ZipFile(tmp_path / "results.xlsx").read("xl/sharedStrings.xml").decode()
    assert f"taken from {record['release']}" in texts
    assert "Camera: a competitive gene set test" in texts
    assert "Column 'gene_name' has" in done.stderr
    assert "--gene-sets" in cli(*study, "--min-size", "9", status=2).stderr


def test_a_batch_gives_each_comparison_its_own_test_and_names_the_collection(shared, cli, tmp_path):
    data = shared / "projects/t84_interferon"
    files = data / "counts.tsv.gz", data / "samples.tsv"
    results = rd.compare(*files, condition="condition", reference="Mock", by="time")
    table = results.test_sets("hallmark")
    assert_frame_equal(
        table.filter(time="6h").drop("time"), results["6h"].test_sets("hallmark").table
    )
    assert "INTERFERON" in table.filter(time="6h")["gene_set"][0]
    done = cli(
        *("compare", files[0], "--samples", files[1], "--by", "time", "-o", tmp_path / "all.tsv"),
        *("--condition", "condition", "--reference", "Mock", "--gene-sets", "hallmark"),
        *("--summary", tmp_path / "run.json"),
    )
    first = table.filter(time="6h")
    row = ["6h", first["gene_set"][0], "(up)", str(first["significant"].sum()), "50"]
    assert row in [line.split() for line in done.stderr.splitlines()]
    for own in json.loads((tmp_path / "run.json").read_text())["comparisons"]:
        assert own["summary"]["gene_sets"]["collections"][0]["release"] in done.stderr


def lines(rows, separator="\t"):
    return "".join(separator.join(row) + "\n" for row in rows)


TABLES = {
    "pairs.tsv": lines(PAIRS),
    "swapped.csv": lines([("term", "gene"), *(pair[::-1] for pair in PAIRS)], ","),
    "from_r.csv": lines([('""', "a", "b"), *((f'"{n}"', *p) for n, p in enumerate(PAIRS, 1))], ","),
    "topgo.map": lines((gene, ", ".join(terms)) for gene, terms in LISTS.items()),
    "wego.txt": lines((gene, *terms) for gene, terms in LISTS.items()),
    "by_term.tsv": lines((term, ";".join(genes)) for term, genes in GO.items()),
    "mart_export.txt": lines(
        [
            ("Gene stable ID", "GO term accession", "GO term name", "GO domain"),
            *((gene, term, f"as of old, {term[3:]}", "any") for gene, term in PAIRS),
            (IDS[-1], "", "", ""),
        ]
    ),
    "out.emapper.annotations": lines(
        [
            ("## emapper-2.1.12",),
            ("#query", "seed_ortholog", "evalue", "Description", "GOs", "KEGG_ko"),
            *(
                (f"{gene}.t1", "3702.AT1G01010.1", "1e-9", '5" end', ",".join(terms) or "-", "-")
                for gene, terms in LISTS.items()
            ),
            ("## 60 queries scanned",),
        ]
    ),
    "genes.gaf": lines(
        [
            ("!gaf-version: 2.2",),
            *(("DB", "P1", gene, "involved_in", term, "GO_REF:0000002") for gene, term in PAIRS),
            ("DB", "P2", IDS[-1], "NOT|involved_in", "GO:0006281", "PMID:1"),
        ]
    ),
    # An id that was merged into that of the ribosome.
    "old_ids.tsv": lines(PAIRS).replace("GO:0005840", "GO:0033279"),
}


@pytest.mark.parametrize("name", TABLES)
def test_any_table_of_go_terms_gives_names_and_ancestors(tmp_path, name):
    (tmp_path / name).write_text(TABLES[name])
    test = members(IDS, tmp_path / name)
    found = sizes(test)
    direct = {"cytoplasmic translation": 10, "DNA repair": 20, "ribosome": 7}
    assert found.items() >= (direct | {"translation": 10, "metabolic process": 30}).items()
    assert found == sizes(members(IDS, pl.DataFrame(PAIRS, ["gene", "go"], orient="row")))
    assert set(test.table["collection"]) == {name}


OWN = {"Glycine, serine and more": IDS[:8], "Cell cycle": IDS[4:30]}
OWN_PAIRS = [(gene, term) for term, genes in OWN.items() for gene in genes]


@pytest.mark.parametrize(
    "text",
    [
        lines(OWN_PAIRS),
        lines([("pathway", "member"), *(pair[::-1] for pair in OWN_PAIRS)]),
        lines([("gs_cat", "gs_name", "gene_symbol"), *(("H", t, g) for g, t in OWN_PAIRS)]),
        lines((gene, ";".join(t for t in OWN if gene in OWN[t])) for gene in IDS),
        lines((term, "/".join(genes)) for term, genes in OWN.items()),
        lines([("Our sets",), ("id", "Pathway"), *OWN_PAIRS]).replace("l c", "l\xa0c", 1),
        lines((term, "na", *genes) for term, genes in OWN.items()),
        lines((term, *genes) for term, genes in OWN.items()),
    ],
    ids=[
        "pairs",
        "swapped",
        "msigdbr",
        "terms in a cell",
        "genes in a cell",
        "title",
        "gmt",
        "bare gmt",
    ],
)
def test_other_terms_are_taken_as_they_stand(tmp_path, text):
    (tmp_path / "sets.txt").write_text(text)
    test = members(IDS, tmp_path / "sets.txt")
    assert sizes(test) == {term: len(genes) for term, genes in OWN.items()}
    assert test.summary["sets_given"] == 2


def test_regulators_are_the_terms_of_their_targets_though_both_are_genes():
    pairs = pl.DataFrame({"from": [IDS[58]] * 10 + [IDS[59]] * 20, "to": IDS[:30]})
    for table in (pairs, pairs["to", "from"]):
        assert sizes(members(IDS, table)) == {IDS[58]: 10, IDS[59]: 20}


def test_a_description_that_is_a_gene_of_the_set_or_its_name_adds_nothing(tmp_path):
    rows = [(IDS[50], IDS[50], *IDS[:6]), ("targets", IDS[20], *IDS[20:26])]
    (tmp_path / "sets.gmt").write_text(lines(rows))
    assert sizes(members(IDS, tmp_path / "sets.gmt")) == {IDS[50]: 6, "targets": 6}


def test_a_table_for_other_genes_is_explained(tmp_path):
    (tmp_path / "other.tsv").write_text(lines(PAIRS).replace("XY", "AT"))
    with pytest.raises(rd.InputError, match=r"no column of other.tsv.*'AT0011'.*'XY0000'"):
        members(IDS, tmp_path / "other.tsv")


@pytest.mark.parametrize(
    ("case", "name", "expected"),
    [
        *(
            ("gene_to_term_table", f"{name}.tsv", [10] * 6 + [20] * 3)
            for name in ("biomart", "gene2go", "term2gene")
        ),
        ("gmt_without_description", "sets.gmt", [5] + [10] * 5),
        ("upper_case_mouse_sets", "mouse.gmt", [10] * 3),
    ],
)
def test_the_reported_cases(shared, case, name, expected):
    folder = shared / "cases/files" / case
    question = {"condition": "group", "reference": "c", "filter": "none"}
    result = rd.compare(folder / "counts.tsv", folder / "samples.tsv", **question)
    assert sorted(result.test_sets(folder / name).table["size"]) == expected


def test_a_gmx_file_has_a_column_for_each_set(shared):
    path = shared / "cases/files/gmt_without_description/sets.gmx"
    found = sizes(members([f"g{gene}" for gene in range(400)], path))
    assert found == {f"SET{index}": 40 for index in range(10)}


@pytest.mark.parametrize("heading", ["", "gene\n", "x\n"])
def test_a_plain_list_gets_the_hypergeometric_test(cli, tmp_path, heading):
    sets, listed = {"first": IDS[:10], "second": IDS[10:40]}, [*IDS[:7], IDS[0], IDS[11], "typo"]
    test = rd.enrich(listed, sets, background=np.array(IDS * 2))
    assert_allclose(test.table["pvalue"], stats.hypergeom.sf([6, 0], 60, [10, 30], 8))
    assert "'typo'" in test.summary["warnings"][0]
    paths = [tmp_path / name for name in ("list.txt", "all.txt", "sets.gmt")]
    texts = ["\n".join(listed), "\n".join(IDS), lines((n, "", *g) for n, g in sets.items())]
    for path, start, text in zip(paths, [heading, heading, ""], texts, strict=True):
        path.write_text(start + text)
    output = tmp_path / "sets.parquet"
    cli("enrich", paths[0], "--background", paths[1], "--gene-sets", paths[2], "-o", output)
    assert_frame_equal(pl.read_parquet(output).drop("collection"), test.table.drop("collection"))


def test_a_result_as_background_corrects_for_abundance(wnv):
    called = wnv.table.filter("significant")
    expected = rd.enrich(wnv, "hallmark", direction="both").table
    found = rd.enrich(called["gene_id"], "hallmark", background=wnv).table
    assert_frame_equal(found.drop("direction"), expected.drop("direction"))
    by_name = rd.enrich(called["gene_name"], "hallmark", background=wnv).table
    assert by_name["gene_set"][0] == expected["gene_set"][0]


def test_a_list_needs_a_background_that_holds_it():
    with pytest.raises(rd.InputError, match="plain list of genes needs background="):
        rd.enrich(IDS[:5], {"a": IDS})
    with pytest.raises(rd.InputError, match="lacks 5 of the 5 listed genes"):
        rd.enrich(IDS[:5], {"a": IDS}, background=IDS[5:])


LISTED = {"first": IDS[:12], "second": IDS[5:40], **{f"set {n}": IDS[n:][:8] for n in range(5)}}


@pytest.mark.parametrize("ending", ["tsv", "csv", "xlsx"])
@pytest.mark.parametrize("layout", ["columns", "two columns", "marks"])
def test_a_table_may_have_a_column_for_each_set(tmp_path, layout, ending):
    sets = dict(list(LISTED.items())[: 2 if layout == "two columns" else None])
    table = pl.DataFrame({name: own + [None] * (35 - len(own)) for name, own in sets.items()})
    if layout == "marks":
        marks = {name: [int(gene in own) for gene in IDS] for name, own in sets.items()}
        table = pl.DataFrame({**marks, "gene": IDS, "checked": "yes"})
    path = tmp_path / f"sets.{ending}"
    if ending == "xlsx":
        table.to_pandas().to_excel(path, index=False, engine="openpyxl")
    else:
        table.write_csv(path, separator="," if ending == "csv" else "\t")
    assert sizes(members(IDS, path)) == {name: len(own) for name, own in sets.items()}


def test_regulators_beside_their_targets_are_no_columns_of_sets():
    table = pl.DataFrame({"source": [IDS[0], IDS[1]] * 10, "target": IDS[20:40]})
    assert sizes(members(IDS, table)) == {IDS[0]: 10, IDS[1]: 10}


def test_other_sets_stay_beside_go_terms():
    table = pl.DataFrame(
        [*PAIRS, *((gene, "mine") for gene in IDS[:7])], ["gene", "term"], orient="row"
    )
    found = sizes(members(IDS, table))
    assert (found["mine"], found["DNA repair"]) == (7, 20)
    named = table.select("gene", gs_name="term", gs_exact_source=pl.col("term").replace("mine", ""))
    assert sizes(members(IDS, named))["mine"] == 7


@pytest.mark.parametrize("heading", ["Interpro Description", "Reactome pathway"])
def test_what_describes_a_gene_is_no_term(heading):
    rows = [
        (f"ath:{gene}", "KEGG", f"chr{gene[-1]}", name)
        for name, own in LISTED.items()
        for gene in own
    ]
    table = pl.DataFrame(rows, ["gene", "source", "Chromosome", heading], orient="row")
    assert sizes(members(IDS, table)) == {name: len(own) for name, own in LISTED.items()}


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{gene}\t1.5\n" for gene in IDS[:11]),
        "\n".join(",".join(IDS[:11][n:][:4]) for n in (0, 4, 8)),
    ],
    ids=["with fold changes", "several on a line"],
)
def test_a_list_without_headings_keeps_every_gene(tmp_path, text):
    (path := tmp_path / "list.txt").write_text(text)
    assert rd.enrich(path, {"first": IDS[:12]}, background=IDS).table["called"].item() == 11


def test_a_word_for_genes_without_terms_is_no_set():
    rows = [*PAIRS, *((gene, "no GO terms") for gene in IDS[40:])]
    assert "no GO terms" not in sizes(
        members(IDS, pl.DataFrame(rows, ["gene", "go"], orient="row"))
    )


def test_the_heading_term_wins_even_with_one_term():
    table = pl.DataFrame({"gene": IDS[:10], "term": "mine", "evidence": ["IEA", "IDA"] * 5})
    assert sizes(members(IDS, table)) == {"mine": 10}


def test_marks_as_r_writes_them(tmp_path):
    rows = [f"{gene}\t{int(row < 5)}\t{int(row < 9)}\n" for row, gene in enumerate(IDS)]
    (path := tmp_path / "marks.txt").write_text("".join(["A\tB\n", *rows]))
    assert sizes(members(IDS, path)) == {"A": 5, "B": 9}
