"""Every model that the installed SDKs name is in the catalog, so that an upgrade shows what it lacks."""

import ast
from importlib.util import find_spec
from pathlib import Path

import pytest

from promptgauge.catalog import prices, shipped
from promptgauge.core.response import Usage

# The models that neither genai-prices nor any other source that the catalog uses gives a price for.
UNPUBLISHED = {
    *("gpt-6-luna-healthcare", "gpt-6.1-terra-healthcare", "gpt-6.3-astra-healthcare", "gpt-6.3-astra-law"),
    "gemini-robotics-er-1.6",
}


def model_literals(package):
    """Read from the source, since importing every type of an SDK takes seconds."""
    (root,) = find_spec(package).submodule_search_locations
    for file in Path(root).glob("**/types/**/*.py"):
        source = file.read_text(encoding="utf-8")
        if not any(start in source for start in ('"gpt-', '"claude-', '"gemini-', '"text-embedding-')):
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
                if ast.unparse(target).lower().endswith("model"):
                    yield from literals_in(node)


def literals_in(node):
    for inner in ast.walk(node):
        if isinstance(inner, ast.Subscript) and ast.unparse(inner.value).endswith("Literal"):
            yield from (each.value for each in ast.walk(inner) if isinstance(each, ast.Constant))


@pytest.mark.parametrize(("package", "fewest"), [("openai", 100), ("anthropic", 15), ("google.genai", 30)])
def test_every_model_that_an_sdk_names_has_a_row_limits_and_a_price(package, fewest):
    names = set(model_literals(package))
    assert len(names) >= fewest
    assert sorted(name for name in names if shipped.find(name) is None) == []
    # Models of sound and images are mostly not sold by the token, and their makers state no limits in tokens.
    models = [model for model in map(shipped.find, sorted(names)) if model.purpose != "media"]
    assert [model.name for model in models if model.id != model.row] == []
    assert [model.name for model in models if not (model.window or model.input_cap)] == []
    unpriced = {model.id for model in models if prices.cost(model, Usage(input_tokens=1)) is None}
    assert unpriced == UNPUBLISHED & {model.id for model in models}
