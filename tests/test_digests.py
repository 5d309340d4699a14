"""A digest has the answer and what to act on, in the order of levels that users expect."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from studies import QUESTION, draw, frame, two_groups

import rnadelta as rd

TIMES = ["12h", "1d", "3h"]


@pytest.fixture(scope="module")
def course():
    rng = np.random.default_rng(3)
    samples = pl.DataFrame(
        {
            "sample": [f"s{index}" for index in range(18)],
            "condition": ["treated", "control"] * 9,
            "time": sorted(TIMES * 6),
        }
    )
    means = np.repeat(rng.lognormal(5, 1, (500, 1)), 18, axis=1)
    means[:60, ::2] *= 4
    return frame(draw(rng, means, 0.02)), samples


def test_how_the_method_chose_is_left_to_the_summary(course):
    result = rd.compare(*course, **QUESTION)
    assert repr(result).splitlines()[1].startswith("  Calls")
    chosen = result.summary["fit"]["notes"]
    assert any("hidden variation" in note for note in chosen)
    assert all(note in result.summary["notes"] and note not in repr(result) for note in chosen)


def test_groups_follow_their_numbers_or_the_order_given(course):
    counts, samples = course
    natural = rd.compare(counts, samples, **QUESTION, by="time")
    assert list(natural) == ["3h", "12h", "1d"]
    assert repr(natural).startswith("treated vs control, by time\n")
    wanted = ["1d", "3h", "12h"]
    categories = pd.Categorical(samples["time"].to_list(), [*wanted, "2d"], ordered=True)
    for sheet, order in [
        (samples, {"time": wanted}),
        (samples, "time=1d"),
        (samples.cast({"time": pl.Enum(["0h", *wanted])}), None),
        (pd.DataFrame(samples.to_dict(as_series=False) | {"time": categories}), None),
    ]:
        results = rd.compare(counts, sheet, **QUESTION, by="time", order=order)
        assert list(results) == wanted
        assert results["3h"].table["pvalue"].equals(natural["3h"].table["pvalue"])


def test_an_order_changes_no_number_of_a_joint_test(course):
    question = {"design": "~ condition + time", "contrast": "time"}
    tables = [rd.compare(*course, **question, order=own).table for own in (None, "time=1d,3h")]
    levels = [[name[6:] for name in table.columns if "lfcSE_" in name] for table in tables]
    assert levels == [["12h", "1d"], ["1d", "12h"]]
    assert tables[0].equals(tables[1].select(tables[0].columns))


@pytest.mark.parametrize("by", [None, "time"])
@pytest.mark.parametrize(
    ("order", "words"),
    [
        ("time=3h,6h", "'6h', which is no level"),
        ("day=1", "no column 'day'"),
        ("time=3h,3h", "twice"),
    ],
)
def test_a_mistyped_order_is_refused(course, by, order, words):
    with pytest.raises(rd.InputError, match=words):
        rd.compare(*course, **QUESTION, by=by, order=order)


def test_the_levels_of_an_unused_column_stay_out_of_the_summary(course):
    counts, samples = course
    result = rd.compare(counts, samples.cast({"time": pl.Enum(TIMES)}), **QUESTION)
    assert "order" not in result.summary["options"]


def test_a_screen_prints_its_strongest_drugs():
    rng = np.random.default_rng(4)
    drugs = ["DMSO"] * 4 + sorted([f"drug{number}" for number in range(30)] * 2)
    means = np.repeat(rng.lognormal(5, 1, (300, 1)), len(drugs), axis=1)
    means[:40, np.array(drugs) == "drug17"] *= 5
    samples = pl.DataFrame({"sample": [f"s{n}" for n in range(len(drugs))], "drug": drugs})
    counts = frame(draw(rng, means, 0.02))
    results = rd.compare(counts, samples, condition="drug", reference="DMSO", each_target=True)
    lines = repr(results).splitlines()
    assert lines[0] == "Each drug vs DMSO"
    assert lines[3].split()[0] == "drug17"
    assert len(lines) < 18


def test_ten_times_the_classical_calls_draw_a_warning():
    rng = np.random.default_rng(7)
    hidden = np.tile(np.linspace(-1, 1, 6), 2) * rng.normal(0, 0.8, (2000, 1))
    means = rng.lognormal(6, 1, (2000, 1)) * np.exp(hidden)
    means[:200, 6:] *= 1.3
    result = two_groups(draw(rng, means, 0.003))
    calls, classical = result.summary["genes"], result.summary["fit"]["classical"]
    [warning] = [own for own in result.summary["warnings"] if "classical test" in own]
    assert warning.startswith(f"{calls['significant']} genes are called here")
    assert calls["significant"] >= 10 * classical["significant"]
    assert f"Warning  {warning}" in repr(result)
    means[:200, 6:] *= 4
    assert "classical test" not in repr(two_groups(draw(rng, means, 0.003)))
