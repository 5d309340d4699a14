"""The classical part of `nb`, against independent fits and known truth."""

import formulaic
import mpmath
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from edger import quasi_likelihood
from polars.testing import assert_frame_equal
from scipy import stats
from studies import QUESTION, draw, frame, sheet, two_groups

import rnadelta as rd

SHEET = pl.DataFrame(
    {
        "sample": [f"s{index}" for index in range(24)],
        "subject": [f"p{index // 3}" for index in range(24)],
        "disease": ["well"] * 12 + ["ill"] * 12,
        "diet": ["lean", "fat", "sweet"] * 8,
        "age": np.random.default_rng(1).normal(40, 10, 24).round(1),
        "depth": np.random.default_rng(2).uniform(1e6, 3e6, 24),
    }
)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(3)
    levels = rng.lognormal(4, 1, (12, 1)) * rng.lognormal(0, 0.5, (12, 24))
    return draw(rng, levels * SHEET["depth"].to_numpy() / 2e6, 0.1)


def glm(counts, formula, dispersion=0.1, offset=0):
    design = formulaic.model_matrix(formula, SHEET.to_pandas())
    family = sm.families.NegativeBinomial(alpha=dispersion) if dispersion else sm.families.Poisson()
    offset = np.log(SHEET["depth"].to_numpy()) + offset
    return sm.GLM(counts, design, family, offset=offset).fit(tol=1e-13, maxiter=500)


def fixed(counts, dispersion=0.1, **options):
    return rd.fit(
        frame(counts), SHEET, dispersion=dispersion, library_size="depth", filter="none", **options
    )


@pytest.mark.parametrize("dispersion", [0, 0.1, 2])
def test_coefficients_and_deviances_match_statsmodels(counts, dispersion):
    ours = fixed(counts, dispersion, design="~ subject + diet + age").coefficients
    for gene, row in zip(counts, ours.iter_rows(named=True), strict=True):
        fit = glm(gene, "subject + diet + age", dispersion)
        theirs = fit.params[["diet[T.lean]", "diet[T.sweet]", "age"]] / np.log(2)
        np.testing.assert_allclose(
            [row["diet[lean]"], row["diet[sweet]"], row["age"]], theirs, atol=1e-6
        )
        assert row["deviance"] == pytest.approx(fit.deviance, rel=1e-6)


@pytest.mark.parametrize(
    ("design", "contrast", "null", "df"),
    [
        ("~ subject + diet", "diet", "subject", 2),
        ("~ diet + age", "age", "diet", 1),
        ("~ disease * diet", "disease:diet", "disease + diet", 2),
        ("~ subject + disease * diet", "disease:diet", "subject + diet", 2),
        ("~ disease / subject + diet", "diet", "subject", 2),
        ("~ diet", "diet[fat] - diet[lean]", "I(diet == 'sweet')", 1),
        ("~ diet", ["diet[fat] - diet[lean]", "diet[sweet] - diet[fat]"], "1", 2),
    ],
)
def test_likelihood_ratios_match_statsmodels(counts, design, contrast, null, df):
    ours = fixed(counts, design=design).test(contrast).table["pvalue"]
    full = design.replace("disease / subject", "subject").lstrip("~")
    # Subjects already hold the disease, so the reference fit takes only the interaction.
    if full.strip() == "subject + disease * diet":
        full = "subject + diet + I((disease == 'ill') & (diet == 'fat'))"
        full += " + I((disease == 'ill') & (diet == 'lean'))"
    ratios = [glm(gene, null).deviance - glm(gene, full).deviance for gene in counts]
    np.testing.assert_allclose(ours, stats.chi2.sf(ratios, df), rtol=1e-5)


def test_min_lfc_tests_against_both_ends_of_the_interval(counts):
    table = (
        fixed(counts, design="~ disease").test("disease[ill] - disease[well]", min_lfc=0.2).table
    )
    ill = (SHEET["disease"] == "ill").to_numpy() * np.log(2)
    for gene, change, p_value in zip(counts, table["log2FoldChange"], table["pvalue"], strict=True):
        full = glm(gene, "disease").deviance
        near, far = (
            np.sqrt(glm(gene, "1", offset=end * np.sign(change) * ill).deviance - full)
            for end in (0.2, -0.2)
        )
        expected = stats.norm.sf(near * np.sign(abs(change) - 0.2)) + stats.norm.sf(far)
        assert p_value == pytest.approx(expected, rel=1e-3)


