"""The Python package says what the core does: its options, defaults, summaries and errors."""

import inspect
import pickle
import pydoc
import re
import subprocess
import sys
import types
import typing
from pathlib import Path

import pytest
from studies import QUESTION

import rnadelta as rd
from rnadelta import _summary

FUNCTIONS = [name for name in rd.__all__ if inspect.isfunction(getattr(rd, name))]
COMMANDS = sorted(set(FUNCTIONS) - {"fit", "fit_negative_binomial", "read_counts"})
# In Python these are methods of the result, or have no meaning.
OUTPUT_FLAGS = {"help", "quiet", "output", "summary", "report", "figures", "figure_format"}
OTHER_FLAGS = {
    "compare": {"sets_output", "set_scores", "min_size", "max_size", "id_column", "wide_output"},
    "usage": {"transcripts_output", "plot_genes", "figure_width"},
    "qc": {"variation"},
    "replicates": {"agreement"},
}


@pytest.fixture(scope="module")
def study():
    return rd.simulate(genes=300, replicates=4)[:2]


def flags(cli, command):
    """The help of each of a command's flags, by its keyword."""
    text = cli(command.replace("_", "-"), "-h").stdout.split("Example")[0]
    _, *parts = re.split(r"(?m)^ {2,6}(?:-\w, )?--([\w-]+)", text)
    names = (re.sub("^covariate$", "covariates", name).replace("-", "_") for name in parts[::2])
    return dict(zip(names, (" ".join(part.split()) for part in parts[1::2]), strict=True))


def parameters(function):
    return inspect.signature(function).parameters


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_a_keyword(cli, command):
    wanted = flags(cli, command).keys() - OUTPUT_FLAGS - OTHER_FLAGS.get(command, set())
    if command in ("compare", "usage"):
        wanted -= parameters(rd.Result.write_figures).keys()
    assert wanted
    assert wanted - parameters(getattr(rd, command)).keys() == set()


@pytest.mark.parametrize(
    ("function", "command"),
    [
        *((getattr(rd, command), command) for command in COMMANDS),
        *((function, "compare") for function in (rd.fit, rd.Model.test, rd.read_counts)),
        (rd.Result.write_figures, "compare"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_signatures_show_the_defaults_of_the_command_line(cli, function, command):
    helps = flags(cli, command)
    for name, parameter in parameters(function).items():
        assert parameter.kind != parameter.VAR_KEYWORD
        stated = re.search(r"\[default: ([\w.,-]+)\]", helps.get(name, ""))
        # A column's default is a search among several headings.
        if stated and not name.endswith("column") and name not in ("layer", "output_dir"):
            shown = parameter.default
            shown = ",".join(map(str, shown)) if isinstance(shown, tuple) else shown
            assert shown is not None, name
            assert type(shown)(stated[1]) == shown, name


@pytest.mark.parametrize("method", ["nb", "bayes"])
def test_the_defaults_shown_are_those_that_the_core_records(study, method):
    asked = {**QUESTION, "pair": "subject", "method": method}
    result = rd.compare(*study, **asked)
    for name, value in result.summary["options"].items():
        if value and name not in asked:
            assert parameters(rd.compare)[name].default == value
    unset = dict.fromkeys(list(parameters(rd.compare))[2:])
    assert rd.compare(*study, **unset | asked).table.equals(result.table)


def test_a_default_that_is_given_must_apply(study):
    with pytest.raises(rd.InputError, match="does not apply") as raised:
        rd.compare(*study, method="compound-poisson", fdr=0.05, **QUESTION)
    assert pickle.loads(pickle.dumps(raised.value)).options == ("fdr", "method")
    with pytest.raises(rd.InputError) as raised:
        rd.compare("absent.tsv", **QUESTION)
    assert raised.value.options == ()


@pytest.mark.parametrize("function", [rd.compare, rd.fit, rd.qc, rd.normalize, rd.read_counts])
def test_the_reading_options_show_in_help_and_admit_no_others(study, function):
    assert "min_cells: int = 10" in pydoc.render_doc(function)
    with pytest.raises(TypeError, match="unexpected keyword argument 'min_cell'"):
        function(*study, min_cell=3)


def test_every_option_is_explained():
    explained = re.findall(r"(?m)^ +(\w+): ", rd.compare.__doc__ + rd.read_counts.__doc__)
    for function in rd.compare, rd.fit, rd.usage:
        assert parameters(function).keys() <= set(explained)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_docstrings_say_what_comes_back(name):
    assert "Returns:" in getattr(rd, name).__doc__


def conforms(value, kind):
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind):
        fields = typing.get_type_hints(kind)
        assert kind.__required_keys__ <= value.keys() <= fields.keys(), kind
        return all(conforms(value[key], fields[key]) or pytest.fail(key) for key in value)
    if origin in (typing.Union, types.UnionType):
        return type(None) in parts if value is None else any(conforms(value, p) for p in parts)
    if origin is typing.Literal:
        return value in parts
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(conforms(item, parts[-1]) for item in items)
    return kind is typing.Any or isinstance(value, (int, float) if kind is float else kind)


@pytest.mark.parametrize(
    "options",
    [
        {"pair": "subject"},
        {"dispersion": 0.1},
        {"method": "bayes", "pair": "subject"},
        {"method": "poisson-lrt", "assume_poisson": True},
        {"method": "compound-poisson"},
    ],
    ids=str,
)
def test_a_summary_has_the_type_that_it_declares(study, options):
    assert conforms(rd.compare(*study, **QUESTION, **options).summary, rd.Summary)


def test_the_other_summaries_have_the_types_that_they_declare(study):
    counts, samples = study
    sheet = samples.with_columns(site=samples["subject"] == samples["subject"][0])
    assert conforms(rd.compare(counts, sheet, by="site", **QUESTION).summary, _summary.BatchSummary)
    replicates = rd.replicates(*study, condition="condition")
    assert conforms(replicates.summary, _summary.ReplicatesSummary)
    assert conforms(rd.fit_negative_binomial([0, 1, 2, 17]), _summary.CountFit)


def test_the_type_of_the_result_follows_the_request():
    program = """
from typing import assert_type
import rnadelta as rd
assert_type(rd.compare("c", "s", fdr=0.1).summary["genes"]["up"], int)
assert_type(rd.compare("c", by="cell_type"), rd.Results)
assert_type(rd.compare("c", "s", contrasts="c.csv")["up"], rd.Result)
rd.compare("c", by="cell_type").draws  # type: ignore[attr-defined]
rd.compare("c", referense="control")  # type: ignore[call-overload]
rd.normalize("c", strand="reverse", min_cells="ten")  # type: ignore[arg-type]
"""
    mypy = [sys.executable, "-m", "mypy", "--config-file=", "--strict", "--follow-imports=silent"]
    cache = ["--cache-dir", "../.mypy_cache/api"]
    subprocess.run([*mypy, *cache, "-c", program], cwd=Path(rd.__file__).parents[1], check=True)
