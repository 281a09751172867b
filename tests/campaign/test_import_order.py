"""Imports in the package point one way."""

import ast
from pathlib import Path

import leofuzz

ORDER = ["_toolchain", "_wrapper", "_targets", "_static", "_program", "_triage", "_engine"]
ORDER += ["_schedule", "_search", "_output", "_workers", "_campaign", "_fedata"]
ORDER += ["_jobs", "_report", "api", "_cli", "__main__"]


def rank(name):
    """The modules that belong to no subpackage come first."""
    return ORDER.index(name) if name in ORDER else -1


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_a_later_one():
    root = Path(leofuzz.__file__).parent
    edges = {
        (path.relative_to(root).parts[0].removesuffix(".py"), name.split(".")[1])
        for path in root.rglob("*.py")
        for name in imported(path)
        if name.startswith("leofuzz.")
    }
    assert ("_cli", "_campaign") in edges
    assert {(user, used) for user, used in edges if rank(used) > rank(user)} == set()
    assert {path.parent.name for path in root.glob("*/__init__.py")} <= set(ORDER)
