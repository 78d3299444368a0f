"""Salt's thin bundle with this package in it, for hosts."""

from __future__ import annotations

import importlib.util
import tarfile
import tempfile
import zipfile
from pathlib import Path

from .client import digest_of

# Renderers that are pure Python, and that Salt's bundle leaves out.
EXTRAS = ("mako", "toml")


def build(archive: Path) -> str:
    """Writes a zip file, and gives the digest of what it holds."""
    import salt.utils.thin

    extras = ",".join(name for name in EXTRAS if importlib.util.find_spec(name))
    package = Path(__file__).parent
    files = {f"{package.name}/{path.name}": path.read_bytes() for path in package.glob("*.py")}
    with tempfile.TemporaryDirectory() as cache, tarfile.open(salt.utils.thin.gen_thin(cache, extras)) as thin:
        for member in thin:
            top, _, name = member.name.partition("/")
            content = thin.extractfile(member)
            # A compiled module fits only the controller's Python and processor.
            if content and top.startswith("py") and name and not name.endswith((".so", ".pyc")):
                files[name] = content.read()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, data in sorted(files.items()):
            bundle.writestr(name, data)
    return digest_of(files)
