import csv
import shutil

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright
from studies import QUESTION

import rnadelta as rd

ARGUMENTS = ["--condition", "condition", "--reference", "control"]
MEGABYTE = 1e6
ROWS, SEARCH = "#genes-table tbody tr", "#genes-table input[type=search]"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if not path:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails at any console error, dialog or request for anything else."""
    context, problems = (
        browser.new_context(offline=True, viewport={"width": 1280, "height": 900}),
        [],
    )

    def open_report(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        own = (path.as_uri(), "data:", "blob:")
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]", timeout=90_000)
        for plot in page.locator(".plot").all():
            assert plot.locator(".trace, .hm image").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_report
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    cli("demo", "--output-dir", folder)
    return folder


def report(result, folder, **options):
    result.write_report(folder / "report.html", **options)
    return folder / "report.html"


def first_cells(page):
    return page.locator(f"{ROWS} td:first-child")


def volcano_points(page):
    return page.locator("#results .plot").first.locator(".scatterlayer .trace")


def saved(page, table):
    with page.expect_download() as download:
        page.click(f"#{table}-table .save")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def shown_counts(page):
    return page.evaluate("document.querySelector('#gene .plot').data.at(-1).y")


def test_the_demo_report_can_be_searched_sorted_and_clicked(visit, demo):
    page = visit(demo / "report.html")
    result = rd.demo()
    table, genes = result.table, result.summary["genes"]
    expect(page.locator("h1")).to_have_text("treated vs control")
    expect(page.locator(".answer")).to_contain_text(
        f"{genes['significant']:,} of {genes['tested']:,}"
    )
    expect(first_cells(page).first).to_have_text(table["gene_id"][table["pvalue"].arg_min()])

    gene = table["gene_id"][table["baseMean"].arg_max()]
    page.fill(SEARCH, f" {gene.upper()}")
    expect(first_cells(page)).to_have_text([gene])
    page.click(ROWS)
    expect(page.locator("#gene h3")).to_have_text(gene)
    assert_allclose(shown_counts(page), result.plot.gene(gene).data[-1].y, rtol=1e-3)

    page.fill(SEARCH, "")
    for row in table["log2FoldChange"].arg_min(), table["log2FoldChange"].arg_max():
        page.get_by_role("button", name="log2FoldChange").click()
        expect(first_cells(page).first).to_have_text(table["gene_id"][row])
    page.locator("#genes").get_by_label("Significant only").check()
    page.click("#genes .next")
    expect(page.locator("#genes output")).to_have_text(
        f"16 to 30 of {genes['significant']:,} genes"
    )

    page.evaluate("scrollTo(0, 0)")
    point = volcano_points(page).last
    rows = page.evaluate("document.querySelector('#results .plot').data[2].customdata")
    highest = table[rows]["pvalue"].arg_min()
    point.locator(".point").nth(highest).click(force=True, delay=100)
    expect(page.locator("#gene h3")).to_have_text(table["gene_id"][rows[highest]])


@pytest.mark.parametrize(
    ("options", "plot", "cited"),
    [
        (["bayes", "--pair", "subject"], "Fitted mixture", "Chung et al. 2013"),
        (["audic-claverie", "--assume-poisson"], "P-value histogram", "Audic and Claverie 1997"),
        (["compound-poisson"], "Differences and both fits", "Anjum et al. 2016"),
    ],
)
def test_each_method_has_its_plots_and_citation(visit, cli, tmp_path, options, plot, cited):
    rd.simulate(genes=600, output_dir=tmp_path)
    inputs = ["counts.tsv", "--samples", "samples.tsv", *ARGUMENTS]
    cli("compare", *inputs, "--method", *options, "--report", "report.html", cwd=tmp_path)
    page = visit(tmp_path / "report.html")
    expect(page.get_by_role("heading", name=plot)).to_be_visible()
    expect(page.locator("#methods p")).to_contain_text(cited)
    expect(page.locator("#methods li", has_text=cited)).to_have_count(1)
    assert options[0] == "bayes" or page.locator(".attention li").count()


def test_replicates_have_a_report(visit, cli, demo, tmp_path):
    inputs = [demo / "counts.tsv", "--samples", demo / "samples.tsv", "--condition", "condition"]
    cli("replicates", *inputs, "--report", tmp_path / "report.html")
    expect(visit(tmp_path / "report.html").locator(".answer")).to_contain_text("Biological")


def test_ids_and_labels_stay_text(visit, tmp_path):
    odd = "</script><img src=x onerror=alert(1)><a href='y'>$a$ %{x} &lt;\"é"
    short = "<b>&lt;$a$</b>"
    study = rd.simulate(genes=300, replicates=3)
    counts = study.counts.with_columns(gene_id=odd + pl.col("gene_id"))
    counts = counts.rename(lambda name: name if name == "gene_id" else odd + name)
    samples = study.samples.with_columns(
        pl.col("condition").replace("treated", short), sample=odd + pl.col("sample")
    )
    result = rd.compare(counts, samples, **QUESTION)
    sets = {short: counts["gene_id"][:200], odd: counts["gene_id"][100:]}
    page = visit(report(result, tmp_path, gene_sets=sets))
    expect(page.locator("h1")).to_have_text(f"{short} vs control")
    expect(first_cells(page).first).to_contain_text(odd)
    expect(page.locator("#gene h3")).to_contain_text(odd)
    expect(page.locator("#gene .xtick").last).to_have_text(short)
    expect(page.locator("#sets-table td", has_text=short)).to_have_count(1)
    page.locator("#results .point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(odd)
    expect(page.locator("main img, main a:not(.modebar-btn), main script, main b")).to_have_count(0)


def test_a_saved_table_holds_the_matching_rows_and_no_formula(visit, tmp_path):
    counts, samples, _ = rd.simulate(genes=300, replicates=3)
    odd = ["=A1", "+cmd", "@x", 'a,"b"', "é", "-5"]
    counts = counts.with_columns(gene_id=pl.Series(odd + counts["gene_id"][6:].to_list()))
    result = rd.compare(counts, samples, **QUESTION)
    page = visit(report(result, tmp_path, title="<i>Pilot"), width=375)
    expect(page.locator("h1, .subtitle")).to_have_text(["<i>Pilot", "treated vs control"])
    rows = {row["gene_id"]: row for row in saved(page, "genes")}
    assert len(rows) == 300
    assert {"'=A1", "'+cmd", "'@x", 'a,"b"', "é", "-5"} < set(rows)
    for gene, p_value in result.table[6:]["gene_id", "pvalue"].drop_nulls().rows():
        assert float(rows[gene]["pvalue"]) == pytest.approx(p_value, rel=1e-4)
    page.locator("#genes").get_by_label("Significant only").check()
    assert len(saved(page, "genes")) == result.summary["genes"]["significant"]


@pytest.mark.parametrize("split", ["by", "contrasts"])
def test_many_comparisons_share_one_report(visit, cli, tmp_path, monkeypatch, split):
    monkeypatch.chdir(tmp_path)
    samples = rd.simulate(genes=2000, replicates=8, output_dir=tmp_path).samples
    site = pl.col("subject").rank("dense").mod(2).replace_strict({0: "<b>gut", 1: "lung"})
    samples.with_columns(site=site).write_csv(tmp_path / "sheet.csv")
    (tmp_path / "contrasts.csv").write_text(
        "id,variable,reference,target,blocking,exclude_samples_col,exclude_samples_values\n"
        "all,condition,control,treated,subject,,\nlung,condition,control,treated,,site,<b>gut\n"
    )
    genes = pl.read_csv(tmp_path / "counts.tsv", separator="\t")["gene_id"]
    lines = ("\t".join([f"set{n}", "na", *genes[n::50]]) + "\n" for n in range(20))
    (tmp_path / "sets.gmt").write_text("".join(lines))
    options = QUESTION | {"by": "site"} if split == "by" else {"contrasts": "contrasts.csv"}
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    outputs = ["--gene-sets", "sets.gmt", "--sets-output", "sets.csv", "--report", "cli.html"]
    cli("compare", "counts.tsv", "--samples", "sheet.csv", *flags, *outputs)
    results = rd.compare("counts.tsv", "sheet.csv", **options)
    path = report(results, tmp_path, gene_sets="sets.gmt")
    assert path.read_bytes() == (tmp_path / "cli.html").read_bytes()
    assert set(pl.read_csv(tmp_path / "sets.csv")[:, 0]) == set(results)

    page = visit(path, width=375 if split == "by" else 1280)
    assert [int(row["up"]) for row in saved(page, "comparisons")] == [
        result.summary["genes"]["up"] for _, result in results.items()
    ]
    assert len(saved(page, "samples")) == 16
    expect(page.locator("#inputs")).to_contain_text("counts.tsv")
    expect(page.locator("#inputs")).to_contain_text("sets.gmt")
    gene = genes[results["lung"].table["baseMean"].arg_max()]
    page.fill("#courses-table input[type=search]", gene)
    page.click("#courses-table tbody tr")
    expect(page.locator("#course h3")).to_have_text(gene)
    drawn = page.evaluate("document.querySelector('#course .plot').data.map((trace) => trace.y)")
    for heights, trace in zip(drawn, results.plot.course(gene).data, strict=True):
        assert_allclose(np.array(heights, float), np.array(trace.y, float), rtol=5e-3)
    page.locator("#comparisons-table td").get_by_text("lung").click()
    lung = results["lung"]
    expect(page.locator("#comparison .name")).to_have_text("lung")
    page.wait_for_selector("body[data-ready]")
    expect(page.locator("#gene h3")).to_have_text(lung.plot.gene().layout.title.text)
    assert_allclose(shown_counts(page), lung.plot.gene().data[-1].y, rtol=5e-3, atol=0.06)


def test_two_samples_and_one_gene_still_give_a_report(visit, tmp_path):
    counts = pl.DataFrame({"gene_id": ["1", "2"], "1": [50, 0], "2": [80, 0]})
    samples = pl.DataFrame({"sample": ["1", "2"], "condition": ["control", "2024-01-01"]})
    page = visit(report(rd.compare(counts, samples, **QUESTION, method="poisson-lrt"), tmp_path))
    page.locator(ROWS).last.click()
    expect(page.locator("#gene h3")).to_have_text("2")
    assert shown_counts(page) == [1]


def test_60000_genes_draw_few_points_until_zoomed(visit, tmp_path):
    study = rd.simulate(genes=60_000, replicates=3)
    result = rd.compare(study.counts, study.samples, **QUESTION)
    path = report(result, tmp_path)
    assert path.stat().st_size < 12 * MEGABYTE
    page = visit(path)
    volcano = page.locator("#results .plot").first
    assert volcano.locator(".point").count() < 8000
    volcano.evaluate(
        "plot => Plotly.relayout(plot, {'xaxis.range': [0.5, 0.502], 'yaxis.range': [0, 9]})"
    )
    inside = result.table["log2FoldChange"].is_between(0.5, 0.502).sum()
    assert volcano.locator(".scatterlayer .point").count() == pytest.approx(inside, rel=0.2)
    volcano.hover()
    volcano.locator("[data-title='Reset axes']").click()
    page.wait_for_function("document.querySelector('#results .plot').layout.xaxis.range[0] < -2")
    page.fill(SEARCH, study.counts["gene_id"][-1])
    expect(page.locator(ROWS)).to_have_count(1)


def test_thousands_of_samples_keep_the_report_small(visit, tmp_path):
    study = rd.simulate(genes=1200, replicates=1000, setting="unpaired")
    path = report(rd.compare(study.counts, study.samples, **QUESTION), tmp_path)
    assert path.stat().st_size < 12 * MEGABYTE
    page = visit(path)
    assert len(shown_counts(page)) == 1000
    title, cells = (page.locator(f"#results {part}").last for part in (".xtitle", ".hm image"))
    expect(title).to_have_text("300 of 2,000 samples")
    assert title.bounding_box()["y"] >= cells.bounding_box()["y"] + cells.bounding_box()["height"]
    page.get_by_role("button", name="pvalue", exact=True).dblclick()
    page.locator(ROWS).first.click()
    expect(page.locator(".absent")).to_contain_text("1,000 genes")
    expect(page.locator("#gene .plot")).to_be_hidden()


def test_west_nile_with_gene_sets_is_small_and_the_same_from_python(cli, shared, tmp_path):
    counts, samples = shared / "data/wnv/counts.tsv.gz", shared / "data/wnv/samples.tsv"
    sets, path = shared / "data/genesets/reactome_entrez.gmt", tmp_path / "cli.html"
    question = ["--condition", "condition", "--reference", "mock", "--pair", "subject"]
    cli("compare", counts, "--samples", samples, *question, "--gene-sets", sets, "--report", path)
    assert path.stat().st_size < 12 * MEGABYTE
    result = rd.compare(counts, samples, condition="condition", reference="mock", pair="subject")
    assert report(result, tmp_path, gene_sets=sets, threads=1).read_bytes() == path.read_bytes()


def test_a_failed_run_leaves_files_whole(cli, demo, tmp_path):
    sets, path = tmp_path / "sets.gmt", tmp_path / "report.html"
    sets.write_text("p53\tna\tTP53\tMDM2\n")
    path.write_text("earlier")
    command = ["compare", demo / "counts.tsv", "--samples", demo / "samples.tsv", *ARGUMENTS]
    assert "'TP53'" in cli(*command, "--gene-sets", sets, "--report", path, status=1).stderr
    assert "is an input" in cli(*command, "--gene-sets", sets, "--report", sets, status=1).stderr
    assert "--gene-sets" in cli(*command, "--sets-output", path, status=2).stderr
    with pytest.raises(rd.InputError, match="is an input"):
        rd.compare(demo / "counts.tsv", demo / "samples.tsv", **QUESTION).write_report(
            demo / "counts.tsv"
        )
    assert path.read_text() == "earlier"


def test_the_enrichment_of_another_result_is_refused(tmp_path):
    counts, samples, _ = rd.simulate(genes=500)
    question = {"condition": "condition", "reference": "control", "pair": "subject"}
    loose, strict = (rd.compare(counts, samples, fdr=level, **question) for level in (0.2, 1e-4))
    sets = rd.enrich(loose, {"some": counts["gene_id"][:50]})
    loose.write_report(tmp_path / "report.html", gene_sets=sets)
    with pytest.raises(rd.InputError, match="another result"):
        strict.write_report(tmp_path / "report.html", gene_sets=sets)
