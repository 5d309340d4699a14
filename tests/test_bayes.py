import json
import warnings

import numpy as np
import polars as pl
import pytest
from scipy import interpolate, special, stats

import rnadelta as rd

DESIGN = {"condition": "condition", "reference": "control", "pair": "subject", "method": "bayes"}
PARAMETERS = ["pi1", "mu1", "sigma0", "sigma1"]


def study(counts, sizes):
    """Control samples, then the same individuals' treated ones."""
    pairs = len(sizes) // 2
    names = [f"s{index}" for index in range(2 * pairs)]
    table = pl.DataFrame(counts, schema=names, orient="row")
    sheet = {
        "sample": names,
        "condition": ["control"] * pairs + ["treated"] * pairs,
        "subject": list(range(pairs)) * 2,
        "library_size": sizes,
    }
    return table.with_row_index("gene_id").cast({"gene_id": pl.String}), pl.DataFrame(sheet)


def draw(genes, pairs, mixture, spread=0.0, level=4.0, seed=1):
    """Counts, sizes, true natural-log changes and labels. Individuals respond `spread` apart."""
    rng = np.random.default_rng(seed)
    pi1, mu1, sigma0, sigma1 = mixture
    changed = rng.random(genes) < pi1
    change = np.where(changed, rng.normal(mu1, sigma1, genes), rng.normal(0, sigma0, genes))
    sizes = rng.uniform(0.4e6, 1.6e6, 2 * pairs)
    rates = rng.lognormal(level, 1.5, (genes, 1)) * rng.gamma(8, 1 / 8, (genes, pairs)) / 1e6
    spreads = spread * rng.lognormal(0, 0.4, (genes, 1))
    own = change[:, None] + spreads * rng.normal(size=(genes, pairs))
    return rng.poisson(np.c_[rates, rates * np.exp(own)] * sizes), sizes, change, changed


def bayes(counts, samples, **options):
    fixed = {"library_size": "library_size", "filter": "none", "assume_counts": True}
    return rd.compare(counts, samples, **DESIGN | fixed | options)


def slow_likelihood(counts, sizes, changes):
    """The paper's equation 5 for one gene, summed over a grid of alpha and beta."""
    (before, after), (first, second) = counts.reshape(2, -1), (sizes / sizes.mean()).reshape(2, -1)
    ln_spread = np.arange(-5.5, 2.5, 0.3)[:, None, None]
    ln_mean = np.arange(-22, 10, 0.15)[:, None]
    alpha, total = np.exp(-2 * ln_spread), before + after
    beta = alpha / np.exp(ln_mean)
    prior = stats.logistic.logpdf(ln_spread, -0.5, 0.75) + stats.norm.logpdf(ln_mean, 4.6, 5)
    fixed = special.gammaln(total + alpha) - special.gammaln(alpha) + alpha * np.log(beta)

    def at(change):
        pairs = after * change - (total + alpha) * np.log(beta + first + second * np.exp(change))
        return special.logsumexp((fixed + pairs).sum(axis=2, keepdims=True) + prior)

    logs = np.array([at(change) for change in changes])
    return np.exp(logs - logs.max())


