"""Running out of memory gives an error, and never ends the process."""

import gzip
import resource
import subprocess
import sys

import pytest

import rnadelta as rd


def ones(rows, columns):
    header = "\t".join(["gene", *(f"s{column}" for column in range(columns))]) + "\n"
    piece = gzip.compress((b"g" + b"\t1" * columns + b"\n") * 1000)
    return gzip.compress(header.encode()) + piece * (rows // 1000)


def within(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
@pytest.mark.parametrize(
    ("rows", "message"), [(101_000, b"over the limit"), (20_000, b"not enough memory")]
)
def test_large_input_on_a_pipe_with_little_memory(binary, rows, message):
    command = [binary, "normalize", "-", "--threads", "2"]
    done = subprocess.run(
        command, input=ones(rows, 5000), capture_output=True, preexec_fn=within(800), check=False
    )
    assert done.returncode > 0
    assert message in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
def test_a_run_under_any_limit_ends_cleanly(binary, tmp_path):
    rd.simulate(genes=30_000, replicates=25, output_dir=tmp_path)
    command = [binary, "normalize", "counts.tsv", "--factors", "--threads", "2"]
    for megabytes in range(120, 300, 12):
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, preexec_fn=within(megabytes), check=False
        )
        if done.returncode == 0:
            return
        assert (done.returncode, b"not enough memory" in done.stderr) == (1, True), megabytes
    pytest.fail("a small run needs over 300 MB")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
def test_python_survives_a_lack_of_memory(tmp_path):
    (tmp_path / "counts.gz").write_bytes(ones(40_000, 5000))
    script = """
import resource, rnadelta as rd
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (500 << 20),) * 2)
try:
    rd.read_counts("counts.gz", threads=2)
except MemoryError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert b"not enough memory" in printed
