"""Random subjects, missed visits and curves."""

import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from studies import QUESTION, draw, frame

import rnadelta as rd

ARMS = {"condition": "arm", "reference": "a", "covariates": ["visit"], "pair": "subject"}


def visits(subjects, each=2, missed=0.0, seed=1):
    """Two arms of subjects, with a share of the samples missing."""
    subject, visit = np.divmod(np.arange(subjects * each), each)
    kept = np.random.default_rng(seed).random(len(subject)) >= missed
    columns = {
        "subject": [f"p{index}" for index in subject],
        "visit": [f"v{index}" for index in visit],
        "arm": np.where(subject % 2, "b", "a"),
        "condition": np.where(visit % 2, "treated", "control"),
    }
    sheet = pl.DataFrame(columns).filter(kept)
    return sheet.with_columns(sample=pl.format("s{}", pl.int_range(pl.len())))


def simulate(sheet, within, between, seed=1, mean=6.0, effects=0.0):
    """Counts whose logs have these variances within and between subjects, one for each gene."""
    rng, genes = np.random.default_rng(seed), len(within)
    _, subject = np.unique(sheet["subject"], return_inverse=True)
    levels = rng.normal(size=(genes, subject.max() + 1)) * np.sqrt(between)[:, None]
    noise = rng.normal(size=(genes, len(sheet))) * np.sqrt(within)[:, None]
    return frame(
        rng.poisson(np.exp(rng.normal(mean, 1, (genes, 1)) + levels[:, subject] + noise + effects))
    )


def variances(genes, seed=2):
    """A total variance for each gene, and a correlation within subjects from 0 to 0.95."""
    rng = np.random.default_rng(seed)
    return 0.1 * 10 / rng.chisquare(10, genes), rng.uniform(0, 0.95, genes)


def effect(result):
    return result.summary["fit"]["subjects"]["effect"]


def test_pair_chooses_fixed_or_random_subjects_by_itself():
    sheet, (total, share) = visits(8), variances(500)
    counts = simulate(sheet, total * (1 - share), total * share)
    complete = rd.compare(counts, sheet, pair="subject", **QUESTION)
    assert effect(complete) == "fixed"
    plain = rd.compare(counts, sheet, design="~ subject + condition", **QUESTION)
    assert_frame_equal(complete.table, plain.table)

    missed = rd.compare(counts, sheet[1:], pair="subject", **QUESTION)
    assert effect(missed) == "random_for_missed_visits"
    assert "are a random effect, because some lack a sample" in " ".join(missed.summary["notes"])
    written = rd.compare(counts, sheet[1:], design="~ condition + (1|subject)", **QUESTION)
    assert written.summary["comparison"]["design"] == "~ (1|subject) + condition"
    assert_frame_equal(missed.table, written.table)
    assert effect(rd.compare(counts, sheet, **ARMS)) == "random_between_subjects"


@pytest.mark.parametrize("question", ["arm", "visit", "arm:visit"])
def test_estimates_variances_and_df_agree_with_lmertest(question, rscript, tmp_path):
    """Variances that differ a thousandfold between genes leave the prior next to nothing to add."""
    sheet, rng = visits(40, missed=0.25), np.random.default_rng(3)
    within, between = 10 ** rng.uniform(-4, -1, (2, 600))
    counts = simulate(sheet, within, between, mean=12)
    compared = np.flatnonzero((between > within / 2) & (within > 1e-3))[:40]
    counts[compared].write_csv(tmp_path / "counts.csv")
    sheet.write_csv(tmp_path / "sheet.csv")
    formula = "arm * visit" if ":" in question else "arm + visit"
    row = {"arm": 2, "visit": 3, "arm:visit": 4}[question]
    code = f"""
        counts <- read.csv("{tmp_path}/counts.csv", row.names = 1)
        sheet <- read.csv("{tmp_path}/sheet.csv")
        fits <- t(apply(log(counts), 1, function(y) {{
            fit <- lmer(y ~ {formula} + (1|subject), cbind(sheet, y))
            c(coef(summary(fit))[{row}, 1:3], as.data.frame(VarCorr(fit))$vcov)
        }}))
        write.table(signif(fits, 6), sep = ",", row.names = FALSE, col.names = FALSE)
    """
    estimate, error, df, tau, sigma = np.loadtxt(
        io.StringIO(rscript(code, "lmerTest")), delimiter=","
    ).T
    options = {"normalization": "none", "hidden_variation": "off", "contrast": question}
    if ":" not in question:
        options |= {"condition": question, "reference": sheet[question].min()}
    ours = rd.compare(counts, sheet, design=f"~ {formula} + (1|subject)", **options).table[compared]
    assert np.abs((ours["log2FoldChange"] * np.log(2) - estimate) / error).max() < 0.35
    for own, theirs in [
        (ours["lfcSE"] * np.log(2), error),
        (ours["dispersion"], sigma),
        (ours["subjectVariance"], tau),
        (ours["df"], df),
    ]:
        ratios = own.to_numpy() / theirs
        assert np.median(ratios) == pytest.approx(1, abs=0.12)
        assert np.quantile(np.abs(np.log(ratios)), 0.9) < 0.25


