"""Runs the manual's recipes on the public studies that they name."""

import doctest
import os
import re
import subprocess
from pathlib import Path

import pytest

BLOCK = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
SESSION = re.compile(r"^```pycon\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


@pytest.mark.parametrize("page", ["walk-through.md", "repeated-measures.md", "many-comparisons.md"])
def test_recipes_run_on_real_studies(page, shared, binary, tmp_path, monkeypatch):
    for study in [*shared.glob("data/*/"), *shared.glob("projects/*/")]:
        (tmp_path / study.name).symlink_to(study)
    monkeypatch.setenv("PATH", str(Path(binary).parent), prepend=os.pathsep)
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    commands = COMMAND.findall("".join(BLOCK.findall(text)))
    assert commands
    for command in commands:
        subprocess.run(["bash", "-euo", "pipefail", "-c", command], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    session = doctest.DocTestParser().get_doctest("".join(SESSION.findall(text)), {}, page, page, 0)
    assert doctest.DocTestRunner().run(session).failed == 0
