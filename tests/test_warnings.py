"""Warnings reach scripts: as `StudyWarning` in Python, and in spite of `--quiet`."""

import html
import pickle
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from studies import QUESTION

import rnadelta as rd

DOUBT = "does not end with a line break"
ASKED = ["--condition", "condition", "--reference", "control"]


@pytest.fixture(scope="module")
def study():
    return rd.simulate(genes=300, replicates=4, setting="unpaired")[:2]


@pytest.fixture
def cut(study, tmp_path):
    """Files of which reading has its doubts."""
    (tmp_path / "counts.csv").write_text(study[0].write_csv().rstrip())
    study[1].with_columns(reads=10**6).write_csv(tmp_path / "sheet.csv")
    study[0].select("gene_id", length=1000).write_csv(tmp_path / "lengths.csv")
    return tmp_path / "counts.csv", tmp_path / "sheet.csv"


def raised(job):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        value = job()
    assert all(own.category is rd.StudyWarning and own.filename == __file__ for own in caught)
    return value, [str(own.message) for own in caught]


def test_each_warning_of_the_summary_is_raised_once(cut):
    result, sentences = raised(lambda: rd.compare(*cut, **QUESTION, dispersion=0.1))
    assert len(sentences) >= 2
    assert sorted(sentences) == sorted(result.summary["warnings"])


def test_a_sound_study_raises_nothing(study):
    assert raised(lambda: rd.compare(*study, **QUESTION))[1] == []


@pytest.mark.parametrize(
    "job",
    [
        rd.read_counts,
        rd.normalize,
        rd.qc,
        lambda *files: rd.fit(*files, **QUESTION),
        lambda *files: rd.compare(*files, **QUESTION, each_target=True),
        lambda *files: rd.replicates(*files, condition="condition"),
        lambda *files: rd.power(*files, **QUESTION, replicates=[3]),
        lambda *files: rd.from_fpkm(
            *files, gene_lengths=files[0].with_name("lengths.csv"), library_size="reads"
        ),
    ],
)
def test_every_function_raises_what_reading_doubts(cut, job):
    assert sum(DOUBT in sentence for sentence in raised(lambda: job(*cut))[1]) == 1


def test_tests_of_a_fit_and_of_sets_raise_theirs(study):
    model = rd.fit(*study, **QUESTION, dispersion=0.1)
    result, sentences = raised(model.test)
    assert sentences == result.summary["warnings"] != []
    table = result.table.with_columns(significant=False)
    found, sentences = raised(lambda: rd.enrich(table, {"first": table["gene_id"][:20]}))
    assert sentences == found.summary["warnings"] != []


def test_a_screen_says_each_thing_once_and_names_what_it_left_out(study):
    counts, sheet = study
    sheet = sheet.with_columns(drug=pl.Series(["none", *(f"d{index}" for index in range(7))]))
    screen = {"condition": "drug", "reference": "none", "each_target": True, "dispersion": 0.1}
    sentences = raised(lambda: rd.compare(counts, sheet, **screen))[1]
    assert sum("dispersion was assumed" in sentence for sentence in sentences) == 1
    sheet = sheet.with_columns(site=pl.Series(["y", *"x" * 7]))
    sentences = raised(lambda: rd.compare(counts, sheet, by="site", **QUESTION))[1]
    assert any(sentence.startswith("Not tested: 'y'") for sentence in sentences)


def test_python_speaks_of_keywords_and_the_command_of_flags(cli, study, tmp_path):
    counts, sheet = study
    sheet = sheet.with_columns(pl.Series("cell status", list("ab") * 4))
    shift = pl.Series(np.random.default_rng(1).lognormal(0, 0.7, counts.height))
    counts = counts.with_columns((pl.col(sheet["sample"][::2].to_list()) * shift).round())
    result, sentences = raised(lambda: rd.compare(counts, sheet, **QUESTION))
    many = rd.compare(counts, sheet, **QUESTION, each_target=True)
    checks = rd.qc(counts, sheet, condition="condition")
    texts = [str(sentences), str(checks.warnings), repr(checks)]
    for found in result, many, *pickle.loads(pickle.dumps([result, many])):
        texts += [repr(found), str(found.summary), html.unescape(found._repr_html_())]
    for text in texts:
        assert "='cell status'" in text.replace("\\", "")
        assert "--" not in text
    assert b"--covariate cell status" in pickle.dumps(result)
    counts.write_csv(tmp_path / "counts.csv")
    sheet.write_csv(tmp_path / "sheet.csv")
    said = cli("compare", "counts.csv", "--samples", "sheet.csv", *ASKED, cwd=tmp_path).stderr
    assert "--covariate cell status" in said
    assert "method='nb'" in rd.replicates(*study, condition="condition").verdict


def test_a_script_can_make_them_errors(cut):
    code = f"""
import warnings, rnadelta as rd
warnings.simplefilter("error", rd.StudyWarning)
rd.normalize({str(cut[0])!r})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1
    assert "rnadelta.StudyWarning" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["compare", *ASKED],
        ["compare", *ASKED, "--each-target"],
        ["normalize"],
        ["qc"],
        ["replicates", "--condition", "condition"],
        ["power", *ASKED, "--replicates", "3"],
        ["from-fpkm", "--gene-lengths", "lengths.csv", "--library-size", "reads"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_prints_them_once_quiet_or_not(cli, cut, command):
    files = [cut[0], "--samples", cut[1]]
    assert cli(*command, *files, cwd=cut[0].parent).stderr.count(DOUBT) == 1
    said = cli(*command, *files, "--quiet", cwd=cut[0].parent).stderr
    assert said.count(DOUBT) == 1
    assert all(line.startswith("warning: ") for line in said.splitlines())
