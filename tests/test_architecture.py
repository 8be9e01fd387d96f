import ast
from graphlib import CycleError, TopologicalSorter

import pytest

from promptgauge.core.paths import ROOT

PACKAGE = ROOT / "app" / "promptgauge"
LAYERS = """
    core apis inputs catalog vocab framing counting logs caching fitting diagnosis tokenizers documents streaming
    runs diffing planning recording store importing collector proxy reports calibration usage_log clients ui cli
    __init__ __main__
""".split()  # noqa: SIM905


def name_of(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(file): file for file in PACKAGE.rglob("*.py")}


def layer_of(name):
    return [*name.split("."), "__init__"][1]


def imports_of(file):
    """Imports inside functions, and those for the type checker alone, count like any other."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_imports_run_one_way():
    upward = [
        f"{name} imports {imported}"
        for name, file in MODULES.items()
        for imported in imports_of(file)
        if LAYERS.index(layer_of(imported)) > LAYERS.index(layer_of(name))
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    try:
        TopologicalSorter({name: set(imports_of(file)) for name, file in MODULES.items()}).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_framing_sees_no_wire_body():
    """`kind` and `value` of a provider's own block are as sent, so framing goes by its `purpose` and `text`."""
    sights = []
    for file in (PACKAGE / "framing").rglob("*.py"):
        sights += [f"{file.name} imports {name}" for name in imports_of(file) if layer_of(name) in ("apis", "inputs")]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Attribute):
                is_sent_block = node.attr in ("kind", "value") and ast.unparse(node.value) in ("item", "other")
                if node.attr in ("body", "at") or is_sent_block or ast.unparse(node) == "block.value":
                    sights.append(f"{file.name}:{node.lineno} reads {ast.unparse(node)}")
    assert sights == []


def test_the_code_that_works_on_neutral_types_spells_no_apis_field():
    spellings = {"cache_control", "prompt_cache_breakpoint", "cachePoint", "tool_use_id", "max_tokens", "prompt_tokens"}
    spellings |= {"max_output_tokens", "max_completion_tokens", "response_format", "input_schema", "usageMetadata"}
    folders = (
        "core",
        "catalog",
        "framing",
        "counting",
        "caching",
        "fitting",
        "diagnosis",
        "streaming",
        "runs",
        "diffing",
    )
    files = [file for folder in folders for file in (PACKAGE / folder).rglob("*.py")]
    found = [
        f"{file.relative_to(PACKAGE)}:{node.lineno} spells {node.value}"
        for file in files
        if file.name != "example.py"
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in spellings
    ]
    assert found == []
