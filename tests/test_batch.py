"""Many comparisons in one call: `by=`, and the contrasts files of nf-core."""

import io
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studies import QUESTION, draw, frame

import rnadelta as rd

HEADER = "id,variable,reference,target,blocking\n"


@pytest.fixture(scope="module")
def study():
    """Three diets at two sites. Every tenth gene doubles with each step of `time`."""
    rng = np.random.default_rng(1)
    sheet = pl.DataFrame(
        {
            "sample": [f"s{index}" for index in range(18)],
            "diet": ["a", "b", "c"] * 6,
            "time": [2, 4, 10] * 6,
            "site": ["x"] * 9 + ["y"] * 9,
            "mark": [None] * 17 + ["no"],
        }
    )
    means = np.outer(rng.uniform(200, 2000, 300), np.ones(18))
    means[::10] *= np.tile([1, 2, 4], 6)
    return frame(draw(rng, means, 0.01)), sheet


def contrasts(tmp_path, *entries):
    path = tmp_path / "contrasts.yaml"
    path.write_text("contrasts:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries))
    return path


def own(table):
    """Without the one column that depends on the other comparisons."""
    return table.drop("padjShared")


def long_table(study):
    long = study[0].unpivot(index="gene_id", variable_name="sample", value_name="count")
    return long.join(study[1], on="sample", maintain_order="left")


def test_by_gives_each_group_its_own_result():
    parts = {
        name: long_table(rd.simulate(genes=genes, replicates=3, seed=genes))
        for name, genes in [("liver", 200), ("brain", 300), ("lung", 100)]
    }
    parts["lung"] = parts["lung"].filter(condition="control")
    long = pl.concat(part.with_columns(tissue=pl.lit(name)) for name, part in parts.items())
    results = rd.compare(long, by="tissue", **QUESTION)
    assert list(results) == ["liver", "brain"]
    assert "nothing to compare" in results.failures["lung"]
    assert "Not tested: 'lung'" in repr(results)
    assert results.table.columns[:2] == ["tissue", "gene_id"]
    assert not hasattr(results, "draws")
    for name, result in results.items():
        single = rd.compare(parts[name], **QUESTION).table
        assert own(result.table).equals(single)
        assert repr(result).startswith(f"treated vs control in {name} ")
        assert results.table.filter(tissue=name).drop("tissue").equals(result.table)
    assert rd.compare(long, by="tissue", threads=1, **QUESTION).table.equals(results.table)
    sheet = long.select("sample", "condition").unique(maintain_order=True)
    apart = rd.compare(long.drop("condition"), sheet, by="tissue", **QUESTION)
    assert apart.table.equals(results.table)
    with pytest.raises(rd.InputError, match="no comparison could be made"):
        rd.compare(long.filter(tissue="lung"), by="tissue", **QUESTION)
    with pytest.raises(rd.InputError, match=r"'liver'.*absent_as_zero=True"):
        rd.compare(long[1:], by="tissue", **QUESTION)


@pytest.mark.parametrize("shared_options", [{}, {"filter": "none", "min_lfc": 0.5}], ids=str)
def test_each_contrast_equals_its_single_run(study, tmp_path, shared_options):
    levels = {"condition": "diet", "reference": "a"}
    formula = 'formula: "~ site + diet", make_contrasts_str'
    singles = {
        "comparison: [diet, a, b]": {**levels, "target": "b"},
        "comparison: [diet, a, c]": {**levels, "target": "c"},
        "comparison: [diet, c, b]": {**levels, "reference": "c", "target": "b"},
        "comparison: [diet, a, b], blocking_factors: site": {
            **levels,
            "target": "b",
            "covariates": ["site"],
        },
        f"{formula}: sitey": {"design": "~ site + diet", "contrast": "y - x"},
        f"{formula}: dietc": {"design": "~ site + diet", "contrast": "c - a"},
        f"{formula}: diet_c_vs_b": {"design": "~ site + diet", "contrast": "c - b"},
    }
    path = contrasts(tmp_path, *singles)
    results = rd.compare(*study, contrasts=path, **shared_options)
    for (_, result), options in zip(results.items(), singles.values(), strict=True):
        single = rd.compare(*study, **options, **shared_options).table
        # Another reference orders the design's columns otherwise, which shows in the rounding.
        assert_frame_equal(own(result.table), single, check_exact=options.get("reference") != "c")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("odd,diet,a,bb,", "'bb' is not in the sample sheet"),
        ("odd,deit,a,b,", "no column 'deit'"),
        ("odd,diet,a,b,sight", "no column 'sight'"),
    ],
)
@pytest.mark.parametrize("by", [[], ["--by", "site"]], ids=len)
def test_a_mistake_in_the_request_fails_the_run(cli, study, tmp_path, row, message, by):
    study[0].write_csv(tmp_path / "counts.csv")
    study[1].write_csv(tmp_path / "sheet.csv")
    (tmp_path / "contrasts.csv").write_text(f"{HEADER}fine,diet,a,b,\n{row}\n")
    command = "compare counts.csv --samples sheet.csv --contrasts contrasts.csv -o all.tsv"
    said = cli(*command.split(), *by, cwd=tmp_path, status=1).stderr
    assert message in said
    assert "odd'" in said
    assert not (tmp_path / "all.tsv").exists()


