"""Whatever a release pickled opens whole."""

import gzip
import pickle
from pathlib import Path

import polars as pl
import pytest
from studies import QUESTION

import rnadelta as rd

STORED = [
    pytest.param(path.name, *entry, id=f"{path.name}-{name}")
    for path in sorted(Path(__file__).with_name("stored").glob("*.pickle.gz"))
    for name, entry in pickle.loads(gzip.decompress(path.read_bytes())).items()
]


def assert_holds(new, old):
    """Later versions may add keys, but not lose or change any."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


@pytest.mark.parametrize(("release", "pickled", "table", "summary"), STORED)
def test_a_stored_object_opens_and_works(release, pickled, table, summary, tmp_path):
    opened = pickle.loads(pickled)
    for value in (opened, pickle.loads(pickle.dumps(opened))):
        own = getattr(value, "table", getattr(value, "truth", pl.DataFrame()))
        assert own.to_dict(as_series=False) == table
        assert_holds(getattr(value, "summary", {}), summary)
        assert repr(value)
    match opened:
        case rd.Results():
            assert opened["a"].plot.volcano().data
        case rd.Result() | rd.Enrichment():
            opened.write_report(tmp_path / "report.html")
        case rd.Replicates():
            assert opened.plot().data
        case rd.Counts():
            assert rd.compare(opened, **QUESTION).table.height == opened.table.height
        case rd.InputError():
            # The first release stored no options.
            assert opened.options == (() if release.startswith("0.1.0") else ("reference",))
