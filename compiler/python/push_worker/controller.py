"""The worker on the controller. It talks to push over its stdin and stdout."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import catalog
from .wire import Channel, Failure

MASTER_OPS = ("call", "render", "render_offline", "external_pillar", "decrypt", "top", "runner")
SALT_RELEASE = "3008."


def cached(name: str, make: Callable[[Path], Any]) -> Any:
    """What `make` gave for the same installation. It may write a file of its own, which is then at `NAME`."""
    places = [(path, os.stat(path).st_mtime_ns) for path in sys.path[1:] if os.path.isdir(path)]
    folder = Path(__file__).parent.parent / hashlib.sha256(repr(places).encode()).hexdigest()[:16]
    record = folder / f"{name}.json"
    if not record.exists():
        check_salt()
        folder.mkdir(exist_ok=True)
        # Other runs may be making the same.
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            Path(temporary, record.name).write_text(json.dumps(make(Path(temporary, name))))
            for path in sorted(Path(temporary).iterdir()):
                path.replace(folder / path.name)
    return {"path": str(folder / name), "content": json.loads(record.read_text())}


def check_salt() -> None:
    try:
        import salt.version
    except ImportError as error:
        raise Failure(f"{sys.executable} has no Salt: {error}") from error
    if not salt.version.__version__.startswith(SALT_RELEASE):
        raise Failure(f"{sys.executable} has Salt {salt.version.__version__}, and push needs {SALT_RELEASE}x")


def build_bundle(path: Path) -> str:
    from . import bundle

    return bundle.build(path)


def main() -> None:
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    # What a module prints or reads must not meet the messages.
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    with tempfile.TemporaryDirectory(prefix="push.") as folder:

        @functools.cache
        def master() -> Any:
            # Importing Salt takes half a second, which the catalog can do without.
            check_salt()
            from .master import Master

            return Master(channel, Path(folder))

        def handler(op: str) -> Callable[..., Any]:
            return lambda **request: getattr(master(), op)(**request)

        channel.handlers = {op: handler(op) for op in MASTER_OPS}
        channel.handlers["catalog"] = lambda: cached("catalog", lambda _: catalog.read())
        channel.handlers["bundle"] = lambda: cached("bundle", build_bundle)
        channel.serve()