def test_a_mistyped_heading_is_refused_and_notes_are_not(study):
    row = {"id": ["ab"], "variable": ["diet"], "reference": ["a"], "target": ["b"]}
    with pytest.raises(rd.InputError, match="'bloking'; call it 'blocking'"):
        rd.compare(*study, contrasts=pl.DataFrame(row | {"bloking": ["site"]}))
    assert list(rd.compare(*study, contrasts=pl.DataFrame(row | {"notes": ["new"]}))) == ["ab"]


def test_a_group_that_lacks_a_level_is_reported(cli, study, tmp_path):
    study[0].write_csv(tmp_path / "counts.csv")
    study[1].remove(site="y", diet="c").write_csv(tmp_path / "sheet.csv")
    (tmp_path / "contrasts.csv").write_text(f"{HEADER}ab,diet,a,b,\nac,diet,a,c\n")
    command = "compare counts.csv --samples sheet.csv --contrasts contrasts.csv --by site"
    done = cli(*command.split(), "-o", "all.parquet", "--summary", "run.json", cwd=tmp_path)
    assert "3 of 4 comparisons" in done.stderr
    assert cli(*command.split(), "--quiet", cwd=tmp_path).stderr.count("Not tested") == 1
    [failure] = json.loads((tmp_path / "run.json").read_text())["failures"]
    assert failure["labels"] == {"site": "y", "contrast": "ac"}
    assert pl.read_parquet(tmp_path / "all.parquet").height == 900
    cli(*command.split(), "--reference", "a", cwd=tmp_path, status=2)
    cli(*command.split(), "-o", "contrasts.csv", cwd=tmp_path, status=1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pair": "subject"},
        {"covariates": ["batch", "age"]},
        {"design": "~ batch * condition"},
        {"pair": "subject", "method": "bayes"},
        {"method": "poisson-lrt", "assume_poisson": True},
        {"method": "compound-poisson"},
    ],
    ids=str,
)
def test_no_small_or_shallow_group_fails_the_run(options):
    rng = np.random.default_rng(2)
    counts, sheet, _ = rd.simulate(genes=100, replicates=6)
    sheet = sheet.with_columns(batch=pl.Series(list("uv") * 6), age=rng.uniform(20, 60, 12))
    long = long_table((counts, sheet))
    groups = [long.with_columns(group=pl.lit("whole"))]
    for index in range(40):
        chosen = rng.choice(sheet["sample"], rng.integers(1, 7), replace=False)
        part = long.filter(pl.col("sample").is_in(chosen.tolist()))
        thinned = rng.binomial(part["count"].cast(int), rng.choice([1, 1e-2, 1e-3, 1e-4]))
        groups.append(
            part.with_columns(
                count=pl.Series(thinned).cast(part["count"].dtype), group=pl.lit(str(index))
            )
        )
    results = rd.compare(pl.concat(groups), by="group", **QUESTION, **options)
    assert "whole" in list(results)
    assert len(results) + len(results.failures) == 41


def test_a_coefficient_means_the_same_in_every_group(study, tmp_path):
    path = contrasts(tmp_path, "id: c, formula: ~ diet, make_contrasts_str: dietc")
    results = rd.compare(study[0], study[1].remove(site="y", diet="a"), contrasts=path, by="site")
    assert (list(results), list(results.failures)) == ([("x", "c")], [("y", "c")])


