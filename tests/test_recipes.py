"""Runs the manual's recipes on the public studies that they name, and checks what they print."""

import doctest
import os
import re
import subprocess
from pathlib import Path

import pytest

BLOCK = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
SESSION = re.compile(r"^```pycon\n(.*?)^```", re.DOTALL | re.MULTILINE)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@pytest.mark.parametrize("page", ["walk-through.md", "repeated-measures.md", "many-comparisons.md"])
def test_recipes_run_on_real_studies(page, shared, binary, tmp_path, monkeypatch):
    for study in [*shared.glob("data/*/"), *shared.glob("projects/*/")]:
        (tmp_path / study.name).symlink_to(study)
    monkeypatch.setenv("PATH", str(Path(binary).parent), prepend=os.pathsep)
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    steps = STEP.findall("".join(BLOCK.findall(text)))
    assert steps
    for command, shown in steps:
        shell = ["bash", "-euo", "pipefail", "-c", command]
        done = subprocess.run(shell, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed = [line.split() for line in (done.stdout + done.stderr).splitlines()]
        lines = [line for line in shown.splitlines() if line.strip(". ")]
        assert [line for line in lines if line.split() not in printed] == [], done.stderr
    monkeypatch.chdir(tmp_path)
    session = doctest.DocTestParser().get_doctest("".join(SESSION.findall(text)), {}, page, page, 0)
    assert doctest.DocTestRunner().run(session).failed == 0
