import hashlib
import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def pytest_addoption(parser):
    add = parser.addoption
    add("--run-r", action="store_true", help="ask R again, and compare with tests/reference")
    add("--pin", action="store_true", help="rewrite the stored answers of the tests that run")
    add("--program", help="the standalone program to test, if not the one that cargo last built")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "rscript" in item.fixturenames:
            item.add_marker("r")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def binary(request):
    """The standalone program, as `cargo build` leaves it."""
    name = request.config.getoption("--program") or "rnadelta"
    path = shutil.which(name, path=ROOT / "target" / "debug")
    assert path, "build the program first: cargo build --workspace"
    return str(Path(path).resolve())


@pytest.fixture(scope="session")
def cli(binary):
    """Runs the standalone program, and checks that it exits with `status`."""

    def run(*arguments, status=0, **keywords):
        done = subprocess.run(
            [binary, *map(str, arguments)], capture_output=True, text=True, **keywords
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def run_r(code, packages):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    loads = "".join(
        f"if (!suppressMessages(require({name}))) quit(status = 77)\n" for name in packages
    )
    done = subprocess.run(
        ["Rscript", "-"], input=loads + code + "\n", capture_output=True, text=True
    )
    if done.returncode == 77:
        pytest.skip(f"R lacks one of {', '.join(packages)}")
    sys.stderr.write(done.stderr)
    done.check_returncode()
    return done.stdout


def assert_same_answer(printed, stored):
    """Words must be equal, and numbers nearly so, because R's last digits depend on its BLAS."""
    number = r"(-?\d+\.?\d*(?:e[-+]?\d+)?)"
    new, old = re.split(number, printed), re.split(number, stored)
    advice = "R's answer differs from the stored one; scripts/test-references stores it anew"
    assert new[::2] == old[::2], advice
    new, old = (list(map(float, pieces[1::2])) for pieces in (new, old))
    assert new == pytest.approx(old, rel=1e-4, abs=1e-9), advice


@pytest.fixture
def rscript(request, tmp_path_factory):
    """Gives what R code prints, with the packages named.

    The answer is kept in tests/reference, so that the test also runs without R. With --run-r, R
    must still give it. With --pin, it is stored anew. Answers about ../shared are never kept.
    """
    folder = ROOT / "tests" / "reference" / request.path.stem
    name = re.sub(r"[^\w.]+", "-", request.node.name).strip("-")
    scratch = re.escape(str(tmp_path_factory.getbasetemp())) + r"[\\/][\w.-]+"
    calls = itertools.count(1)

    def run(code, *packages):
        if "shared" in request.fixturenames:
            return run_r(code, packages)
        stored = folder / f"{name}.{next(calls)}.txt"
        digest = hashlib.sha256("".join(re.sub(scratch, "", code).split()).encode()).hexdigest()
        heading = f"# Printed by R ({', '.join(packages) or 'base'}) for code {digest[:12]}\n"
        if request.config.getoption("--pin"):
            printed = run_r(code, packages)
            folder.mkdir(parents=True, exist_ok=True)
            stored.write_text(heading + printed)
        is_current = stored.exists() and stored.read_text().startswith(heading)
        assert is_current, "no answer is stored for this R code; run the test with --pin"
        answer = stored.read_text().removeprefix(heading)
        if request.config.getoption("--run-r"):
            assert_same_answer(run_r(code, packages), answer)
        return answer

    return run
