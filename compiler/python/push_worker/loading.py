"""What the workers on hosts and on the controller share in loading and calling Salt's modules."""

from __future__ import annotations

import logging
import sys
from pathlib import Path
from typing import Any

import salt.exceptions
import salt.output  # Modules count on salt-call having imported it.
import salt.template
import salt.utils.secret

from .wire import Channel, Failure, Message


def prepare(channel: Channel, folder: Path) -> Message:
    """Writes the tree's modules below `folder`, and gives the options that have Salt use them."""
    logging.disable(logging.CRITICAL)
    # push redacts what it shows. Salt's mask could otherwise end up in a file.
    salt.utils.secret.mask_pillar.set(False)
    modules = folder / "modules"
    for path, content in channel.ask("modules").items():
        target = modules / path.lstrip("_")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    sys.path.append(str(modules / "utils"))
    return {
        "extension_modules": str(modules),
        "utils_dirs": [str(modules / "utils")],
        "file_client": "local",
        "local": True,
    }


def call(functions: Any, function: str, args: list[Any], kwargs: Message) -> Any:
    if function not in functions:
        raise Failure(functions.missing_fun_string(function))
    try:
        return functions[function](*args, **kwargs)
    except salt.exceptions.SaltException as error:
        raise Failure(f"{function}: {error}") from error


def render(renderers: Any, folder: Path, text: str, default: str, saltenv: str, sls: str, **variables: Any) -> Any:
    """Some renderers import the file, so the text must be in one."""
    path = folder / "sls" / saltenv.replace("/", "_") / f"{sls.replace('.', '/').strip('/') or 'top'}.sls"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    if text.startswith("#!") and not text.startswith("#!/"):
        default = text[2:].splitlines()[0]
    for name in [stage.split()[0] for stage in default.split("|") if stage.strip()]:
        # Salt would fall back on its default renderer.
        if name not in renderers and "_" not in name:
            raise Failure(f"the renderer '{name}' is not available")
    try:
        data = salt.template.compile_template(str(path), renderers, default, [], [], saltenv, sls, **variables)
    except salt.exceptions.SaltException as error:
        raise Failure(str(error)) from error
    return data.read() if hasattr(data, "read") else data