@pytest.mark.parametrize(
    ("levels", "formula", "expression"),
    [
        (["ctl", "ko", "wt"], "~ site + group", "groupwt"),
        (["ctl", "ko 1", "wt"], "~ 0 + group + site", "groupko.1 - groupctl"),
        (["d1_ko", "d10_ko", "d3_ko"], "~ 0 + group", "groupd3_ko - groupd10_ko"),
        ([2, 4, 10], "~ group", "group"),
        ([2, 4, 10], "~ 0 + group + site", "sitey - sitex"),
        ([2, 4, 10], "~ factor(group)", "factor.group.4"),
    ],
)
def test_coefficients_match_limma(study, rscript, tmp_path, levels, formula, expression):
    counts, sheet = study[0], study[1].select("sample", "site", group=pl.Series(levels * 6))
    counts.write_csv(tmp_path / "counts.csv")
    sheet.write_csv(tmp_path / "sheet.csv")
    code = f"""
        y <- calcNormFactors(DGEList(read.csv("{tmp_path}/counts.csv", row.names = 1)))
        design <- model.matrix({formula}, read.csv("{tmp_path}/sheet.csv"))
        colnames(design) <- make.names(colnames(design))
        contrast <- makeContrasts({expression}, levels = design)
        fit <- contrasts.fit(lmFit(voom(y, design), design), contrast)
        cat(round(fit$coefficients[1:21], 3))
    """
    theirs = np.loadtxt(io.StringIO(rscript(code, "edgeR")))
    path = contrasts(tmp_path, f"formula: {formula}, make_contrasts_str: {expression}")
    ours = rd.compare(counts, sheet, contrasts=path, hidden_variation="off").table
    np.testing.assert_allclose(ours["log2FoldChange"][:21], theirs, atol=0.06)


@pytest.mark.parametrize(
    "levels", [["d1_ko", "d10_ko", "z"], ["WT", "ko", "z"], ["a b", "aa", "z"], ["é", "f", "z"]]
)
def test_a_base_level_that_depends_on_the_locale_is_refused(study, tmp_path, levels):
    counts, sheet = study[0], study[1].with_columns(group=pl.Series(levels * 6))
    path = contrasts(tmp_path, "formula: ~ group, make_contrasts_str: groupz")
    with pytest.raises(rd.InputError, match="depending on its locale"):
        rd.compare(counts, sheet, contrasts=path)
    sheet = sheet.with_columns(group=pl.Series([*levels, "zz"] * 5)[:18])
    path = contrasts(tmp_path, "id: x, formula: ~ group, make_contrasts_str: groupz - groupzz")
    single = rd.compare(counts, sheet, design="~ group", contrast="z - zz")
    assert own(rd.compare(counts, sheet, contrasts=path)["x"].table).equals(single.table)


@pytest.mark.parametrize(
    ("column", "values", "used"),
    [("diet", "[c]", 12), ("time", "10", 12), ("sample", "s0;s1", 16), ("mark", "no", 17)],
)
def test_samples_are_excluded(study, tmp_path, column, values, used):
    entry = f"id: x, comparison: [diet, a, b], exclude_samples_col: {column}"
    path = contrasts(tmp_path, f"{entry}, exclude_samples_values: {values}")
    assert len(rd.compare(*study, contrasts=path)["x"].summary["samples"]["used"]) == used
    with pytest.raises(rd.InputError, match="'typo' is not in"):
        rd.compare(*study, contrasts=contrasts(tmp_path, f"{entry}, exclude_samples_values: typo"))


def test_results_with_different_columns_stack(study, tmp_path):
    path = contrasts(
        tmp_path, "comparison: [diet, a, b]", "formula: ~ diet, make_contrasts_str: diet"
    )
    sheet = study[1].with_columns(status=pl.lit("x"))
    results = rd.compare(study[0], sheet, contrasts=path, by="status")
    assert results.table.columns[:3] == ["status_input", "contrast", "gene_id"]
    results.write(tmp_path / "all.parquet")
    assert pl.read_parquet(tmp_path / "all.parquet").equals(results.table)
    assert results.table["lfcShrunk"].null_count() == 300


