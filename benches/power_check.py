"""Predicts the power at ten replicates from a pilot of four, and checks it on the unused samples.

The unused samples are made into two groups that differ by chance, as in the scorecard, and a
tenth of their genes are then changed by thinning.

python benches/power_check.py [STUDY...]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import rnadelta as rd

SHARED = Path(__file__).parents[2] / "shared"
sys.path.insert(0, str(SHARED / "scorecard"))

from experiments import Scenario, Study, by_chance, read_study  # noqa: E402

PILOT, PLANNED, PILOTS, TRIALS, GENES = 4, 10, 4, 3, 6000
STUDIES = {
    "yeast48": ("groups", "WT", "Snf2"),
    "pickrell": ("groups", "female", "male"),
    "tb_dendritic": ("pairs", "noninf", "infect"),
    "macaque_vaccine": ("pairs", "pre", "post"),
    "crc18": ("pairs", "normal", "tumour"),
}


def frames(genes, counts, sheet):
    names = [f"s{index}" for index in range(len(sheet))]
    table = pl.DataFrame(counts, schema=names, orient="row")
    table = table.insert_column(0, pl.Series("gene_id", genes))
    return table, sheet.select(pl.Series("sample", names), pl.all())


def observed(rng, study, scenario, design, lfc):
    experiment = by_chance(rng, study, scenario)
    genes = len(study.genes)
    effect = (rng.rand(genes) < 0.1) * rng.choice([-lfc, lfc], genes)
    experiment = experiment.with_effect(rng, effect)
    table = rd.compare(*frames(study.genes, experiment.counts, experiment.sheet), **design).table
    is_right = table["log2FoldChange"].fill_null(0).to_numpy() * effect > 0
    return (is_right & table["significant"].to_numpy()).sum() / (effect != 0).sum()


def main():
    for name in sys.argv[1:] or STUDIES:
        kind, reference, target = STUDIES[name]
        scenario = Scenario("sparse", kind, name, reference, target, PLANNED)
        design = {"condition": "condition", "reference": "a"}
        design |= {"pair": "subject"} if kind == "pairs" else {}
        rng = np.random.RandomState(1)
        study = read_study(scenario, SHARED / "data")
        study = study.of(np.sort(rng.permutation(len(study.genes))[:GENES]))
        results = {1: [], 0.5: []}
        for _ in range(PILOTS):
            first = rng.permutation(study.a.shape[1])
            second = first if kind == "pairs" else rng.permutation(study.b.shape[1])
            counts = np.hstack([study.a[:, first[:PILOT]], study.b[:, second[:PILOT]]])
            sheet = pl.DataFrame({"condition": ["a"] * PILOT + ["b"] * PILOT})
            if kind == "pairs":
                sheet = sheet.with_columns(subject=pl.format("p{}", pl.row_index() % PILOT))
            pilot = frames(study.genes, counts, sheet)
            unused = Study(study.genes, study.a[:, first[PILOT:]], study.b[:, second[PILOT:]])
            for lfc, pairs in results.items():
                predicted = rd.power(*pilot, **design, replicates=PLANNED, lfc=lfc).table["power"]
                trials = [observed(rng, unused, scenario, design, lfc) for _ in range(TRIALS)]
                pairs.append((predicted.item(), np.mean(trials)))
        for lfc, pairs in results.items():
            worst = max(abs(ours - real) for ours, real in pairs)
            cells = [f"{ours:.2f}/{real:.2f}" for ours, real in [*pairs, np.mean(pairs, axis=0)]]
            summary = f"mean {cells.pop()}, worst error {worst:.2f}"
            print(f"{name}, lfc {lfc}, predicted/observed:", *cells, summary, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rd.StudyWarning)
    main()
