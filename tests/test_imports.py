"""Imports point one way: between the packages, and between any two modules."""

import ast
from pathlib import Path

import networkx as nx

CHECKOUT = Path(__file__).parents[1]
# As docs/architecture.md lists them.
ORDER = ["_toolchain", "_wrapper", "_targets", "_static", "_build", "_program", "_triage"]
ORDER += ["_generator", "_engine", "_schedule", "_search", "_output", "_workers", "_campaign"]
ORDER += ["_fedata", "_jobs", "_explain", "_report", "_joint", "_ci", "api", "_cli", "__main__"]


def imported(path):
    """Also inside functions, and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def import_graph(root, *packages):
    paths = (path for package in packages for path in (root / package).rglob("*.py"))
    paths = (path for path in paths if not path.is_relative_to(root / "benchmarks/work"))
    modules = {".".join(path.relative_to(root).with_suffix("").parts): path for path in paths}
    modules = {name.removesuffix(".__init__"): path for name, path in modules.items()}
    return nx.DiGraph(
        (user, used)
        for user, path in modules.items()
        for used in imported(path)
        if used in modules and used != user
    )


def rank(module):
    """The solver's package and the modules that belong to no subpackage come first."""
    package, part, *_ = [*module.split("."), ""]
    return -2 if package != "leofuzz" else ORDER.index(part) if part in ORDER else -1


def test_no_module_imports_a_later_package():
    edges = import_graph(CHECKOUT, "leofuzz", "qsym_bridge").edges
    assert ("leofuzz._campaign.campaign", "leofuzz._search.loop") in edges
    assert [(user, used) for user, used in edges if rank(used) > rank(user)] == []
    assert {path.parent.name for path in CHECKOUT.glob("leofuzz/*/__init__.py")} <= set(ORDER)


def test_no_modules_import_each_other_in_a_circle():
    graph = import_graph(CHECKOUT, "leofuzz", "qsym_bridge", "benchmarks")
    assert next(nx.simple_cycles(graph), None) is None


def test_a_circle_through_a_function_would_be_seen(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/a.py").write_text("from p import b")
    (tmp_path / "p/b.py").write_text("def f():\n    from p.a import x")
    assert sorted(next(nx.simple_cycles(import_graph(tmp_path, "p")))) == ["p.a", "p.b"]
