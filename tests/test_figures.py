"""The figure files, read back with independent tools."""

import itertools
import re
import shutil
import struct
import subprocess
import xml.etree.ElementTree as ET

import polars as pl
import pytest

import rnadelta as rd

QUESTION = {"condition": "condition", "reference": "control", "pair": "subject"}
ARGUMENTS = ["--condition", "condition", "--reference", "control", "--pair", "subject"]
USUAL = {"volcano", "ma", "heatmap", "pca", "gene"}
SVG = "{http://www.w3.org/2000/svg}"
POINTS_PER_MM = 72 / 25.4


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rd.simulate(genes=1500, replicates=6, output_dir=folder)
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return rd.compare(folder / "counts.tsv", folder / "samples.tsv", **QUESTION)


@pytest.fixture
def compare(cli, folder):
    inputs = [folder / "counts.tsv", "--samples", folder / "samples.tsv", *ARGUMENTS]
    return lambda *flags, **keywords: cli("compare", *inputs, *flags, **keywords)


def texts(path):
    return [element.text.strip() for element in ET.parse(path).iter(SVG + "text")]


def poppler(program, *arguments):
    if not shutil.which(program):
        pytest.skip("poppler is not installed")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


def words_on_paper(path):
    """Each word of a PDF with its left, top, right and bottom, and the page's width and height."""
    page = poppler("pdftotext", "-bbox", path, "-")
    size = re.search(r'page width="(.*?)" height="(.*?)"', page).groups()
    words = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', page)
    return [(word, *map(float, box)) for *box, word in words], [float(side) for side in size]


def test_the_command_and_python_write_the_same_vector_files(compare, result, tmp_path):
    compare("--figures", tmp_path / "new/cli")
    result.write_figures(tmp_path / "python", threads=1)
    assert {path.name for path in (tmp_path / "new/cli").iterdir()} == {f"{n}.svg" for n in USUAL}
    for path in (tmp_path / "new/cli").iterdir():
        assert path.read_bytes() == (tmp_path / "python" / path.name).read_bytes()
        root = ET.parse(path).getroot()
        assert root.get("width") == "85mm"
        assert float(root.get("viewBox").split()[2]) == pytest.approx(85 * POINTS_PER_MM, abs=0.01)
        assert not list(root.iter(SVG + "image"))
        assert min(float(text.get("font-size")) for text in root.iter(SVG + "text")) >= 5


def test_points_lie_where_the_axes_say(result, tmp_path):
    result.write_figures(tmp_path, plots="volcano")
    root = ET.parse(tmp_path / "volcano.svg").getroot()
    ticks = {
        float(text.text.replace("\N{MINUS SIGN}", "-")): float(text.get("x"))
        for text in root.iter(SVG + "text")
        if text.get("text-anchor") == "middle"
        and re.fullmatch(r"\N{MINUS SIGN}?[\d.]+", text.text.strip())
    }
    unit = (ticks[max(ticks)] - ticks[0]) / max(ticks)
    clouds = [group for group in root.iter(SVG + "g") if group.get("fill-opacity")]
    places = [(float(point.get("cx")) - ticks[0]) / unit for cloud in clouds for point in cloud]
    changes = result.table["log2FoldChange"]
    assert [min(places), max(places)] == pytest.approx([changes.min(), changes.max()], abs=0.01)


@pytest.mark.parametrize("width", [60, 85, 180])
def test_no_words_overlap_or_leave_the_page(result, tmp_path, width):
    sets = {
        f"A pathway with a long name that must wrap, number {n}": result.table["gene_id"][n::40]
        for n in range(20)
    }
    plots = [*USUAL, "gene_sets", "gene_set", "pvalues", "boxes", "correlations", "dispersion"]
    options = {"plots": plots, "label_top": 40, "figure_width": width, "gene_sets": sets}
    result.write_figures(tmp_path, figure_format="pdf", **options)
    for plot in plots:
        path = tmp_path / f"{plot}.pdf"
        words, (right, bottom) = words_on_paper(path)
        assert right == pytest.approx(width * POINTS_PER_MM, abs=0.1)
        assert len(words) > 5
        assert len(poppler("pdfimages", "-list", path).splitlines()) == 2
        for word, *box in words:
            assert min(*box, right - box[2], bottom - box[3]) >= 0, (plot, word)
        for a, b in itertools.combinations(words, 2):
            shared = [min(a[3 + at], b[3 + at]) - max(a[1 + at], b[1 + at]) for at in (0, 1)]
            assert min(shared) < 1.2, (plot, a, b)


