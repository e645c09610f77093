"""The packages import one way, in the order that the architecture page lists them."""

import ast
import re

from tests.support import ROOT

# Tables of constants that need no TensorFlow, and that the options are checked against.
SHARED_TABLES = {"bcnet.models.networks"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    order = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert sorted(order) == sorted(path.parent.name for path in ROOT.glob("bcnet/*/__init__.py"))

    def rank(parts):
        return order.index(parts[1]) if len(parts) > 1 and parts[1] in order else -1

    backward = [
        (path.name, name)
        for path in ROOT.glob("bcnet/**/*.py")
        for name in imports(path)
        if name.startswith("bcnet.")
        and name.rpartition(".")[0] not in SHARED_TABLES
        and rank(name.split(".")) > rank(path.relative_to(ROOT).parts)
    ]
    assert backward == []
