"""The paper's simulations, and its conversion from FPKM."""

import numpy as np
import polars as pl
import pytest

import rnadelta as rd


@pytest.fixture(scope="module")
def baseline():
    real = rd.simulate(genes=1000, replicates=10)
    return {
        "baseline": real.counts,
        "samples": real.samples,
        "condition": "condition",
        "reference": "control",
    }


@pytest.mark.parametrize(("case", "pairs"), [*enumerate([10, 5, 3] * 2, start=1)])
def test_cases_1_to_6(baseline, case, pairs):
    counts, samples, truth = rd.simulate(setting=f"chung-case{case}", **baseline)
    assert counts.shape == (5000, 1 + 2 * pairs)
    assert truth["changed"].to_list() == [False] * 4000 + [True] * 1000
    change = truth["log2FoldChange"].to_numpy() * np.log(2)
    assert change[:4000].std() == pytest.approx(0.02, rel=0.05)
    assert abs(change[4000:]).min() >= np.log(1.4)
    sizes = samples["library_size"].cast(float).to_numpy()
    assert ((sizes >= 1.8e6) & (sizes <= 3e6)).all()
    values = counts.drop("gene_id").to_numpy().reshape(-1, 2, pairs) / sizes.reshape(2, pairs)
    before, after = values.sum(axis=2)[values.min(axis=(1, 2)) > 1e-4].T
    assert abs(np.log(after / before) - change[values.min(axis=(1, 2)) > 1e-4]).mean() < 0.03


@pytest.mark.parametrize(
    ("setting", "changes", "message"),
    [
        ("chung-case4", {"baseline": None}, "baseline="),
        ("chung-case1", {"condition": None, "reference": None}, "two conditions"),
        ("chung-case4", {"reference": None}, "give both"),
        ("chung-case4", {"replicates": 11}, "has 10 samples"),
        ("chung-model", {}, "are for setting="),
    ],
)
def test_a_baseline_must_suit_the_setting(baseline, setting, changes, message):
    with pytest.raises(rd.InputError, match=message):
        rd.simulate(setting=setting, **baseline | changes)


def test_cli_keeps_its_baseline(cli, tmp_path):
    cli("simulate", "--genes", 300, "--output-dir", tmp_path)
    case = ["simulate", "--setting", "chung-case8", "--baseline", tmp_path / "counts.tsv"]
    cli(*case, "--output-dir", tmp_path / "case")
    assert "library_size" in (tmp_path / "case" / "samples.tsv").read_text()
    cli(*case, "--output-dir", tmp_path, status=1)
    assert len((tmp_path / "counts.tsv").read_text().splitlines()) == 301


@pytest.fixture(scope="module")
def converted():
    counts, samples, _ = rd.simulate(genes=300, replicates=2)
    names = samples["sample"].to_list()
    lengths = counts.select("gene_id", bases=np.random.default_rng(1).integers(200, 9000, 300))
    fpkm = counts.with_columns(pl.col(names) * 1e9 / pl.col(names).sum() / lengths["bases"])
    return counts, fpkm, samples.with_columns(reads=counts[names].sum().to_numpy()[0]), lengths


def test_fpkm_give_back_the_counts(converted, cli, tmp_path):
    counts, fpkm, samples, lengths = converted
    assert rd.from_fpkm(fpkm, samples, library_size="reads", gene_lengths=lengths[::-1]).equals(
        counts
    )
    fpkm.with_columns(Length=lengths["bases"]).write_csv(tmp_path / "fpkm.csv")
    samples.write_csv(tmp_path / "samples.csv")
    arguments = ["fpkm.csv", "--samples", "samples.csv", "--library-size", "reads"]
    assert cli("from-fpkm", *arguments, cwd=tmp_path).stdout == counts.write_csv(separator="\t")


def test_lengths_and_sizes_are_checked(converted):
    _, fpkm, samples, lengths = converted
    for sheet, listed, message in [
        (samples, None, "no column 'length'"),
        (samples, lengths[1:], "no positive length for 'gene001'"),
        (samples, lengths.with_columns(pl.col("bases") / 1000), "kilobases"),
        (samples, lengths.vstack(lengths.with_columns(pl.col("bases") + 1)), "two lengths"),
        (samples.with_columns(pl.col("reads") / 1e6), lengths, "not millions"),
    ]:
        with pytest.raises(rd.InputError, match=message):
            rd.from_fpkm(fpkm, sheet, library_size="reads", gene_lengths=listed)
