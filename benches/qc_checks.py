"""How often the sample checks find a planted mix-up, and how often they flag a clean sample.

python benches/qc_checks.py [clean] [planted] [refusals]
"""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import rnadelta as rd

SHARED = Path(__file__).parents[2] / "shared"
MIX_UPS = "duplicate|wrong_"
TRIALS = 20


@cache
def read(folder):
    counts = pl.read_csv(
        folder / "counts.tsv.gz", separator="\t", schema_overrides={"gene_id": pl.String}
    )
    sheet = pl.read_csv(folder / "samples.tsv", separator="\t", infer_schema=False)
    return counts.filter(pl.sum_horizontal(pl.exclude("gene_id")) > 0), sheet


def studies(pattern):
    return sorted(path.parent for path in SHARED.glob(f"{pattern}/samples.tsv"))


def check(counts, sheet):
    condition = "condition" if "condition" in sheet.columns else "group"
    pair = "subject" if "subject" in sheet.columns else None
    return rd.qc(counts, sheet, condition=condition, pair=pair).table


def clean():
    for pattern in ("data/*", "compendium/*/*"):
        tables = [
            check(*read(folder)).with_columns(study=pl.lit(folder.name))
            for folder in studies(pattern)
        ]
        table = pl.concat(tables)
        flagged = table.filter(pl.col("flags").str.contains(MIX_UPS))
        others = table.filter(pl.col("flags") != "").height - flagged.height
        print(f"{pattern}: {flagged.height} mix-ups and {others} other flags in {table.height}")
        columns = "study", "sample", "flags", "duplicate_of", "best_condition", "best_match"
        for row in flagged.select(columns).iter_rows():
            print("  ", *row)


def exchange(sheet, column, first, second):
    labels = sheet[column].to_list()
    labels[first], labels[second] = labels[second], labels[first]
    return sheet.with_columns(pl.Series(column, labels))


def planted():
    rng = np.random.default_rng(1)
    print("study: exchanged individuals named, exchanged conditions named, split libraries named")
    for folder in studies("data/*"):
        counts, sheet = read(folder)
        names, conditions = sheet["sample"], sheet["condition"].to_numpy()
        found = {"wrong_individual": [], "wrong_condition": [], "duplicate": []}

        def record(flag, table, *samples, found=found, names=names):
            flagged = table.filter(pl.col("flags").str.contains(flag))["sample"].to_list()
            found[flag].append(all(names[sample] in flagged for sample in samples))

        for trial in range(TRIALS):
            first = int(rng.integers(len(names)))
            is_replicate = conditions == conditions[first]
            second = int(rng.choice(np.setdiff1d(np.flatnonzero(is_replicate), first)))
            if "subject" in sheet.columns:
                table = check(counts, exchange(sheet, "subject", first, second))
                record("wrong_individual", table, first, second)
            if trial % 4:
                continue
            other = int(rng.choice(np.flatnonzero(~is_replicate)))
            table = check(counts, exchange(sheet, "condition", first, other))
            record("wrong_condition", table, first, other)
            whole = counts[names[first]].to_numpy()
            half = rng.binomial(whole, 0.5)
            split = pl.Series(names[first], half), pl.Series(names[second], whole - half)
            record("duplicate", check(counts.with_columns(split), sheet), first, second)
        shares = (f"{sum(hits)}/{len(hits)}" if hits else "-" for hits in found.values())
        print(f"  {folder.name}:", *shares, flush=True)


def refusals():
    """Small studies of independent samples, at their own depth and at a hundredth of it."""
    rng = np.random.default_rng(1)
    runs = refused = 0
    for folder in studies("data/*"):
        counts, sheet = read(folder)
        levels = sheet["condition"].unique(maintain_order=True)[:2]
        counts = counts.sample(min(5000, counts.height), seed=1)
        for size in (2, 3, 4) * 3:
            groups = (sheet.filter(condition=level) for level in levels)
            seed = int(rng.integers(1 << 30))
            part = pl.concat(group.sample(min(size, group.height), seed=seed) for group in groups)
            for depth in (1, 0.1, 0.01):
                thinned = (
                    pl.Series(name, rng.binomial(counts[name], depth)) for name in part["sample"]
                )
                runs += 1
                try:
                    table = counts.select("gene_id", *thinned)
                    rd.compare(table, part, condition="condition", reference=levels[0])
                except rd.InputError as error:
                    if "--assume-independent" in str(error):
                        refused += 1
                        print("  ", folder.name, size, depth, str(error)[:120])
    print(f"{refused} of {runs} refused")


if __name__ == "__main__":
    warnings.simplefilter("ignore", rd.StudyWarning)
    for part in (clean, planted, refusals):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