def test_a_png_records_its_printed_size(result, tmp_path):
    size = {"figure_width": 50.8, "figure_height": 40}
    result.write_figures(tmp_path, plots="ma", figure_format="png", **size)
    data = (tmp_path / "ma.png").read_bytes()
    assert struct.unpack_from(">II", data, 16) == pytest.approx((1200, 945), abs=1)
    assert struct.unpack_from(">I", data, data.index(b"pHYs") + 4) == (round(600 / 0.0254),)


def test_users_choose_labels_thresholds_genes_and_colours(compare, result, tmp_path):
    genes = result.table.drop_nulls("padj")
    chosen = genes["gene_id"][:3].to_list()
    listed = ",".join(chosen)
    compare(
        *("--figures", tmp_path, "--label-genes", listed, "--heatmap-genes", listed),
        *("--plot-genes", listed, "--figure-fdr", 0.01, "--figure-lfc", 1.5),
        *("--colors", "navy,#b22222", "--group-colors", "teal", "--heatmap-columns", "subject"),
    )
    for plot in "volcano", "ma", "heatmap":
        assert sorted(set(texts(tmp_path / f"{plot}.svg")) & set(genes["gene_id"])) == chosen
        assert "#B22222" in (tmp_path / f"{plot}.svg").read_text()
    up = genes.filter(pl.col("padj") < 0.01, pl.col("log2FoldChange") >= 1.5)
    assert f"up ({up.height})" in texts(tmp_path / "volcano.svg")
    assert "subject" in texts(tmp_path / "heatmap.svg")
    assert all("#008080" in (tmp_path / f"gene_{gene}.svg").read_text() for gene in chosen)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--label-genes", "TP53"], 1, "no gene has the id or name 'TP53'"),
        (["--color-by", "sex"], 1, "no column 'sex'"),
        (["--plots", "traces"], 1, "needs --method bayes"),
        (["--plots", "gene_sets"], 2, "needs --gene-sets"),
        (["--plots", "ma", "--heatmap-top", "5"], 2, "--heatmap-top is for the plot 'heatmap'"),
        (["--colors", "red"], 2, "two colours"),
        (["--group-colors", "reddish"], 2, "'reddish' is not a colour"),
        (["--figure-width", "3.3"], 2, "millimetres"),
        (["--figure-height", "nan"], 2, "millimetres"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(compare, tmp_path, flags, status, words):
    done = compare("--figures", tmp_path / "f", "-o", tmp_path / "r.tsv", *flags, status=status)
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


def test_choices_need_a_folder(compare, folder):
    assert "--figures" in compare("--figure-format", "pdf", status=2).stderr
    assert "is a file" in compare("--figures", folder / "counts.tsv", status=1).stderr


def test_a_label_for_an_untested_gene_is_a_warning(result, tmp_path):
    gene = result.table.filter(pl.col("pvalue").is_null())["gene_id"][0]
    with pytest.warns(rd.StudyWarning, match=f"'{gene}' had too few reads"):
        result.write_figures(tmp_path, plots="volcano", label_genes=gene)


@pytest.mark.parametrize("figure_format", ["svg", "pdf"])
def test_odd_names_stay_text_and_inside_the_folder(tmp_path, figure_format):
    counts, samples, _ = rd.simulate(genes=200, replicates=3)
    odd = ['../<a>&amp;"β', '../<A>&amp;"β', "bell\x07 基因"]
    counts = counts.with_columns(gene_id=pl.Series(odd + counts["gene_id"][3:].to_list()))
    result = rd.compare(counts, samples, **QUESTION)
    result.write_figures(tmp_path / "f", plots="gene", plot_genes=odd, figure_format=figure_format)
    names = {path.stem for path in (tmp_path / "f").iterdir()}
    assert names == {"gene_a_amp_β", "gene_A_amp_β_2", "gene_bell_基因"}
    path = tmp_path / f"f/gene_a_amp_β.{figure_format}"
    assert odd[0] in (texts(path) if figure_format == "svg" else poppler("pdftotext", path, "-"))


def test_each_of_many_comparisons_gets_a_folder(tmp_path):
    counts, samples, _ = rd.simulate(genes=400, replicates=6)
    site = pl.col("subject").rank("dense").mod(2).replace_strict({0: "CD4+ T", 1: "B/plasma"})
    results = rd.compare(counts, samples.with_columns(site=site), **QUESTION, by="site")
    results.write_figures(tmp_path)
    own = {f"{name}/{plot}.svg" for name in ("CD4_pos_T", "B_plasma") for plot in USUAL}
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.svg")}
    together = ["calls", "overlap", "upset", "fold_changes", "patterns", "course", "pca"]
    assert written == own | {f"{plot}.svg" for plot in together}
    both = results["CD4+ T"].table["significant"] & results["B/plasma"].table["significant"]
    assert texts(tmp_path / "overlap.svg").count(str(both.sum())) >= 2
    assert "treated vs control in B/plasma" in texts(tmp_path / "B_plasma/volcano.svg")