def test_a_question_between_subjects_gives_nearly_what_their_sums_give():
    sheet, (total, share) = visits(12, each=3), variances(3000)
    effects = np.outer(np.arange(3000) % 10 == 0, sheet["arm"] == "b") * 0.7
    counts = simulate(sheet, total * (1 - share), total * share, effects=effects)
    mixed = rd.compare(counts, sheet, hidden_variation="off", **ARMS).table
    summed = rd.compare(counts, sheet, condition="arm", reference="a", sum_by="subject").table
    assert np.corrcoef(mixed["stat"], summed["stat"])[0, 1] > 0.98
    assert mixed["significant"].sum() == pytest.approx(summed["significant"].sum(), rel=0.15)


@pytest.mark.parametrize(
    ("sheet", "question"),
    [
        (visits(24, missed=0.15), ARMS),
        (visits(16, each=4, missed=0.15), ARMS),
        (visits(24, missed=0.3), {"pair": "subject", **QUESTION}),
        (
            visits(20, each=3, missed=0.1),
            {"design": "~ arm * visit + (1|subject)", "contrast": ["arm", "arm:visit"]},
        ),
    ],
    ids=["arms", "four visits", "missed visits", "joint"],
)
def test_p_values_are_uniform_at_both_ends_of_the_correlations(sheet, question):
    total, share = variances(24_000)
    if question.get("condition") == "condition":
        # Any moderated test is liberal among genes chosen for a high variance, as those of low
        # correlation would be in a question within subjects. So both ends get the same variance.
        total = 0.5 * total / (1 - share)
    result = rd.compare(simulate(sheet, total * (1 - share), total * share), sheet, **question)
    tested = result.table["pvalue"].is_not_null().to_numpy()
    p_values, share = result.table["pvalue"].to_numpy()[tested], share[tested]
    assert stats.kstest(p_values, "uniform").statistic < 0.03
    for end in (share < 0.15, share > 0.8):
        assert 0.028 < (p_values[end] < 0.05).mean() < 0.068
        assert (p_values[end] < 0.005).mean() < 0.01
    assert result.summary["genes"]["significant"] <= 1


def test_lone_samples_add_power():
    sheet, (total, share) = visits(24, missed=0.4), variances(3000)
    changed = np.arange(3000) % 10 == 0
    effects = np.outer(changed * np.resize([0.5, -0.5, 0.5], 3000), sheet["condition"] == "treated")
    counts = simulate(sheet, total * (1 - share / 2), total * share / 2, effects=effects)
    random, fixed = (
        rd.compare(counts, sheet, design=design, **QUESTION).table["significant"].to_numpy()
        for design in ("~ condition + (1|subject)", "~ subject + condition")
    )
    assert changed[random].sum() > 1.2 * changed[fixed].sum()
    assert (~changed[random]).mean() < 0.09


