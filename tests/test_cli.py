"""The two front ends, and what they say to bad requests."""

import io
import json
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from studies import QUESTION, two_groups

import rnadelta as rd

ASK = ["--condition", "condition", "--reference", "control"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    sheet = rd.simulate(genes=1000, replicates=3, output_dir=folder).samples
    sheet.with_columns(
        batch=pl.Series(list("aaabbb")), dose=pl.Series(list("xyzxyz")), same=pl.lit("one")
    ).write_csv(folder / "samples.tsv", separator="\t")
    return [folder / "counts.tsv", "--samples", folder / "samples.tsv"]


def test_cli_python_and_every_thread_count_give_the_same_bits(shared, cli, tmp_path):
    real, samples = (shared / "data" / "wnv" / name for name in ("counts.tsv.gz", "samples.tsv"))
    options = {"condition": "condition", "reference": "mock", "pair": "subject"}
    sheet = pl.read_csv(samples, separator="\t")
    # Swapping half of the pairs leaves only chance and a planted effect, so the adjustment applies.
    swapped = pl.col("condition").replace({"mock": "WNV", "WNV": "mock"})
    chance = sheet.with_columns(
        condition=pl.when(pl.col("subject") < "S06").then(swapped).otherwise("condition")
    )
    chance.write_csv(tmp_path / "chance.tsv", separator="\t")
    treated = pl.col(chance.filter(condition="WNV")["sample"].to_list())
    planted = pl.read_csv(real, separator="\t").with_columns(
        treated * (1 + (pl.int_range(pl.len()) % 20 == 0))
    )
    planted.write_csv(tmp_path / "planted.tsv", separator="\t")
    for counts, path in [(real, samples), (tmp_path / "planted.tsv", tmp_path / "chance.tsv")]:
        results = [rd.compare(counts, path, threads=threads, **options) for threads in (1, 2, 5)]
        assert all(result.table.equals(results[0].table) for result in results)
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        done = cli("compare", counts, "--samples", path, *flags, "--summary", tmp_path / "run.json")
        schema = results[0].table.schema
        written = pl.read_csv(io.StringIO(done.stdout), separator="\t", schema=schema)
        assert written.with_columns(pl.col("gene_name").fill_null("")).equals(results[0].table)
        assert json.loads((tmp_path / "run.json").read_text()) == results[0].summary
        assert done.stderr.strip() == repr(results[0])
    assert results[0].summary["fit"]["hidden_variation"]["adjusted"]


def test_the_plain_vector_path_agrees(cli, study):
    fast, plain = (
        pl.read_csv(io.StringIO(cli("compare", *study, *ASK, env=env).stdout), separator="\t")
        for env in (os.environ, {**os.environ, "RNADELTA_VECTOR": "plain"})
    )
    np.testing.assert_allclose(fast["pvalue"], plain["pvalue"], rtol=1e-6)
    assert fast["pvalue"].count() > 800


def test_the_package_carries_the_same_command(cli, study):
    done = subprocess.run(
        [sys.executable, "-m", "rnadelta", "compare", *study, *ASK], capture_output=True, text=True
    )
    assert done.stdout == cli("compare", *study, *ASK).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--condition", "condition"], 2, "--reference"),
        ([*ASK, "--fdr", "5"], 2, "between 0 and 1"),
        ([*ASK, "--threads", "0"], 2, "--threads"),
        ([*ASK, "--assume-poisson"], 2, "does not apply to --method nb"),
        (["--condition", "group", "--reference", "a"], 1, "no column 'group'"),
        (["--condition", "condition", "--reference", "Control"], 1, "choose from 'control'"),
        (["--condition", "dose", "--reference", "x"], 1, "--target"),
        (["--condition", "same", "--reference", "one"], 1, "nothing to compare"),
        ([*ASK, "--covariate", "batch"], 1, "confounded with 'batch'"),
        (["--design", "~ dose * condition", "--contrast", "dose"], 1, "no replicates"),
        ([*ASK, "--design", "~ condition + (1 | batch)"], 1, "only one batch"),
        (["--design", "~ dose +", "--contrast", "dose"], 1, "--design"),
        (["--design", "~ dose", "--contrast", "dose[x] - dose[w]"], 1, "'w'"),
    ],
)
def test_bad_requests_name_the_cause_and_leave_output_alone(
    cli, study, tmp_path, arguments, status, message
):
    output = tmp_path / "results.tsv"
    output.write_text("earlier")
    assert message in cli("compare", *study, *arguments, "-o", output, status=status).stderr
    assert output.read_text() == "earlier"


