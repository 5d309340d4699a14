"""The layers of the crate, and the modules of the package, depend on each other one way only."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["base", "math", "study", "model", "methods", "analysis", "io", "present", "cli"]
MAY_USE = {layer: LAYERS[: index + 1] for index, layer in enumerate(LAYERS)}
MAY_USE["io"] = ["base", "math", "study", "io"]
# What the crate's root exports from a layer above the first.
EXPORTS = {"Comparison": "analysis", "Model": "analysis", "compare": "analysis"}
# The parts of `io`, each of which uses only those before it.
STEPS = "limits stream find decode options formats join check annotation read groups archive"


def sources(layer):
    """Each file's path and its code, without comments."""
    for path in sorted((ROOT / "src" / layer).rglob("*.rs")):
        yield path.relative_to(ROOT / "src"), re.sub(r"(?m)^\s*//.*", "", path.read_text("utf-8"))


def used(path, code):
    """The first word of every path from the crate's root."""
    depth = len(path.parts) - (path.name == "mod.rs")
    outside_tests = code.split("#[cfg(test)]")[0]
    paths = re.findall(r"\bcrate::(\{[^;]*|\w+)", code)
    paths += re.findall(rf"(?:super::){{{depth}}}(\{{[^;]*|\w+)", outside_tests)
    names = {name for text in paths for name in re.findall(r"(?<![:\w])\w+", text)}
    return {EXPORTS.get(name, name) for name in names} & set(LAYERS)


def test_every_folder_is_a_layer():
    assert {path.stem for path in (ROOT / "src").iterdir()} == {*LAYERS, "lib", "main"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_uses_only_those_before_it(layer):
    uses = [(str(path), other) for path, code in sources(layer) for other in used(path, code)]
    assert [(path, other) for path, other in uses if other not in MAY_USE[layer]] == []


@pytest.mark.parametrize("layer", MAY_USE["analysis"])
def test_the_statistics_touch_no_files(layer):
    assert [str(path) for path, code in sources(layer) if re.search(r"\bfs::", code)] == []


def imports_within_io():
    """For each file of `io`, the other files that it imports from. Both are paths of modules."""
    files = {
        path.with_suffix("").parts[1:]: code.split("#[cfg(test)]")[0]
        for path, code in sources("io")
    }
    modules = {path[:-1] if path[-1] == "mod" else path: code for path, code in files.items()}

    def targets(module, code):
        for start, names in re.findall(r"\b((?:super::)+|crate::io::)([^;]*)", code):
            base = module[: -start.count("super")] if "super" in start else ()
            words = (*base, *re.match(r"[\w:]*", names)[0].strip(":").split("::"))
            while words not in modules:
                words = words[:-1]
            yield words
            yield from ((*words, name) for name in re.findall(r"[{,] ?(\w+)", names))

    def is_file(module):
        return module in files

    return {
        module: set(filter(is_file, targets(module, code))) - {module}
        for module, code in modules.items()
    }


def test_reading_runs_one_way():
    imports, steps = imports_within_io(), STEPS.split()
    assert ("join", "files") in imports[("read",)]
    graphlib.TopologicalSorter(imports).prepare()
    for module, others in imports.items():
        if module and module[0] in steps:
            assert {other[0] for other in others} <= set(steps[: steps.index(module[0]) + 1]), (
                module
            )
    # The root's exports would hide where a name comes from.
    for path, code in sources("io"):
        if path.parts[1].removesuffix(".rs") in steps:
            assert not re.search(r"crate::io::[{A-Z]", code), path


def test_a_format_knows_no_other():
    for module, others in imports_within_io().items():
        if module[:1] == ("formats",) and module[1:] not in [("list",), ("choose",)]:
            assert {other[1] for other in others if other[0] == "formats"} <= {"format"}, module


def test_python_modules_import_each_other_one_way():
    def imported(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module == "rnadelta":
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("rnadelta."):
                yield node.module.removeprefix("rnadelta.")

    imports = {path.stem: set(imported(path)) for path in ROOT.glob("python/rnadelta/*.py")}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("_core") < order.index("_result") < order.index("_compare")
