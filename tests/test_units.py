"""What counts as a replicate: wells, visits and slopes, and groups of unlike subjects."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from studies import frame

import rnadelta as rd

GENES = 1000
PAIRED = {"condition": "group", "reference": "g0", "pair": "subject"}
SLOPES = {"design": "~ group * number(day) + (1|subject)", "contrast": "group:day"}
COURSES = {"design": "~ group * time + (1|subject)", "contrast": "group:time"}


def simulate(kind, seed, own=1.0, changed=0.0):
    """Counts, a sheet and the changed genes. `own` scales the subjects' own responses."""
    rng = np.random.default_rng(seed)
    if kind == "wells":
        subject, group, day = np.indices((4, 2, 3)).reshape(3, -1)
    elif kind == "uneven":
        wells = np.indices((4, 2, 8)).reshape(3, -1)
        subject, group, day = wells[:, wells[2] < np.array([1, 1, 2, 8])[wells[0]]]
    else:
        subject, day = np.indices((12, 5 if kind == "slopes" else 3)).reshape(2, -1)
        group = subject // 9 if kind == "few" else subject // 6

    def random(deviation, units):
        return rng.normal(0, deviation, (GENES, units.max() + 1))[:, units]

    noise = random(0.3, subject) + random(0.15, np.arange(len(day)))
    noise += own * random(0.2, 2 * subject + group) * {"wells": 1, "uneven": 1.5}.get(kind, 0)
    noise += own * random(0.08, subject) * day * (kind == "slopes")
    noise *= np.sqrt(10 / rng.chisquare(10, (GENES, 1))) * (1 + group * (kind == "few"))
    effects = rng.normal(0, 0.7, GENES) * (rng.random(GENES) < changed)
    noise += np.outer(effects, group * (day / 4 if kind == "slopes" else 1))
    labels = subject % 6 if kind == "restart" else subject
    sheet = pl.DataFrame({"subject": labels, "group": group, "day": day}).with_columns(
        sample=pl.format("s{}", pl.int_range(pl.len())),
        group=pl.format("g{}", "group"),
        time=pl.format("t{}", "day"),
    )
    return frame(rng.poisson(np.exp(rng.normal(5.5, 1, (GENES, 1)) + noise))), sheet, effects != 0


def calls(result):
    return result.summary["genes"]["significant"]


@pytest.mark.parametrize(
    ("kind", "question"),
    [
        ("wells", PAIRED),
        ("uneven", PAIRED),
        ("restart", {**PAIRED, "covariates": ["time"]}),
        ("slopes", SLOPES),
        ("slopes", COURSES),
        ("few", {**PAIRED, "covariates": ["time"]}),
        ("few", COURSES),
    ],
    ids=[
        "wells",
        "uneven wells",
        "labels restart",
        "own slopes",
        "slopes jointly",
        "small noisy group",
        "its interaction",
    ],
)
def test_p_values_hold_where_nothing_changed(kind, question):
    results = [rd.compare(*simulate(kind, seed)[:2], **question) for seed in range(20)]
    assert 0.04 < np.mean([(result.table["pvalue"] < 0.05).mean() for result in results]) < 0.06
    assert sum(calls(result) > 5 for result in results) <= 2


@pytest.mark.parametrize(
    ("kind", "question", "pooled"),
    [
        ("wells", PAIRED, {"design": "~ factor(subject) + group", **PAIRED, "pair": None}),
        ("slopes", SLOPES, {**SLOPES, "design": "~ factor(subject) + group * number(day)"}),
    ],
)
def test_subjects_that_share_their_response_lose_next_to_nothing(kind, question, pooled):
    """A plain term stays fixed, and so is judged against all the residuals."""
    found = np.zeros(2)
    for seed in range(5):
        counts, sheet, changed = simulate(kind, seed, own=0, changed=0.1)
        for index, options in enumerate([question, pooled]):
            found[index] += (
                rd.compare(counts, sheet, **options).table["significant"].filter(changed).sum()
            )
    assert found[0] > 0.95 * found[1] > 200