def test_tails_match_mpmath_down_to_1e_300():
    steps = np.geomspace(1, 3800, 40).round()
    counts = np.column_stack([np.full(40, 3000), 3000 + steps])
    table = two_groups(counts, dispersion=0, normalization="none").table
    exact = [float(mpmath.erfc(mpmath.mpf(root) / mpmath.sqrt(2))) for root in table["stat"]]
    assert min(exact) < 1e-300
    np.testing.assert_allclose(table["pvalue"], exact, rtol=1e-10)


@pytest.mark.parametrize("hidden_variation", ["auto", "off"])
@pytest.mark.parametrize(
    ("mean", "replicates", "paired"),
    [(1, 3, False), (1, 10, False), (1, 10, True), (5, 4, True), (300, 2, False), (300, 5, True)],
)
def test_p_values_are_uniform_under_the_null(mean, replicates, paired, hidden_variation):
    rng, genes = np.random.default_rng(1), 20_000
    subjects = rng.lognormal(0, 0.4 * paired, (genes, replicates))
    means = mean * rng.lognormal(0, 0.5, (genes, 1)) * np.tile(subjects, 2)
    depths = rng.uniform(0.7, 1.3, 2 * replicates)
    counts = draw(rng, means * depths, 0.1 * 10 / rng.chisquare(10, (genes, 1)))
    result = two_groups(counts, paired, filter="none", hidden_variation=hidden_variation)
    p_values = result.table["pvalue"].drop_nulls().to_numpy()
    for level, slack in [(0.5, 0.1), (0.05, 0.25)]:
        assert (p_values < level).mean() == pytest.approx(level, rel=slack)
    # A handful of reads cannot reach the far tail as often as a continuous statistic does.
    assert 0.004 < (p_values < 0.01).mean() < 0.013
    assert (p_values < 0.001).mean() < 0.002
    assert result.summary["genes"]["significant"] <= 1


@pytest.mark.parametrize(
    ("name", "reference", "term"),
    [
        ("wnv", "mock", "subject"),
        ("airway", "control", "subject"),
        ("pasilla", "untreated", "type"),
        ("arabidopsis", "mock", "batch"),
    ],
)
def test_real_studies_agree_with_edger(shared, name, reference, term):
    counts, samples = (
        pl.read_csv(shared / "data" / name / file, separator="\t")
        for file in ("counts.tsv.gz", "samples.tsv")
    )
    design = np.column_stack([samples[term].to_dummies(), samples["condition"] != reference])
    kept, changes, p_values = quasi_likelihood(
        counts[samples["sample"]].to_numpy().astype(float), design.astype(float)
    )
    calls = (stats.false_discovery_control(p_values) < 0.05).sum()
    question = {"condition": "condition", "reference": reference, "covariates": [term]}
    classical = rd.compare(counts, samples, hidden_variation="off", **question).table
    assert np.corrcoef(classical["log2FoldChange"].filter(kept), changes)[0, 1] > 0.99
    assert classical["significant"].sum() == pytest.approx(calls, rel=0.05)
    assert rd.compare(counts, samples, **question).table["significant"].sum() > 0.97 * calls


def test_untested_genes_are_null_and_empty_groups_are_finite():
    counts = rd.simulate(genes=300, replicates=3).counts.drop("gene_id").to_numpy().copy()
    counts[:3] = [[0] * 6, [1, 0, 0, 0, 1, 0], [0, 0, 0, 500, 700, 600]]
    table = two_groups(counts).table
    assert table["status"][:3].to_list() == ["no_reads", "low_count", "zero_in_one_group"]
    untested = table[:2].select("log2FoldChange", "lfcSE", "stat", "pvalue", "padj", "lfcShrunk")
    assert set(untested.null_count().row(0)) == {2}
    assert 8 < table["log2FoldChange"][2] < 15
    assert table["significant"][:3].to_list() == [False, False, True]


