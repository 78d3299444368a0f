"""Prints random state trees, one a line, with what Salt compiles each of them to.

Run it with Salt's own Python: SALT_VENV/bin/python record.py SEED COUNT > recorded.jsonl
"""

import json
import logging
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import salt.config  # type: ignore[import-not-found]
import salt.state  # type: ignore[import-not-found]

FUNCTIONS = {"test": "nop", "cmd": "run", "file": "absent"}
FORWARD = ["require", "watch", "onchanges", "onfail", "prereq"]
GROUPED = ["require_any", "watch_any", "onchanges_any", "onfail_any", "onfail_all"]
BACKWARD = [f"{keyword}_in" for keyword in FORWARD]
ORDERS = ["first", "last", 1, 2, 2, -1, -2, 0, 1.5, 10002, "odd"]


class Generator:
    """Requisites mostly follow a hidden ranking of the states, so that most trees have no cycle."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.files = ["site", *(f"f{n}" for n in range(rng.randint(0, 3)))]
        count = rng.randint(3, 8)
        self.ids = [f"s{n}" for n in rng.sample(range(count), count)]
        self.modules = {id_: rng.choice(list(FUNCTIONS)) for id_ in self.ids}
        self.named = {id_ for id_ in self.ids if self.chance(0.3)}

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def reference(self, id_: str) -> Any:
        if self.chance(0.03):
            return {"sls": self.rng.choice(self.files)}
        name = f"n{id_}" if id_ in self.named and self.chance(0.5) else id_
        if self.chance(0.03):
            name = f"{name}*"
        return name if self.chance(0.2) else {self.modules[id_]: name}

    def arguments(self, id_: str) -> list[Any]:
        rng, rank = self.rng, self.ids.index(id_)
        found: list[Any] = []
        for _ in range(rng.choice([0, 1, 1, 2])):
            keyword = rng.choice(FORWARD * 2 + GROUPED + BACKWARD + ["use", "use_in"])
            later = keyword.endswith("_in") != keyword.startswith("prereq")
            others = self.ids[rank + 1 :] if later else self.ids[:rank]
            others = self.ids if self.chance(0.02) else others
            chosen = rng.sample(others, min(len(others), rng.randint(1, 2)))
            found += [{keyword: [self.reference(it) for it in chosen]}] if chosen else []
        if self.chance(0.2):
            found.append({"order": rng.choice(ORDERS)})
        if self.chance(0.4):
            found.append({rng.choice("xy"): rng.randint(1, 9)})
        return found

    def state(self, id_: str) -> dict[str, Any]:
        module, arguments = self.modules[id_], self.arguments(id_)
        if id_ in self.named:
            arguments.append({"name": f"n{id_}"})
        elif self.chance(0.15):
            arguments.append({"names": [f"z{id_}", {f"a{id_}": [{"x": 0}]}]})
        body = {f"{module}.{FUNCTIONS[module]}": arguments}
        return body | ({"group": ["present"]} if self.chance(0.1) else {})

    def tree(self) -> dict[str, dict[str, Any]]:
        rng = self.rng
        tree: dict[str, dict[str, Any]] = {name: {} for name in self.files}
        for index, name in enumerate(self.files[1:], 1):
            for parent in {rng.choice(self.files[:index]) for _ in range(2)}:
                tree[parent].setdefault("include", []).append(name)
        for id_ in sorted(self.ids):
            tree[rng.choice(self.files)][id_] = self.state(id_)
        for file in tree.values():
            id_ = rng.choice(self.ids)
            if self.chance(0.2):
                module = self.modules[id_] if self.chance(0.8) else "user.present"
                file["extend"] = {id_: {module: self.arguments(id_)}}
            if self.chance(0.03):
                file["exclude"] = [{"id": id_}]
        return tree


def compile_with_salt(state: Any, root: Path, tree: dict[str, Any]) -> list[str] | None:
    """The chunks in run order, or None if Salt refuses the tree."""
    for name, data in tree.items():
        (root / f"{name}.sls").write_text("#!json\n" + json.dumps(data))
    state.iorder = 10000
    state.building_highstate.clear()
    chunks = state.compile_low_chunks()
    if any(isinstance(chunk, str) for chunk in chunks):
        return None
    # The target of a prereq is listed twice, and runs the second time.
    last = {id(chunk): chunk for chunk in reversed(chunks)}
    lows = reversed(last.values())
    return [f"{c['state']} {c['name']} {c.get('x')} {c.get('y')}" for c in lows]


def main(seed: int, count: int) -> None:
    logging.disable()
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "states")
        root.mkdir()
        for name in ("site", "f0", "f1", "f2"):
            (root / f"{name}.sls").touch()
        (root / "top.sls").write_text("#!yaml\nbase: {'*': [site]}")
        opts = salt.config.minion_config(None)
        opts.update(id="h1", file_client="local", cachedir=folder, grains={}, pillar_roots={})
        opts.update(file_roots={"base": [str(root)]})
        state = salt.state.HighState(opts)
        for _ in range(count):
            tree = Generator(rng).tree()
            try:
                line = {"tree": tree, "salt": compile_with_salt(state, root, tree)}
            except AttributeError:  # Salt crashes on a bare name in `*_in` beside an `exclude`.
                continue
            print(json.dumps(line, separators=(",", ":")))


main(int(sys.argv[1]), int(sys.argv[2]))
