"""What comparisons show together: borrowing, the wide table, and patterns."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studies import draw, frame

import rnadelta as rd

GENES = 3000
PANEL = {"condition": "drug", "reference": "none", "each_target": True}
TIMES = ["0h", "3h", "6h", "12h", "24h"]


def panel(effects, seed=1, replicates=3, names=None):
    """A control, and a drug for each column of log2 `effects`."""
    rng = np.random.default_rng(seed)
    levels = names or ["none", *(f"d{index}" for index in range(effects.shape[1]))]
    folds = np.repeat(2 ** np.c_[np.zeros(len(effects)), effects], replicates, axis=1)
    counts = frame(draw(rng, rng.uniform(100, 1000, (len(effects), 1)) * folds, 0.04))
    drugs = np.repeat(levels, replicates)
    return counts, pl.DataFrame({"sample": counts.columns[1:], "drug": drugs})


def shared_effects(seed, active=3, inert=1):
    rng = np.random.default_rng(seed + 100)
    sizes = rng.normal(0, 0.9, GENES) * (rng.random(GENES) < 0.15)
    return np.outer(sizes, [1] * active + [0] * inert)


def judge(results, effects, column):
    """True and false calls, over all comparisons."""
    called = (results.table[column] < 0.05).fill_null(False).to_numpy()
    right = results.table["log2FoldChange"].to_numpy() * effects.T.ravel() > 0
    return np.array([(called & right).sum(), (called & ~right).sum()])


@pytest.fixture(scope="module")
def alike():
    return panel(shared_effects(1))


def test_borrowing_finds_more_genes_at_the_same_false_share():
    own, shared = np.zeros((2, 2))
    for seed in range(4):
        effects = shared_effects(seed)
        results = rd.compare(*panel(effects, seed), **PANEL)
        own += judge(results, effects, "padj")
        shared += judge(results, effects, "padjShared")
    assert shared[0] > 1.2 * own[0]
    assert shared[1] / shared.sum() < 0.05


def test_a_comparison_with_no_call_of_its_own_borrows_nothing(alike):
    results = rd.compare(*alike, **PANEL)
    inert = results["d3"]
    assert inert.summary["genes"]["significant"] == 0
    assert inert.table["padjShared"].equals(inert.table["padj"])
    assert inert.summary["borrowing"] == {"sources": [], "share": False}
    assert results["d0"].summary["borrowing"]["sources"] == ["d1", "d2", "d3"]
    first = results["d0"].table
    assert first.filter(pl.col("pvalue") > 0.1)["padjShared"].min() > 0.1
    assert first["padjShared"].is_null().equals(first["padj"].is_null())


def test_individuals_in_every_group_do_not_lend_their_own_noise():
    """Nothing tells the run that the tissues come from the same people."""
    totals = np.zeros(2)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        effects = rng.normal(0, 1.2, (GENES, 3)) * (rng.random((GENES, 3)) < 0.08)
        people = rng.uniform(100, 1000, (GENES, 1)) * rng.lognormal(0, 0.2, (GENES, 8))
        tissues = [people * 2 ** np.outer(own, np.arange(8) >= 4) for own in effects.T]
        counts = frame(draw(rng, np.hstack(tissues), 0.02))
        sheet = {"tissue": np.repeat(list("xyz"), 8), "drug": (["none"] * 4 + ["d"] * 4) * 3}
        sheet = pl.DataFrame({"sample": counts.columns[1:]} | sheet)
        results = rd.compare(counts, sheet, by="tissue", condition="drug", reference="none")
        totals += judge(results, effects, "padjShared")
    assert totals[1] / totals.sum() < 0.065


def test_a_contrast_borrows_nothing_from_its_own_echo(alike):
    model = rd.fit(*alike, design="~ drug")
    results = model.test({"up": "d0 - none", "down": "none - d0", "any": "drug"})
    assert results.table["padjShared"].equals(results.table["padj"])
    results = model.test({"0": "d0 - none", "3": "d3 - none", "between": "d0 - d3"})
    assert len(results["0"].summary["borrowing"]["sources"]) == 1


def test_in_a_screen_each_drug_borrows_from_its_like():
    effects = np.hstack([shared_effects(seed, 2, 0)[:1000] for seed in range(8)])
    results = rd.compare(*panel(effects), **PANEL)
    for index in range(16):
        sources = results[f"d{index}"].summary["borrowing"]["sources"]
        assert len(sources) == 5
        assert f"d{index ^ 1}" in sources


def test_share_moves_the_calls_and_all_that_follows(alike):
    plain, shared = (rd.compare(*alike, **PANEL, share=share) for share in (False, True))
    assert_frame_equal(plain.table.drop("significant"), shared.table.drop("significant"))
    result = pickle.loads(pickle.dumps(shared))["d0"]
    called = result.table.filter("significant")
    assert called.equals(result.table.filter(pl.col("padjShared") < 0.05))
    assert result.summary["genes"]["up"] == (called["log2FoldChange"] > 0).sum()
    assert result.summary["genes"]["significant"] == called.height
    assert "Genovese" in result.summary["methods"]
    assert "Genovese" not in plain["d0"].summary["methods"]
    wide = shared.wide()
    assert wide["up_in"].str.contains("d0").sum() == result.summary["genes"]["up"]
    assert wide["padjShared_d0"].equals(result.table["padjShared"])


def test_share_must_apply(alike):
    with pytest.raises(rd.InputError, match="there is only one"):
        rd.compare(*alike, condition="drug", reference="none", target="d0", share=True)
    with pytest.raises(rd.InputError, match="false discovery rate"):
        rd.compare(*alike, **PANEL, p_cutoff=0.01, share=True)


def test_a_method_without_a_false_discovery_rate_has_no_shared_one(alike):
    table = rd.compare(*alike, **PANEL, method="compound-poisson").table
    assert table["padjShared"].null_count() == table.height


def test_nothing_depends_on_threads_or_on_the_order_of_genes(alike):
    results = rd.compare(*alike, **PANEL, share=True, threads=1)
    wide = results.wide(threads=1)
    assert rd.compare(*alike, **PANEL, share=True, threads=3).wide(threads=3).equals(wide)
    backward = rd.compare(alike[0].reverse(), alike[1], **PANEL, share=True)
    assert_frame_equal(backward.wide().reverse(), wide)


def test_only_a_significant_difference_makes_a_gene_particular():
    effects = np.zeros((GENES, 2))
    effects[:100], effects[100:200], effects[200:600] = (2, 0), (2, -2), (0.8, 0.8)
    effects[1::2] *= -1
    results = rd.compare(*panel(effects), **PANEL)
    wide = results.wide()
    numbers = ["log2FoldChange_d0", "padj_d0", "log2FoldChange_d1", "padj_d1"]
    assert wide.columns == ["gene_id", *numbers, "up_in", "down_in", "pattern", "particular_to"]
    assert wide["padj_d1"].equals(results["d1"].table["padj"])
    assert (wide[:100]["particular_to"] == "d0").mean() > 0.9
    opposite = wide[100:200:2].select("up_in", "down_in", "particular_to")
    assert opposite.rows().count(("d0", "d1", "d0;d1")) >= 48
    weak = wide[200:600].select(called=pl.col("up_in") + pl.col("down_in"), own="particular_to")
    assert weak["called"].is_in(["d0", "d1"]).sum() > 100
    assert (weak["own"] != "").sum() <= 12
    # The test that allows for the shared control agrees with that of one drug against the other.
    direct = rd.compare(*panel(effects), condition="drug", reference="d1", target="d0").table
    assert direct.filter(wide["particular_to"] != "")["pvalue"].max() < 0.05


COURSES = {"early": [2, 1, 0, 0], "late": [0, 0, 1, 2], "down": [-2, -2, -2, -2]}


@pytest.fixture(scope="module")
def course():
    effects = np.zeros((GENES, 4))
    effects[:300] = np.repeat(list(COURSES.values()), [150, 100, 50], axis=0)
    effects *= np.random.default_rng(3).uniform(0.7, 1.4, (GENES, 1))
    return panel(effects, names=TIMES)


@pytest.mark.parametrize("asked", [{"each_target": True}, {"contrast": "drug"}], ids=str)
def test_patterns_are_the_planted_courses(course, asked):
    results = rd.compare(*course, condition="drug", reference="0h", **asked)
    wide, patterns = results.wide(), results.patterns()
    assert patterns.columns == ["pattern", "genes", *(f"lfcShrunk_{time}" for time in TIMES[1:])]
    assert 3 <= patterns.height <= 5
    assert (wide["pattern"][:300] == np.repeat([1, 2, 3], [150, 100, 50])).sum() > 285
    assert (
        wide["pattern"].value_counts().drop_nulls().sort("pattern").rows() == patterns[:, :2].rows()
    )
    np.testing.assert_allclose(patterns[:3, 2:], list(COURSES.values()), atol=0.35)
    called = results.table.filter("significant")["gene_id"]
    assert set(wide.drop_nulls("pattern")["gene_id"]) == set(called)
    ids = wide["gene_id"]
    sets = results.pattern_sets({"early": ids[:40], "late": ids[150:190], "other": ids[900:940]})
    assert sets.filter("significant").select("pattern", "gene_set").rows() == [
        (1, "early"),
        (2, "late"),
    ]


def test_a_joint_test_gives_each_level_as_its_own_test_does(course):
    model = rd.fit(*course, condition="drug", reference="0h", hidden_variation="off")
    joint = model.test("drug")
    assert joint.summary["comparison"]["levels"] == TIMES[1:]
    assert joint.summary["comparison"]["baseline"] == "0h"
    single = model.test(target="6h").table
    np.testing.assert_allclose(
        joint.table["log2FoldChange_6h"], single["log2FoldChange"], atol=0.02
    )
    assert (joint.table["lfcSE_6h"] / single["lfcSE"]).median() == pytest.approx(1, abs=0.15)
    assert joint.wide().columns[1:4] == ["log2FoldChange", "padj", "log2FoldChange_3h"]
    with pytest.raises(rd.InputError, match="there is only one"):
        model.test(target="6h").wide()


def test_groups_with_different_genes_line_up(alike):
    long = alike[0].unpivot(index="gene_id", variable_name="sample", value_name="count")
    long = long.join(alike[1], on="sample", maintain_order="left")
    number = pl.col("gene_id").str.slice(1).cast(int)
    first = long.filter(pl.col("drug").is_in(["none", "d0"]), number < 2000)
    second = long.filter(pl.col("drug").is_in(["d3", "d1"]), number >= 500)
    second = second.with_columns(pl.col("drug").replace({"d3": "none", "d1": "d0"}))
    first, second = first.with_columns(site=pl.lit("x")), second.with_columns(site=pl.lit("y"))
    asked = {"by": "site", "condition": "drug", "reference": "none", "share": True}
    results = rd.compare(pl.concat([first, second.reverse()]), **asked)
    assert_frame_equal(
        results.wide(),
        rd.compare(pl.concat([first, second]), **asked).wide(),
        check_row_order=False,
    )
    joined = results["y"].table.join(results.wide(), on="gene_id")
    assert (results.wide().height, joined.height) == (GENES, GENES - 500)
    assert joined["padjShared_y"].equals(joined["padjShared"])
    assert (joined["padjShared"] < 0.05).sum() > (joined["padj"] < 0.05).sum()


def test_the_command_line_writes_the_wide_table(cli, alike, tmp_path):
    alike[0].write_csv(tmp_path / "counts.csv")
    alike[1].write_csv(tmp_path / "sheet.csv")
    command = "compare counts.csv --samples sheet.csv --condition drug --reference none -o all.csv"
    cli(*command.split(), "--each-target", "--share", "--wide-output", "wide.csv", cwd=tmp_path)
    wide = pl.read_csv(tmp_path / "wide.csv", infer_schema_length=None)
    expected = rd.compare(*alike, **PANEL, share=True).wide()
    assert_frame_equal(wide.with_columns(pl.col(pl.String).fill_null("")), expected)
    cli(*command.split(), "--each-target", "--wide-output", "sheet.csv", cwd=tmp_path, status=1)
    cli(*command.split(), "--target", "d0", "--wide-output", "one.csv", cwd=tmp_path, status=2)


def test_without_calls_there_are_no_patterns():
    results = rd.compare(*panel(np.zeros((300, 2))), **PANEL)
    assert results.patterns().height == 0
    assert results.wide()["pattern"].null_count() == 300
    assert results.pattern_sets({"any": ["g1"]}).height == 0