def test_empty_pairs_change_nothing():
    counts = np.array([[30, 50, 20, 0, 70, 90, 55, 0]])
    options = {"dispersion": 0.05, "normalization": "none", "filter": "none"}
    ballast = np.full((1, 8), 100)
    with_empty = two_groups(np.vstack([counts, ballast]), True, **options).table
    without = two_groups(np.vstack([counts, ballast])[:, counts[0] > 0], True, **options).table
    for column in ("log2FoldChange", "pvalue"):
        assert with_empty[column][0] == pytest.approx(without[column][0], rel=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_any_small_study_gives_finite_results(seed):
    rng = np.random.default_rng(seed)
    genes, replicates = rng.choice([1, 2, 9, 60, 400]), rng.integers(2, 7)
    means = 10 ** rng.uniform(-1, rng.choice([1, 4, 10]), (genes, 1))
    counts = draw(rng, means * rng.lognormal(0, rng.choice([0, 3]), (genes, 2 * replicates)), 0.1)
    counts[0] += 1
    if seed % 5 == 0:
        counts = np.repeat(counts[:, :2], replicates, axis=1)
    table = two_groups(counts, seed % 2 == 0, filter="none", assume_independent=True).table
    tested = table.filter(pl.col("status") != "no_reads").select(pl.selectors.float())
    assert np.isfinite(tested.drop("dispersionRaw").to_numpy()).all()
    assert tested["dispersionRaw"].drop_nulls().is_finite().all()
    assert tested["pvalue"].is_between(0, 1).all()
    assert "not_converged" not in table["status"]


def test_order_of_samples_and_choice_of_reference_do_not_matter():
    study = rd.simulate(genes=2000)
    forward = rd.compare(study.counts, study.samples, pair="subject", **QUESTION).table
    shuffled = study.samples.sample(fraction=1, shuffle=True, seed=1)
    backward = rd.compare(
        study.counts, shuffled, condition="condition", reference="treated", pair="subject"
    ).table
    np.testing.assert_allclose(forward["log2FoldChange"], -backward["log2FoldChange"], atol=1e-6)
    np.testing.assert_allclose(forward["pvalue"], backward["pvalue"], rtol=1e-4)


def test_a_fit_answers_as_compare_does(shared):
    files = [shared / "data" / "crc18" / name for name in ("counts.tsv.gz", "samples.tsv")]
    design = {"condition": "condition", "pair": "subject"}
    model = rd.fit(*files, **design)
    for target in set(pl.read_csv(files[1], separator="\t")["condition"]) - {"normal"}:
        question = {"reference": "normal", "target": target}
        assert_frame_equal(
            model.test(**question).table,
            rd.compare(*files, **design, **question).table,
            abs_tol=1e-5,
        )


def test_padj_is_benjamini_hochberg():
    table = rd.demo().table.drop_nulls("pvalue")
    np.testing.assert_allclose(table["padj"], stats.false_discovery_control(table["pvalue"]))
    assert table["significant"].equals(table["padj"] < 0.05)


@pytest.mark.parametrize("switched", [100, 1600])
def test_genes_that_switch_on_within_pairs_leave_the_trend_alone(switched):
    rng = np.random.default_rng(1)
    counts = draw(rng, rng.lognormal(5.5, 1, (2000, 1)) * np.ones(6), 0.05)
    counts[:switched:2, :3] = counts[1:switched:2, 3:] = 0
    table = two_groups(counts, paired=True).table.drop_nulls("pvalue")
    assert table.filter(status="zero_in_one_group")["significant"].all()
    assert table["dispersionTrend"].is_between(0.01, 0.25).all()


@pytest.mark.parametrize("normalization", ["quantile", "none", "tmm"])
def test_tied_means_do_not_make_the_order_of_samples_matter(normalization):
    counts, samples, _ = rd.simulate(genes=8000, replicates=3)
    forward, backward = (
        rd.compare(counts, rows, normalization=normalization, **QUESTION).table["pvalue"]
        for rows in (samples, samples.reverse())
    )
    np.testing.assert_allclose(forward, backward, rtol=1e-6)


def test_an_average_over_a_cell_with_no_reads_is_marked():
    counts = draw(np.random.default_rng(1), np.full((300, 12), 200.0), 0.05)
    samples = sheet(12).with_columns(site=pl.Series(list("xxxyyy") * 2))
    counts[0, (samples["site"] == "x").to_numpy()] = 0
    table = rd.compare(frame(counts), samples, design="~ condition * site", **QUESTION).table
    assert table["status"][:2].to_list() == ["zero_in_one_group", "ok"]