def test_published_posterior_matches_brute_force():
    counts, sizes, *_ = draw(24, 3, (0.3, 1, 0.15, 1), level=1.2, seed=5)
    counts[0] = [4, 9, 2, 0, 0, 0]
    counts = counts[(counts.sum(axis=1) > 0) & (counts.max(axis=1) < 60)]
    result = bayes(*study(counts, sizes), pair_variation="off", draws=4000)

    coarse, changes = np.linspace(-16, 16, 161), np.linspace(-16, 16, 1601)
    logs = [np.log(slow_likelihood(gene, sizes, coarse) + 1e-300) for gene in counts]
    likelihoods = np.exp(interpolate.CubicSpline(coarse, logs, axis=1)(changes))
    rng, count = np.random.default_rng(1), 12000
    pi1, sigma0 = rng.beta(1, 4, count), rng.lognormal(-2.3, 1.5, count)
    reach = np.sqrt(4 * sigma0**2 + 0.25**2 + rng.lognormal(0, 0.75, count) ** 2)
    lean = rng.normal(0, 1.25, count)
    mu1, sigma1 = reach * np.tanh(lean), reach / np.cosh(lean)
    edges = np.r_[-np.inf, (changes[1:] + changes[:-1]) / 2, np.inf][:, None]
    unchanged = (1 - pi1) * np.diff(special.ndtr(edges / sigma0), axis=0)
    changed = pi1 * np.diff(special.ndtr((edges - mu1) / sigma1), axis=0)
    evidence = likelihoods @ (unchanged + changed) + 1e-300
    weights = special.softmax(np.log(evidence).sum(axis=0))

    for name, values in zip(PARAMETERS, [pi1, mu1, sigma0, sigma1], strict=True):
        mean = weights @ values
        deviation = np.sqrt(weights @ (values - mean) ** 2)
        assert result.summary["fit"][name] == pytest.approx(mean, abs=0.1 * deviation)
        assert result.draws[name].std() == pytest.approx(deviation, rel=0.15)
    table = result.table
    np.testing.assert_allclose(table["probDE"], likelihoods @ changed / evidence @ weights, 0, 0.02)
    posterior = likelihoods * ((weights / evidence) @ (unchanged + changed).T)
    log2 = changes / np.log(2)
    mean = posterior @ log2
    deviation = np.sqrt(posterior @ log2**2 - mean**2)
    assert (abs(table["log2FoldChange"].to_numpy() - mean) < 0.06 * deviation).all()
    np.testing.assert_allclose(table["lfcSE"], deviation, rtol=0.1)
    for name, share in [("lfcLow", 0.025), ("lfcHigh", 0.975)]:
        ends = [np.interp(share, np.cumsum(gene) - gene / 2, log2) for gene in posterior]
        assert (abs(table[name].to_numpy() - ends) < 0.2 * deviation).all()


@pytest.mark.parametrize(
    ("variation", "spread", "pairs", "level"),
    [("off", 0, 5, 4), ("off", 0, 3, 1), ("on", 0.3, 3, 4), ("on", 0.5, 10, 1), ("on", 0.2, 40, 5)],
)
def test_intervals_cover_and_the_fdr_holds(variation, spread, pairs, level):
    mixture = (0.2, -0.5, 0.1, 1.2)
    counts, sizes, change, changed = draw(3000, pairs, mixture, spread, level)
    result = bayes(*study(counts, sizes), pair_variation=variation)
    table = result.table.with_columns(truth=change / np.log(2), changed=changed).drop_nulls("padj")
    assert 0.93 < table["truth"].is_between(table["lfcLow"], table["lfcHigh"]).mean() < 0.97
    assert 0.9 < table.filter("significant")["changed"].mean() < 0.985
    for name, truth in zip(PARAMETERS, mixture, strict=True):
        assert abs(result.summary["fit"][name] - truth) < 3.5 * result.draws[name].std()


@pytest.mark.parametrize("variation", ["on", "off"])
@pytest.mark.parametrize("sigma0", [0, 0.3, 1])
def test_nothing_changed(variation, sigma0):
    counts, sizes, *_ = draw(2000, 4, (0, 0, sigma0, 1), 0.2 * (variation == "on"))
    summary = bayes(*study(counts, sizes), pair_variation=variation).summary
    assert summary["genes"]["significant"] <= 1
    assert summary["fit"]["max_rhat"] < 1.01


@pytest.mark.parametrize("variation", ["on", "off"])
def test_extreme_genes_among_small_changes_and_alone(variation):
    extremes = [[10**10] * 6, [900, 800, 700, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0] * 3 + [10**10] * 3]
    others = np.random.default_rng(1).poisson(500, (3000, 6)).astype(float)
    others[:900, 3:] *= np.random.default_rng(2).lognormal(0, 0.3, (900, 1))
    for rows in (extremes[:1], extremes, np.r_[extremes, others.round()]):
        table = bayes(*study(rows, [1e6] * 6), pair_variation=variation).table
        assert np.isfinite(table.select("stat", "padj", "lfcLow", "lfcHigh", "lfcSE")).all()
    assert table["significant"][:4].to_list() == [False, True, False, True]
    assert table["log2FoldChange"][1] < -6


def test_one_wild_count_is_not_a_call():
    counts, sizes, *_ = draw(2000, 5, (0.1, 0, 0.02, 1), 0.15)
    counts[0] = np.round(sizes / 1e4)
    counts[0, -1] *= 200
    assert not bayes(*study(counts, sizes)).table["significant"][0]


@pytest.fixture(scope="module")
def first():
    return rd.simulate(setting="chung-model")