@pytest.mark.parametrize(
    ("case", "file", "change"),
    [
        ("nfcore_base_level", "deseq.yaml", 0.96),
        ("nfcore_base_level", "list.yaml", 0.96),
        ("nfcore_slope", "c.yaml", 0.45),
    ],
)
def test_nfcore_cases(shared, case, file, change):
    folder = shared / "cases" / "inputs" / case
    results = rd.compare(folder / "counts.tsv", folder / "samples.csv", contrasts=folder / file)
    assert results.table["log2FoldChange"][:30].mean() == pytest.approx(change, abs=0.06)


@pytest.mark.parametrize("file", ["SRP254919.contrasts.csv", "SRP254919_dream.contrasts.yaml"])
def test_nfcore_contrasts(shared, file):
    counts = shared / "formats/nfcore_counts/SRP254919.salmon.merged.gene_counts.top1000cov.tsv"
    sheet = shared / "formats/nfcore_sheets/SRP254919.samplesheet.csv"
    results = rd.compare(counts, sheet, contrasts=sheet.parent / file)
    for label, covariates in zip(results, [[], ["factor(sample_number)"]], strict=True):
        single = rd.compare(
            counts, sheet, condition="treatment", reference="mCherry", covariates=covariates
        )
        changes = [result.table["log2FoldChange"] for result in (results[label], single)]
        np.testing.assert_allclose(*changes, atol=1e-4)


ASKED = {
    "b": "diet[b] - diet[a]",
    "site in c": "diet[c]:(site[y] - site[x])",
    "any": "diet",
    "both": ["b - a", "c - b"],
}


def test_a_file_and_a_fit_take_designs_and_contrasts(study, tmp_path):
    design = "~ site * diet"
    cells = {label: own if isinstance(own, str) else "; ".join(own) for label, own in ASKED.items()}
    file = pl.DataFrame({"id": list(cells), "design": design, "contrast": cells.values()})
    file.write_csv(tmp_path / "contrasts.csv")
    results = rd.compare(*study, contrasts=tmp_path / "contrasts.csv")
    for label, contrast in ASKED.items():
        single = rd.compare(*study, design=design, contrast=contrast)
        assert_frame_equal(own(results[label].table), single.table)
    entries = (f"id: {key}, contrast: {json.dumps(value)}" for key, value in ASKED.items())
    listed = rd.compare(*study, contrasts=contrasts(tmp_path, *entries), design=design)
    assert listed.table.equals(results.table)
    assert_frame_equal(rd.fit(*study, design=design).test(ASKED).table, results.table)


def test_a_reference_sets_the_base_of_a_joint_test(study):
    row = {"id": "any", "variable": "diet", "reference": "c", "target": "NA", "contrast": "diet"}
    asked = rd.compare(*study, contrasts=pl.DataFrame(row))["any"].summary["comparison"]
    assert (asked["levels"], asked["baseline"]) == (["a", "b"], "c")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"design": "~ diet", "contrast": ""}, "a design and a contrast"),
        ({"variable": "diet", "reference": "a", "target": "b", "contrast": "c - a"}, "either"),
        ({"formula": "~ diet", "contrast": "b - a"}, "call it design"),
        ({"variable": "diet", "reference": "a", "target": "b", "desing": "~ site"}, "'design'"),
    ],
)
def test_a_row_that_asks_two_ways_is_refused(study, row, message):
    with pytest.raises(rd.InputError, match=message):
        rd.compare(*study, contrasts=pl.DataFrame({"id": "x"} | row))


def test_the_coefficients_hold_every_term(study):
    model = rd.fit(*study, design="~ site * diet", hidden_variation="off")
    coefficients = model.coefficients
    effects = {
        "site[y]": "diet[a]:(y - x)",
        "diet[b]": "site[x]:(b - a)",
        "diet[c]": "site[x]:(c - a)",
        "site[y]:diet[b]": "(y - x):(b - a)",
        "site[y]:diet[c]": "(y - x):(c - a)",
    }
    assert coefficients.columns == ["gene_id", "deviance", *effects]
    for name, contrast in effects.items():
        changes = model.test(contrast).table["log2FoldChange"]
        np.testing.assert_allclose(coefficients[name], changes, atol=0.01)
