import numpy as np
import polars as pl
import pytest
from studies import QUESTION, draw, frame, sheet, two_groups

import rnadelta as rd

GENES = 3000


def study(rng, size, paired, effect=0.0, depth=1.0):
    genes = np.random.default_rng(0)
    means, dispersion = genes.lognormal(5, 1, (GENES, 1)), genes.lognormal(-2.3, 0.4, (GENES, 1))
    levels = depth * means * rng.lognormal(0, 0.5 * paired, (GENES, size))
    return draw(rng, np.hstack([levels, levels * 2.0**effect]), dispersion)


def power(paired=False, **options):
    pilot = frame(study(np.random.default_rng(1), 4, paired))
    return rd.power(pilot, sheet(8), **QUESTION, pair="subject" if paired else None, **options)


@pytest.mark.parametrize(("paired", "depth"), [(False, 1), (True, 1), (False, 0.1)])
def test_the_prediction_matches_studies_drawn_from_the_truth(paired, depth):
    rng, found = np.random.default_rng(2), []
    for _ in range(4):
        effect = (rng.random((GENES, 1)) < 0.1) * rng.choice([-1.0, 1.0], (GENES, 1))
        table = two_groups(study(rng, 7, paired, effect, depth), paired).table
        found.append(table["significant"].to_numpy()[effect[:, 0] != 0].mean())
    predicted = power(paired, replicates=7, depths=depth).table["power"].item()
    assert predicted == pytest.approx(np.mean(found), abs=0.07)


def test_power_rises_with_replicates_and_depth():
    plans = power(replicates=[8, 5], depths=[1, 0.2], changed=0.25)
    assert plans.table.select("depth", "replicates").rows() == [(0.2, 5), (0.2, 8), (1, 5), (1, 8)]
    shares = plans.table["power"].to_numpy().reshape(2, 2)
    assert (np.diff(shares, axis=0) > 0).all()
    assert (np.diff(shares, axis=1) > 0).all()
    lines = [trace.y for trace in plans.plot().data if trace.mode == "lines"]
    np.testing.assert_allclose(lines, shares, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"replicates": 1}, {"replicates": []}, {"depths": 0}, {"lfc": -1}, {"changed": 2}],
    ids=str,
)
def test_options_out_of_range_are_named(options):
    with pytest.raises(rd.InputError, match=f"{next(iter(options))}="):
        power(**options)


def test_the_command_gives_the_same_at_any_thread_count(cli, tmp_path):
    frame(study(np.random.default_rng(1), 4, False)).write_csv(tmp_path / "counts.csv")
    sheet(8).write_csv(tmp_path / "samples.csv")
    words = "counts.csv --samples samples.csv --condition condition --reference control"
    words += " --replicates 3,5 --changed 0.25 --threads 1 -o power.parquet --report power.html"
    cli("power", *words.split(), cwd=tmp_path)
    expected = power(replicates=[3, 5], changed=0.25, threads=3).table
    assert pl.read_parquet(tmp_path / "power.parquet").equals(expected)
    assert "changed genes" in (tmp_path / "power.html").read_text()


def repeated(rng, subjects, is_nested, effect=0.0):
    """Two visits of subjects in groups, with one missed, or three wells in each condition."""
    genes, repeats = np.random.default_rng(0), 2 if is_nested else 3
    means, visit = genes.lognormal(5, 1, (GENES, 1)), genes.lognormal(0, 0.7, (GENES, 1))
    levels = means * rng.lognormal(0, 0.3, (GENES, 2 * subjects))
    if not is_nested:
        levels *= np.tile(rng.lognormal(0, 0.5, (GENES, subjects)), 2)
    levels[:, subjects:] *= 2.0**effect
    units, visits = np.divmod(np.arange(2 * subjects * repeats), repeats)
    counts = draw(rng, levels[:, units] * visit ** (is_nested * visits), 0.04)
    samples = sheet(len(units)).with_columns(
        subject=pl.Series([f"p{unit if is_nested else unit % subjects}" for unit in units]),
        visit=pl.Series([f"v{own}" for own in visits]),
    )
    design = {"pair": "subject", "covariates": "visit" if is_nested else None}
    return (frame(counts), samples[is_nested:]), QUESTION | design


@pytest.mark.parametrize("is_nested", [1, 0])
def test_subjects_are_the_replicates_however_many_samples_they_give(is_nested):
    rng, found = np.random.default_rng(2), []
    for _ in range(3):
        effect = (rng.random((GENES, 1)) < 0.1) * rng.choice([-1.0, 1.0], (GENES, 1))
        tables, design = repeated(rng, 5, is_nested, effect)
        found.append(rd.compare(*tables, **design).table["significant"].filter(effect[:, 0] != 0))
    tables, design = repeated(rng, 4, is_nested)
    predicted = rd.power(*tables, **design, replicates=5).table["power"].item()
    assert predicted == pytest.approx(pl.concat(found).mean(), abs=0.1)


@pytest.mark.parametrize("variances", [[0.05, 0.03], 0.04 * np.arange(1, 200) ** -1.5], ids=len)
def test_the_prediction_allows_for_hidden_factors(variances):
    rng = np.random.default_rng(3)
    loadings = rng.normal(size=(GENES, len(variances))) * np.sqrt(variances)

    def hidden(size, effect=0.0):
        levels = 500 * np.exp(loadings @ rng.normal(size=(len(variances), 2 * size)))
        levels[:, size:] *= 2.0**effect
        return draw(rng, levels, 0.03 if len(variances) == 2 else 0.003)

    effect = (rng.random((GENES, 1)) < 0.1) * rng.choice([-0.4, 0.4], (GENES, 1))
    called = [two_groups(hidden(10, effect)).table["significant"] for _ in range(3)]
    found = np.mean([own.filter(effect[:, 0] != 0).mean() for own in called])
    plans = rd.power(frame(hidden(5)), sheet(10), **QUESTION, replicates=10, lfc=0.4)
    # Two factors that hold most of the variance make the prediction too low, as the manual says.
    assert -(0.2 if len(variances) == 2 else 0.12) < plans.table["power"].item() - found < 0.12


def test_a_depth_that_leaves_nothing_to_test_is_named():
    pilot = frame(draw(np.random.default_rng(1), np.full((50, 8), 30.0), 0.1))
    plans = rd.power(pilot, sheet(8), **QUESTION, replicates=2, depths=0.001)
    assert plans.table["power"].item() == 0
    assert any("depth of 0.001" in text for text in plans.warnings)
