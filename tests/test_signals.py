"""Signals end the command as shells expect, and leave nothing half written."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

import rnadelta as rd

COMPARE = "compare counts.tsv --samples samples.tsv --condition condition --reference control"


@pytest.fixture(params=["binary", "wheel"])
def program(request, binary, tmp_path):
    rd.simulate(genes=3000, replicates=3, output_dir=tmp_path)
    return [binary] if request.param == "binary" else [sys.executable, "-m", "rnadelta"]


def start(program, folder, number, handler):
    """A run that has staged its summary, and waits for its table to be read."""
    process = subprocess.Popen(
        [*program, *COMPARE.split(), "--summary", "run.json", "--quiet"],
        cwd=folder,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, handler),
    )
    assert os.read(process.stdout.fileno(), 1)
    assert list(folder.glob(".rnadelta-*"))
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_process_ends_by_its_signal(program, tmp_path, number):
    before = set(tmp_path.iterdir())
    with start(program, tmp_path, number, signal.SIG_DFL) as process:
        process.send_signal(number)
        assert process.wait(20) == -number
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_an_ignored_signal_stays_ignored(program, tmp_path, number):
    with start(program, tmp_path, number, signal.SIG_IGN) as process:
        process.send_signal(number)
        time.sleep(0.2)
        process.communicate()
    assert process.returncode == 0
    assert (tmp_path / "run.json").exists()


def test_a_file_size_limit_is_an_error(program, tmp_path):
    before = set(tmp_path.iterdir())
    done = subprocess.run(
        [*program, *COMPARE.split(), "--output", "out.tsv"],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, b"cannot write out.tsv" in done.stderr) == (1, True)
    assert set(tmp_path.iterdir()) == before
