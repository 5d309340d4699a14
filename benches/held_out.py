"""Scores the default method against edgeR, by material, on studies outside the tuning suite.

    python benches/held_out.py

Each study's largest group is split by chance into two or three replicates a side, and changes are
put into 12% of the genes. The compendium taught the built-in tables of variability, so each of its
studies gets a table that is learnt anew from three quarters of the compendium.
"""

import argparse
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import BASELINE, NOMINAL, ours, score
from experiments import Study
from harness import SHARED

import rnadelta as rd

FOLDS = 4
# Added to both sides of a ratio, so that 6 calls against 1 is no sixfold gain.
FEW_CALLS = 10
# The kinds of material are model-labelled, from the compendium's descriptions.
CULTURED = re.compile("line|cultur|A549|derived macrophages|fibroblasts|in vitro|ES cell")
CELLS, PEOPLE, MICE, OTHERS = "Cultured cells", "People", "Mice", "Other species"
# Each with the columns that make its groups.
FURTHER_STUDIES = [
    (CELLS, "data/macrophage", ["condition"]),
    (CELLS, "data/airway", ["condition"]),
    (CELLS, "projects/neural_dge", ["condition"]),
    (CELLS, "projects/organoid_hypoxia", ["condition", "time"]),
    (PEOPLE, "projects/kang_cell_types", ["condition", "cell_type"]),
    (MICE, "projects/mouse_chd8", ["condition", "stage"]),
    (MICE, "projects/mouse_dentate_training", ["condition", "region"]),
    (OTHERS, "data/pasilla", ["condition"]),
    (OTHERS, "projects/cattle_mammary", ["condition"]),
    (OTHERS, "projects/switchgrass_drought", ["condition", "time"]),
]


@dataclass(frozen=True)
class Source:
    material: str
    folder: Path
    groups: list[str]
    variability: pl.DataFrame | str = "auto"

    def largest_group(self) -> Study:
        """With one sample of each individual, in genes with a median of at least five reads."""
        sheet = pl.read_csv(self.folder / "samples.tsv", separator="\t", infer_schema=False)
        if "subject" in sheet.columns:
            sheet = sheet.unique([*self.groups, "subject"], keep="first", maintain_order=True)
        samples = max(sheet.partition_by(self.groups), key=len)["sample"]
        table = rd.read_counts(
            self.folder / "counts.tsv.gz", samples=sheet, assume_counts=True
        ).table
        counts = table[samples].to_numpy().round().astype(int)
        seen = np.median(counts, axis=1) >= 5
        return Study(table["gene_id"].filter(seen), (counts[seen], counts[seen]), paired=False)


def sources() -> Iterator[Source]:
    yield from (Source(kind, SHARED / name, groups) for kind, name, groups in FURTHER_STUDIES)
    listed = pl.read_csv(SHARED / "compendium" / "studies.tsv", separator="\t", quote_char=None)
    for species, kind in [("human", PEOPLE), ("mouse", MICE)]:
        studies = listed.filter(species=species).select("name", "material").rows()
        folders = [SHARED / "compendium" / species / name for name, _ in studies]
        for fold in range(FOLDS):
            table = rd.learn_variability(sorted(set(folders) - set(folders[fold::FOLDS])))
            for folder, (_, material) in list(zip(folders, studies, strict=True))[fold::FOLDS]:
                yield Source(CELLS if CULTURED.search(material) else kind, folder, ["group"], table)


def runs(repeats: int, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    for source in sources():
        study = source.largest_group()
        for size in range(2, min(3, study.sides[0].shape[1] // 2) + 1):
            labels = {"material": source.material, "study": source.folder.name, "size": size}
            for _ in range(repeats):
                experiment = study.draw("sparse", size, rng)
                try:
                    table = ours(experiment, variability=source.variability)
                except rd.InputError as refusal:
                    print(f"{source.folder.name} is left out of one run: {refusal}")
                    continue
                yield from (labels | row for row in score(experiment, table, with_r=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", rd.StudyWarning)

    rows = pl.DataFrame(runs(options.repeats, np.random.default_rng(options.seed)))
    share = pl.col("false") / (pl.col("true") + pl.col("false")).clip(1)
    means = rows.filter(level=NOMINAL).group_by("material", "study", "tool")
    means = means.agg(pl.col("true").mean(), share=share.mean(), bursts=(share > 0.5).mean())
    studies = means.filter(tool="rnadelta").join(means.filter(tool=BASELINE), on="study")
    studies = studies.with_columns(
        gain=(pl.col("true") + FEW_CALLS) / (pl.col("true_right") + FEW_CALLS)
    )
    figures = {
        "studies": pl.len(),
        "true calls": pl.col("gain").log().mean().exp(),
        "in the worst study": pl.col("gain").min(),
        "false share": pl.col("share").mean(),
        "edgeR's": pl.col("share_right").mean(),
        "runs mostly false": pl.col("bursts").mean(),
        "edgeR's runs": pl.col("bursts_right").mean(),
    }
    with pl.Config(tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(studies.group_by("material").agg(**figures).sort("material"))
        print(studies.select(**figures))
        for worst in (pl.col("gain"), pl.col("share_right") - pl.col("share")):
            print(studies.sort(worst).head(4).select("study", "gain", "^(true|share)(_right)?$"))


if __name__ == "__main__":
    main()
