"""What a benchmark job is, and how it is timed."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

SHARED = Path(__file__).parents[2] / "shared"
# Repeats of one measurement stop once they have taken this many seconds.
PATIENCE = 1.5

Size: TypeAlias = Literal["small", "usual", "large"]
SIZES: tuple[Size, ...] = ("small", "usual", "large")
# Does a peer's job, and gives the seconds that it took.
Timer: TypeAlias = Callable[[], float]


@dataclass
class Work:
    """One input, and the ways to do the job on it."""

    shape: str
    # The call in process. It takes the number of threads, or None for all.
    python: Callable[[int | None], object]
    # Arguments of the standalone program for the same job, from files to files.
    cli: Sequence[str | Path] = ()
    peers: Mapping[str, Timer] = field(default_factory=dict)


@dataclass
class Job:
    """A feature at one size. Its input is only made if the job is chosen."""

    name: str
    size: Size
    prepare: Callable[[], Work]


def best_time(call: Callable[[], object], most: int = 25) -> float:
    """The least time of several calls, so that warm-up and noise do not count."""
    times: list[float] = []
    while len(times) < most and (len(times) < 2 or sum(times) < PATIENCE):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if sum(times) > 10 * PATIENCE:
            break
    return min(times)


def in_python(call: Callable[[], object]) -> Timer:
    """A peer in this process."""
    return lambda: best_time(call)


def in_r(setup: str, timed: str) -> Timer:
    """A peer in R. Starting R and running `setup` do not count."""
    code = f"""
        Sys.setenv(TZ = "UTC")
        suppressMessages({{ {setup} }})
        times <- c()
        while (length(times) < 5 && sum(times) < {PATIENCE}) {{
            start <- Sys.time()
            suppressMessages({{ {timed} }})
            times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
        }}
        cat("\\n", min(times))
    """
    return in_program(["Rscript", "-"], code)


def in_crate(name: str, *arguments: str | Path) -> Timer:
    """A peer in a folder of `benches`, built for this processor, with its vector code."""
    manifest = Path(__file__).with_name(name) / "Cargo.toml"
    command = ["cargo", "run", "-q", "--release", "--manifest-path", manifest, "--", *arguments]
    return in_program(command, RUSTFLAGS="-C target-cpu=native")


def in_program(command: Sequence[str | Path], given: str = "", **variables: str) -> Timer:
    """A peer that times itself, and prints the seconds last."""

    def seconds() -> float:
        done = subprocess.run(
            command,
            input=given,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        return float(done.stdout.split()[-1])

    return seconds