def test_python_errors_use_python_names():
    study = rd.simulate(genes=100)
    with pytest.raises(rd.InputError, match="assume_poisson="):
        rd.compare(study.counts, study.samples, assume_poisson=True, **QUESTION)
    with pytest.raises(ValueError, match="median-ratio"):
        rd.compare(study.counts, study.samples, normalization="rle", **QUESTION)
    with pytest.raises(TypeError, match="referense"):
        rd.compare(study.counts, study.samples, condition="condition", referense="control")


def test_levels_may_be_numbers_or_truth_values():
    study = rd.simulate(genes=100)
    for values, reference in [([0] * 6 + [1] * 6, 0), ([False] * 6 + [True] * 6, False)]:
        samples = study.samples.with_columns(treated=pl.Series(values))
        table = rd.compare(study.counts, samples, condition="treated", reference=reference).table
        assert table.equals(rd.compare(study.counts, study.samples, **QUESTION).table)


def test_demo_finds_what_it_simulated_and_spares_real_studies(cli, tmp_path):
    assert "treated vs control" in cli("demo", "--output-dir", tmp_path).stderr
    results, truth = (
        pl.read_csv(tmp_path / f"{name}.tsv", separator="\t") for name in ("results", "truth")
    )
    assert truth.filter(results["significant"])["changed"].mean() > 0.92
    assert results.filter(truth["changed"])["significant"].mean() > 0.6
    (tmp_path / "truth.tsv").unlink()
    assert "not simulated" in cli("demo", "--output-dir", tmp_path, status=1).stderr


def test_a_simulation_does_not_replace_its_baseline(cli, tmp_path):
    rd.simulate(genes=600, output_dir=tmp_path)
    counts, setting = tmp_path / "counts.tsv", "chung-case4"
    before = counts.read_bytes()
    with pytest.raises(rd.InputError, match="is an input"):
        rd.simulate(setting=setting, baseline=counts, genes=100, output_dir=tmp_path)
    flags = "--setting", setting, "--baseline", counts, "--genes", 100, "--output-dir", tmp_path
    assert "is an input" in cli("simulate", *flags, status=1).stderr
    assert counts.read_bytes() == before


def test_every_command_has_an_example_and_completions(cli):
    listing = cli("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    commands = {line.split()[0] for line in listing.splitlines() if line[2:3].isalpha()} - {"help"}
    assert commands >= {"compare", "demo", "enrich", "normalize", "replicates", "simulate"}
    completions = cli("completions", "bash").stdout
    for command in commands:
        assert f"rnadelta {command} " in cli(command, "--help").stdout.split("Example")[1]
        assert f"rnadelta,{command})" in completions


def test_ctrl_c_stops_a_python_call():
    study = rd.simulate(genes=30_000, replicates=100)
    noise = np.random.default_rng(1).normal(size=(150, 200))
    samples = study.samples.with_columns(**{f"x{index}": row for index, row in enumerate(noise)})
    # A background job inherits a disposition that ignores Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer can only fire during the call if the GIL is released.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        rd.compare(study.counts, samples, covariates=samples.columns[3:], threads=1, **QUESTION)
    # A call that ran to its end would raise it too.
    assert time.process_time() - start < 5
    assert two_groups(np.full((5, 4), 50)).table.height == 5