def test_wells_are_tested_as_a_t_test_of_the_donors_own_differences_would():
    """Variances that differ a thousandfold between genes leave the prior next to nothing to add."""
    rng = np.random.default_rng(1)
    subject, group, _ = np.indices((30, 2, 3)).reshape(3, -1)
    deviations = 10 ** rng.uniform(-2.5, -0.7, (2, GENES, 1))
    logs = deviations[0] * rng.normal(size=(GENES, 60))[:, 2 * subject + group]
    counts = rng.poisson(np.exp(14 + logs + deviations[1] * rng.normal(size=logs.shape)))
    sheet = pl.DataFrame({"subject": subject, "group": [f"g{own}" for own in group]})
    sheet = sheet.with_columns(sample=pl.format("s{}", pl.int_range(pl.len())))
    result = rd.compare(
        frame(counts), sheet, normalization="none", hidden_variation="off", **PAIRED
    )
    means = np.log(counts).reshape(GENES, 30, 2, 3).mean(axis=3)
    theirs = stats.ttest_rel(means[..., 1], means[..., 0], axis=1).statistic
    assert result.summary["fit"]["response_df"] == pytest.approx(29)
    assert np.median(np.abs(result.table["stat"].to_numpy() / theirs - 1)) < 0.05


def test_two_columns_together_name_the_individuals():
    counts, sheet, _ = simulate("restart", 1, changed=0.1)
    question = {"condition": "group", "reference": "g0"}
    crossed = rd.compare(counts, sheet, design="~ time + group + (1|group:subject)", **question)
    unique = sheet.with_columns(subject=pl.format("{}{}", "group", "subject"))
    named = rd.compare(counts, unique, design="~ time + group + (1|subject)", **question)
    assert_frame_equal(crossed.table, named.table)
    assert not crossed.summary["warnings"]


@pytest.fixture
def case(shared):
    def run(name, sheet="samples.tsv", **options):
        folder = shared / "cases" / "designs" / name
        return rd.compare(folder / "counts.tsv.gz", folder / sheet, **options)

    return run


def restarts(result):
    return any("seem to restart" in warning for warning in result.summary["warnings"])


def test_labels_that_restart_give_no_calls_and_are_named(case):
    question = {"condition": "disease", "reference": "healthy"}
    paired = {"pair": "patient", "covariates": ["visit"], **question}
    for options in (paired, {"design": "~ visit + disease + (1|patient)", **question}):
        result = case("labels_restart", **options)
        assert (calls(result), restarts(result)) == (0, True)
    result = case("labels_restart", "unique.tsv", **paired)
    assert (calls(result), restarts(result)) == (0, False)
    with pytest.raises(rd.InputError, match=r"write \(1\|disease:patient\)"):
        case("labels_restart", design="~ disease + disease:patient + disease:visit", **question)


def test_real_patients_numbered_anew_in_each_arm(shared):
    counts = shared / "data" / "cardiogenic_shock" / "counts.tsv.gz"
    sheet = shared / "cases" / "designs" / "cardiogenic_shock_arms.tsv"
    result = rd.compare(
        counts, sheet, condition="arm", reference="A", pair="subject", covariates="time"
    )
    assert calls(result) <= 2
    assert restarts(result)


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("wells", {"condition": "condition", "reference": "a", "pair": "subject"}),
        ("own_slopes", SLOPES),
        ("small_noisy_group", {**PAIRED, "reference": "A", "covariates": ["time"]}),
        ("small_noisy_group", COURSES),
    ],
)
def test_stored_null_cases(case, name, question):
    result = case(name, **question)
    assert (calls(result), restarts(result)) == (0, False)
    assert 0.035 < (result.table["pvalue"] < 0.05).mean() < 0.065


def test_the_reference_is_never_guessed(shared):
    files = [
        shared / "projects" / "t84_interferon" / name for name in ("counts.tsv.gz", "samples.tsv")
    ]
    question = {"design": "~ time * condition", "contrast": "condition"}
    with pytest.raises(rd.InputError, match="whether 'IFNL' or 'Mock' is the reference"):
        rd.compare(*files, **question)
    result = rd.compare(*files, condition="condition", reference="Mock", **question)
    assert result.summary["comparison"]["title"] == "IFNL vs Mock"
    assert result.table.sort("pvalue", nulls_last=True)["log2FoldChange"][:10].min() > 0