def test_one_fit_answers_questions_within_and_between_subjects():
    sheet, (total, share) = visits(10), variances(800)
    counts = simulate(sheet, total * (1 - share), total * share)
    design = {"design": "~ arm * visit", "pair": "subject"}
    model = rd.fit(counts, sheet, **design)
    for contrast, options in [("b - a", {"min_lfc": 0.2}), ("v1 - v0", {}), ("arm:visit", {})]:
        alone = rd.compare(counts, sheet, contrast=contrast, **design, **options)
        assert_frame_equal(model.test(contrast, **options).table, alone.table)
        assert effect(alone) == ("random_between_subjects" if contrast == "b - a" else "fixed")
    assert alone.summary["comparison"]["title"] == "v1 vs v0, in b compared with a"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "~ arm + (1|subject) + (1|visit)"}, "only one random grouping"),
        ({"design": "~ arm + (1|subject/visit)"}, "only one random grouping"),
        ({"design": "~ arm + (1 + visit|subject)"}, "cannot have random slopes"),
        (
            {"design": "~ arm + subject + (1|subject)"},
            "both as a random effect and as a plain term",
        ),
        ({"design": "~ arm + subject"}, r"give it with pair= or as a random effect"),
        ({"design": "~ arm + (1|arm2)"}, "each group has only one arm2"),
        ({"method": "bayes", "pair": "subject"}, "use method='nb'"),
    ],
)
def test_what_cannot_be_fitted_says_what_to_do(options, message):
    sheet = visits(6).with_columns(arm2="arm")
    counts = simulate(sheet, *np.full((2, 200), 0.05))
    with pytest.raises(rd.InputError, match=message):
        rd.compare(counts, sheet, condition="arm", reference="a", **options)


def course():
    """Two groups over six times, and counts in which 40 genes bend in one group."""
    times = np.tile([0.0, 1, 2, 4, 8, 24], 4)
    sheet = pl.DataFrame({"time": times, "group": np.repeat(["a", "b"], 12)})
    sheet = sheet.with_columns(sample=pl.format("s{}", pl.int_range(24)))
    means = np.full((400, 24), 300.0)
    means[:40, 12:] *= np.exp(np.sin(np.log1p(times[12:])))
    return frame(draw(np.random.default_rng(1), means, 0.02)), sheet


@pytest.mark.parametrize(
    "curve", ["ns(time, 3)", "ns(time, df = 2)", "poly(time, 3)", "log(time + 1)"]
)
def test_curves_span_what_rs_do(curve, rscript):
    counts, sheet = course()
    code = f"""
        time <- c({", ".join(map(str, sheet["time"]))})
        write.table(signif(cbind({curve}), 14), sep = ",", row.names = FALSE, col.names = FALSE)
    """
    basis = np.loadtxt(io.StringIO(rscript(code, "splines")), delimiter=",", ndmin=2)
    names = [f"x{index}" for index in range(basis.shape[1])]
    sheet = sheet.hstack(pl.DataFrame(basis, names, orient="row"))
    written = f"~ group * ({' + '.join(f'number({name})' for name in names)})"
    for prefix in ("", "group:"):
        ours, theirs = (
            rd.compare(counts, sheet, design=design, contrast=contrast, dispersion=0.02).table
            for design, contrast in [
                (f"~ group * {curve}", prefix + curve),
                (written, [prefix + name for name in names]),
            ]
        )
        np.testing.assert_allclose(ours["pvalue"], theirs["pvalue"], rtol=1e-4)


def test_a_curve_is_tested_and_put_in_words():
    counts, sheet = course()
    model = rd.fit(counts, sheet, design="~ group * ns(time, 3)")
    differs, in_a = model.test("group:time"), model.test("group[a]:ns(time,3)")
    assert differs.table["significant"][:40].mean() > 0.9
    assert differs.table["significant"][40:].sum() <= 6
    assert in_a.summary["genes"]["significant"] <= 1
    assert differs.summary["comparison"]["title"] == "how the curve over time differs by group"
    assert in_a.summary["comparison"]["title"] == "any change with time in a"
    assert "time from 0 to 24" in in_a.summary["comparison"]["direction"]


@pytest.mark.parametrize(
    ("curve", "message"),
    [
        ("log(time)", r"as in log\(time \+ 1\)"),
        ("ns(time, 6)", "at least 7 different values"),
        ("poly(time)", "a number from 1 to 12"),
        ("bs(time, 3)", r"ns\(\) and poly\(\)"),
    ],
)
def test_an_impossible_curve_is_refused(curve, message):
    with pytest.raises(rd.InputError, match=message):
        rd.compare(*course(), design=f"~ {curve}", contrast="time")
