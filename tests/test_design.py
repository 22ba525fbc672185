"""The rules that keep the package easy to change."""

import ast
import graphlib

from tests.helpers import ROOT

TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in (ROOT / "nmt").rglob("*.py")
}


def nodes(kind):
    for module, tree in TREES.items():
        yield from ((module, node) for node in ast.walk(tree) if isinstance(node, kind))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_no_two_files_import_each_other():
    imports = {module: set() for module in TREES}
    for module, node in nodes(ast.ImportFrom):
        for name in node.names:
            inner = f"{node.module}.{name.name}"
            imports[module].add(inner if inner in TREES else node.module)
    del imports["nmt"]  # it names the public classes for type checkers, and imports them late
    assert list(graphlib.TopologicalSorter(imports).static_order())


def test_no_module_uses_anothers_underscored_names():
    defined = {module: set() for module in TREES}
    for module, node in nodes(ast.FunctionDef | ast.AsyncFunctionDef | ast.Attribute | ast.Name):
        if hasattr(node, "name") or isinstance(node.ctx, ast.Store):
            defined[module].add(getattr(node, "name", None) or ast.unparse(node).split(".")[-1])
    ours = set().union(*defined.values()) - {"_fields", "_replace"}  # a named tuple's
    used = [(module, node.attr) for module, node in nodes(ast.Attribute)]
    used += [(module, name.name) for module, node in nodes(ast.ImportFrom) for name in node.names]
    foreign = [(m, name) for m, name in used if is_private(name) and name in ours - defined[m]]
    assert foreign == []


def test_a_line_has_one_assignment():
    joined = [
        f"{module}:{node.lineno}"
        for module, node in nodes(ast.Assign)
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
        if set(map(ast.unparse, node.targets[0].elts)) != set(map(ast.unparse, node.value.elts))
    ]
    assert joined == []