def test_a_joint_test_allows_for_a_small_noisy_group():
    levels = np.repeat(range(5), [12, 3, 3, 3, 2])
    sheet = pl.DataFrame({"sample": [f"s{own}" for own in range(23)], "group": levels})
    found = []
    for rng in map(np.random.default_rng, range(10)):
        noise = rng.normal(0, 0.15, (GENES, 23)) * np.where(levels == 1, 2.5, 1)
        counts = frame(rng.poisson(np.exp(rng.normal(5.5, 1, (GENES, 1)) + noise)))
        found.append(rd.compare(counts, sheet, design="~ factor(group)", contrast="group"))
    assert np.mean([(result.table["pvalue"] < 0.05).mean() for result in found]) < 0.07
    assert max(map(calls, found)) <= 5


@pytest.mark.parametrize("others", ["g0", "both"])
def test_a_difference_within_one_donor_alone_is_not_judged_by_its_wells(others):
    counts, sheet, _ = simulate("wells", 1)
    own = "g0" if others == "g0" else pl.format("g{}", pl.col("subject") % 2)
    sheet = sheet.filter((pl.col("group") == own) | (pl.col("subject") == 0))
    with pytest.raises(rd.InputError, match=r"more than one subject \('0'\)"):
        rd.compare(counts, sheet, **PAIRED)
    assert calls(rd.compare(counts, sheet, assume_independent=True, **PAIRED)) > 20
    assert calls(rd.compare(counts, sheet, sum_by=["subject", "group"], **PAIRED)) <= 5


def test_a_slope_within_one_subject_alone_is_refused():
    counts, sheet, _ = simulate("slopes", 1)
    sheet = sheet.filter((pl.col("day") == 0) | (pl.col("subject") == 0))
    with pytest.raises(rd.InputError, match="more than one subject"):
        rd.compare(counts, sheet, design="~ number(day)", pair="subject", contrast="day")


def test_groups_at_one_visit_are_compared_on_that_visit():
    counts, sheet, _ = simulate("slopes", 1, own=2, changed=0.1)
    contrast, sizes = (
        "time[t4]:(group[g1] - group[g0])",
        {"normalization": "none", "filter": "none"},
    )
    whole = rd.compare(counts, sheet, **COURSES | {"contrast": contrast}, **sizes).table
    alone = rd.compare(
        counts, sheet.filter(day=4), condition="group", reference="g0", **sizes
    ).table
    assert np.allclose(whole["pvalueClassical"], alone["pvalueClassical"], rtol=1e-3)
    # The other visits tell which genes vary much.
    assert whole["significant"].sum() > alone["significant"].sum()


def test_a_joint_test_within_and_between_subjects_counts_wells_once():
    question = {"design": "~ arm * group + (1|subject)", "contrast": ["arm", "arm:group"]}
    for seed in range(5):
        counts, sheet, _ = simulate("wells", seed, own=1.5)
        sheet = sheet.with_columns(arm=pl.format("a{}", pl.col("subject") % 2))
        assert calls(rd.compare(counts, sheet, **question)) <= 5


def test_a_joint_test_of_sets_allows_for_own_slopes():
    rng, p_values = np.random.default_rng(1), []
    sets = {f"set{own}": [f"g{10 * own + gene}" for gene in range(10)] for own in range(100)}
    for seed in range(10):
        counts, sheet, _ = simulate("slopes", seed)
        slopes = rng.normal(0, 0.1, (100, 12)).repeat(10, axis=0)[:, sheet["subject"]]
        counts = frame(
            (counts[:, 1:].to_numpy() * np.exp(slopes * (sheet["day"].to_numpy() - 2))).round()
        )
        p_values.extend(rd.compare(counts, sheet, **COURSES).test_sets(sets).table["pvalue"])
    assert np.mean(np.array(p_values) < 0.01) < 0.02


def test_a_digest_of_many_comparisons_names_the_samples_left_out():
    counts, sheet, _ = simulate("few", 1)
    results = rd.compare(counts, sheet[1:], condition="group", reference="g0", by="time")
    assert "Samples left out: 's0'." in str(results)
