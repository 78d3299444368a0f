"""The states and functions of Salt and its extensions, read from their source without loading them."""

from __future__ import annotations

import ast
import importlib.metadata
import importlib.util
from collections.abc import Iterator
from pathlib import Path

KINDS = {"states": "states", "modules": "functions", "runners": "runners"}


def read() -> dict[str, dict[str, str]]:
    """By kind and name: the signature, and on a second line the summary."""
    catalog: dict[str, dict[str, str]] = {kind: {} for kind in KINDS.values()}
    extensions = [point.module for point in importlib.metadata.entry_points(group="salt.loader")]
    for package in ["salt", *extensions]:
        spec = importlib.util.find_spec(package)
        for root in (spec and spec.submodule_search_locations) or []:
            for folder, kind in KINDS.items():
                paths = [*Path(root, folder).glob("[!_]*.py"), *Path(root, folder).glob("*/__init__.py")]
                for path in sorted(paths, key=lambda path: ("win" in path.name or "mac" in path.name, path)):
                    for name, description in functions(path):
                        catalog[kind].setdefault(name, description)
    return catalog


def functions(path: Path) -> Iterator[tuple[str, str]]:
    names, aliases, found = set(), {}, {}
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.FunctionDef) and node.name == "__virtual__":
            returned = [it.value for it in ast.walk(node) if isinstance(it, ast.Return)]
            names |= {it.value for it in returned if isinstance(it, ast.Constant) and isinstance(it.value, str)}
        elif isinstance(node, ast.FunctionDef):
            summary = (ast.get_docstring(node) or "").split("\n\n")
            text = next((part for part in summary if not part.startswith("..")), "")
            found[node.name] = f"({ast.unparse(node.args)})\n{' '.join(text.split())}"
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            if target.id == "__virtualname__" and isinstance(node.value, ast.Constant):
                names.add(str(node.value.value))
            elif target.id == "__func_alias__":
                aliases = ast.literal_eval(node.value)
            elif "function(" in ast.unparse(node.value) or isinstance(node.value, ast.Name):
                found[target.id] = "(...)\n"
    for module in names or [path.parent.name if path.stem == "__init__" else path.stem]:
        for name, description in found.items():
            if not name.startswith("_"):
                yield f"{module}.{aliases.get(name, name)}", description
