"""Reports and workbooks get shared, so they hold no folder and no column that was not used."""

import base64
import pickle
import re
import zipfile
import zlib
from pathlib import Path

import polars as pl
import pytest
from studies import QUESTION

import rnadelta as rd

SECRETS = ["Ward 7", "clinic", "1961-04", "Surname"]


def contents(path):
    """All the text of a workbook, or of a report with its packed data."""
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            return "".join(book.read(name).decode() for name in book.namelist())
    page = path.read_text()
    packed = re.findall(r'<data value="(.*?)"', page)
    data = (zlib.decompress(base64.b64decode(own)).decode() for own in packed)
    return page.split("<data ")[0] + "".join(data)


def check(*paths):
    for path in paths:
        text = contents(Path(path))
        assert "counts.tsv" in text
        assert [secret for secret in SECRETS if secret in text] == [], path


@pytest.fixture(params=["absolute", "relative"])
def folder(request, tmp_path, monkeypatch):
    """A study whose every file draws a remark, and whose samples are named by their paths."""
    monkeypatch.chdir(tmp_path)
    folder = (
        Path("clinic/Ward 7/run") if request.param == "relative" else tmp_path / "Ward 7/clinic"
    )
    folder.mkdir(parents=True)
    counts, samples, _ = rd.simulate(genes=400, replicates=7)
    genes = counts["gene_id"]
    names = {name: f"/clinic/bams/{name}.bam" for name in samples["sample"]}
    text = counts.rename(names).write_csv(separator="\t")
    (folder / "counts.tsv").write_text(text.removeprefix("gene_id\t"))
    person = pl.col("subject").rank("dense")
    samples = samples.with_columns(
        pl.col("sample").replace(names),
        patient=pl.format("Surname{}é", person),
        born=pl.format("1961-04-1{}", person),
        site=person.sub(1).floordiv(3).replace_strict({0: "gut", 1: "lung", 2: "skin"}),
    )
    (folder / "samples.csv").write_text(samples[:-1].write_csv(), encoding="cp1252")
    pl.DataFrame({"gene_id": genes, "gene_name": "N" + genes})[:100].write_csv(folder / "names.csv")
    pl.DataFrame({"gene_id": genes, "score": range(400)}).write_csv(folder / "known.csv")
    (folder / "sets.gmt").write_text(
        "".join("\t".join([f"set{n}", "na", "unknown", *genes[n::9]]) + "\n" for n in range(9))
    )
    (folder / "contrasts.csv").write_text(
        "id,variable,reference,target\nx,condition,control,treated"
    )
    return folder


@pytest.mark.parametrize("many", [False, True])
def test_the_command_shares_nothing_private(cli, folder, many):
    files = {"samples": "samples.csv", "annotation": "names.csv", "variability": "known.csv"}
    files |= {"gene-sets": "sets.gmt"} | ({"contrasts": "contrasts.csv"} if many else {})
    options = {name: folder / file for name, file in files.items()}
    options |= {"by": "site"} if many else QUESTION
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    cli("compare", folder / "counts.tsv", *flags, "-o", "r.xlsx", "--report", "r.html")
    check("r.xlsx", "r.html")
    columns = pl.read_excel("r.xlsx", sheet_name="Samples").columns
    assert columns[many:] == ["sample", "condition", "library_size", "norm_factor", "size_factor"]


def test_nor_does_a_result_that_no_longer_knows_its_files(folder):
    counts = rd.read_counts(folder / "counts.tsv", folder / "samples.csv")
    result = rd.compare(counts, **QUESTION, variability=folder / "known.csv")
    result = pickle.loads(pickle.dumps(result))
    result.write("r.xlsx")
    result.write_report("r.html", gene_sets=folder / "sets.gmt")
    check("r.xlsx", "r.html")


@pytest.mark.parametrize(
    "command", [["qc"], ["replicates"], ["power", "--reference", "control", "--replicates", "2"]]
)
def test_nor_do_the_other_reports(cli, folder, command):
    question = ["--condition", "condition", "--report", "r.html"]
    cli(*command, folder / "counts.tsv", "--samples", folder / "samples.csv", *question)
    check("r.html")