@pytest.mark.parametrize("variation", ["on", "off"])
def test_the_papers_first_simulation(first, variation):
    result = bayes(first.counts, first.samples, pair_variation=variation, posterior_cutoff=0.5)
    called, changed = result.table["significant"], first.truth["changed"]
    assert (called & changed).sum() >= 0.97 * changed.sum()
    assert (called & ~changed).sum() <= 0.02 * called.sum()
    fit = result.summary["fit"]
    assert [fit[name] for name in PARAMETERS] == pytest.approx([0.1, 1.5, 0.1, 0.5], rel=0.06)
    doubt = 1 - result.table.filter("significant")["probDE"]
    assert fit["estimated_fdr"] == pytest.approx(doubt.mean())


@pytest.fixture(scope="module")
def small():
    return rd.simulate(genes=700, replicates=4)


def test_padj_is_the_expected_fdr_down_to_each_gene(small):
    table = rd.compare(small.counts, small.samples, **DESIGN).table.drop_nulls("padj")
    table = table.sort(pl.col("stat").abs(), descending=True)
    expected = np.cumsum(1 - table["probDE"].to_numpy()) / np.arange(1, table.height + 1)
    np.testing.assert_allclose(table["padj"], expected, atol=1e-12)
    assert table["pvalue"].null_count() == table.height


def test_diagnostics_match_arviz(small):
    result = rd.compare(small.counts, small.samples, chains=3, warmup=7, draws=333, **DESIGN)
    assert result.draws.columns == ["chain", "draw", *PARAMETERS]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        arviz = pytest.importorskip("arviz")
    for name, draws in result.posterior.items():
        assert draws.shape == (3, 333)
        ours = result.summary["fit"]["convergence"][name]
        theirs = [arviz.rhat(draws), arviz.ess(draws), arviz.ess(draws, method="tail")]
        assert list(ours.values()) == pytest.approx(theirs, rel=1e-6)


def test_the_seed_alone_decides_the_bits(small):
    one, three, other = (
        rd.compare(small.counts, small.samples, threads=threads, seed=seed, **DESIGN)
        for threads, seed in [(1, 4), (3, 4), (3, 5)]
    )
    assert one.table.equals(three.table)
    assert one.draws.equals(three.draws)
    assert 0 < (one.table["probDE"] - other.table["probDE"]).abs().max() < 0.03


def test_what_the_model_cannot_do_is_refused(small):
    with pytest.raises(rd.InputError, match=r"pair=.*method='nb'"):
        rd.compare(small.counts, small.samples, **DESIGN | {"pair": None})
    with pytest.raises(rd.InputError, match=r"at least 2 pairs.*method='nb'"):
        rd.compare(small.counts, small.samples.filter(subject="S1"), **DESIGN)
    for options, message in [
        ({"draws": 5}, "cannot converge"),
        ({"chains": 2, "draws": 200, "seed": 1}, "did not converge"),
        ({"chains": 1}, "between 2"),
        ({"draws": 10**9}, "at most"),
    ]:
        with pytest.raises(rd.InputError, match=message):
            rd.compare(small.counts, small.samples, **DESIGN | options)


def test_west_nile_study(shared, cli, tmp_path):
    folder, summary = shared / "data" / "wnv", tmp_path / "run.json"
    cli(
        *["compare", folder / "counts.tsv.gz", "--samples", folder / "samples.tsv"],
        *["--condition", "condition", "--reference", "mock", "--pair", "subject"],
        *["--method", "bayes", "--pair-variation", "off", "--filter", "chung"],
        *["--summary", summary, "--output", tmp_path / "results.tsv"],
    )
    fit = json.loads(summary.read_text())["fit"]
    ours = [fit["mu1"], fit["sigma0"] ** 2, fit["sigma1"] ** 2, fit["pi1"]]
    assert ours == pytest.approx([0.5, 0.25, 2.9, 0.15], rel=0.15)


@pytest.mark.parametrize("case", [7, 8])
def test_cases_7_and_8_recover_their_parameters(case):
    baseline = rd.simulate(genes=2000, replicates=5).counts
    simulated = rd.simulate(setting=f"chung-case{case}", baseline=baseline)
    result = bayes(simulated.counts, simulated.samples, pair_variation="off")
    for name, truth in zip(PARAMETERS, [0.2, -0.45, 0.35**0.5, 2], strict=True):
        assert abs(result.summary["fit"][name] - truth) < 3 * result.draws[name].std() < 0.3
