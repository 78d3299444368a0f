"""Writes what Salt renders under each probe. Run it with the Python of a Salt installation.

A probe is a template, on lines that start with `> `. The line after it is `= ` and the output as a
JSON string, or `= refused`.
"""

import json
import logging
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import salt.client  # type: ignore[import-not-found]
import salt.config  # type: ignore[import-not-found]

HERE = Path(__file__).resolve().parent
PROBE = re.compile(r"((?:^>.*\n)+)(?:^= .*\n)?", re.MULTILINE)


def connect(scratch: str) -> Any:
    settings = {
        "id": "web1",
        "root_dir": scratch,
        "file_client": "local",
        "enable_fqdns_grains": False,
        "file_roots": {"base": [str(HERE / "states")]},
        "pillar_roots": {"base": [str(HERE / "pillar")]},
        "grains": json.loads((HERE / "grains.json").read_text()),
    }
    config = Path(scratch, "minion")
    config.write_text(json.dumps(settings))
    return salt.client.Caller(mopts=salt.config.minion_config(str(config)))


def answer(caller: Any, probe: str) -> str:
    template = "\n".join(line[2:] for line in probe.splitlines())
    try:
        output = caller.cmd("file.apply_template_on_contents", template, "jinja", {}, {}, "base")
    except Exception as error:  # noqa: BLE001
        print(f"{template}\n    {str(error).splitlines()[0]}", file=sys.stderr)
        return f"{probe}= refused\n"
    if output.startswith("Traceback"):  # Salt returns its own crashes as the text.
        return f"{probe}= refused\n"
    return f"{probe}= {json.dumps(output, ensure_ascii=False)}\n"


def main() -> None:
    logging.disable(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as scratch:
        caller = connect(scratch)
        for path in map(Path, sys.argv[1:]):
            path.write_text(PROBE.sub(lambda found: answer(caller, found[1]), path.read_text()))


if __name__ == "__main__":
    main()
