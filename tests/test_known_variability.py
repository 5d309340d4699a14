"""Scores from earlier studies as covariates of the variance prior."""

import numpy as np
import polars as pl
import pytest
from studies import draw, two_groups

import rnadelta as rd

GENES = 6000


@pytest.fixture(scope="module")
def study():
    """Counts of 3 vs 3, the true changes, and a score of each gene's variability."""
    rng = np.random.default_rng(1)
    score, effects = rng.normal(size=GENES), rng.normal(size=GENES) * (rng.random(GENES) < 0.1)
    dispersions = 0.05 * np.exp(score) * 20 / rng.chisquare(20, GENES)
    means = rng.lognormal(6, 1, (GENES, 1)) * 2 ** np.outer(effects, np.arange(6) >= 3)
    return draw(rng, means, dispersions[:, None]), effects, score


def table(score):
    return pl.DataFrame({"gene_id": [f"g{index}" for index in range(len(score))], "score": score})


def test_telling_scores_find_more_at_the_stated_error(study):
    counts, effects, score = study
    result = two_groups(counts, variability=table(score))
    called, classical = result.table["significant"], result.table["padjClassical"] < 0.05
    assert (effects[called] != 0).sum() > 1.15 * (effects[classical.fill_null(False)] != 0).sum()
    assert (effects[called] == 0).mean() < 0.07
    record = result.summary["fit"]["known_variability"]
    assert 0.75 < record["explained"] < 0.97
    assert f"explains {record['explained']:.0%}" in " ".join(result.summary["notes"])
    assert "earlier studies" in result.summary["methods"]


def test_shuffled_scores_do_no_harm(study):
    counts, _, score = study
    shuffled = two_groups(counts, variability=table(np.random.default_rng(2).permutation(score)))
    ratios = shuffled.table["stat"] / two_groups(counts).table["stat"]
    assert ratios.drop_nans().quantile(0.01) > 0.95
    assert ratios.drop_nans().quantile(0.99) < 1.05


def test_a_gene_without_scores_is_tested_as_if_there_were_none(study):
    counts, _, score = study
    some, none = two_groups(counts, variability=table(score[:4000])), two_groups(counts)
    assert some.table["dispersion"][4000:].equals(none.table["dispersion"][4000:])
    # The wide prior's share is learnt from all the genes, so it differs a little.
    assert (some.table["pvalue"] - none.table["pvalue"])[4000:].abs().max() < 0.002


def test_the_classical_analysis_uses_no_earlier_studies(shared):
    files = [shared / "data" / "airway" / name for name in ("counts.tsv.gz", "samples.tsv")]
    question = {"condition": "condition", "reference": "control", "pair": "subject"}
    assert rd.compare(*files, **question).summary["fit"]["known_variability"]["source"] == "human"
    off = rd.compare(*files, hidden_variation="off", **question)
    assert "known_variability" not in off.summary["fit"]
    assert off.summary["options"]["variability"] == "off"
