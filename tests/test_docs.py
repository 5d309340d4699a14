"""Runs every example in the manual and the docstrings, and checks the links and the stubs."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rnadelta as rd

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    cli("demo", "--output-dir", folder)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, demo, binary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(binary).parent), prepend=os.pathsep)
    shutil.copytree(demo, "demo")
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
        else:
            exec(compile(code, page.name, "exec"), names)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), (name, anchor)


@pytest.mark.parametrize("name", ["", *(found.name for found in pkgutil.iter_modules(rd.__path__))])
def test_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(f"rnadelta.{name}") if name else rd
    assert doctest.testmod(module, extraglobs={"rd": rd}).failed == 0


def test_stubs_match_the_extension(tmp_path):
    # Alone in its package, the stub spares mypy reading Polars.
    package = tmp_path / "stubs" / "rnadelta"
    package.mkdir(parents=True)
    (package / "__init__.pyi").touch()
    shutil.copy(Path(rd.__file__).with_name("_core.pyi"), package)
    command = [sys.executable, "-m", "mypy.stubtest", "rnadelta._core"]
    paths = {"MYPYPATH": str(package.parent)}
    subprocess.run(command, cwd=tmp_path, env=os.environ | paths, check=True)
