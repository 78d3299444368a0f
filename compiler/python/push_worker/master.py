"""What Salt's master would run: external pillars, pillar files, tops and runners."""

from __future__ import annotations

import contextlib
import copy
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import salt.config
import salt.loader
import salt.pillar

from . import loading
from .wire import Channel, Failure, Message


class LoggedFailures(logging.Handler):
    """What a pillar or top module logs as an error, or as a warning about an exception that it has caught."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        caught = sys.exc_info()[1]
        is_from_module = not {"pillar", "top", "tops"}.isdisjoint(record.name.split(".")[:-1])
        if is_from_module and (caught or record.levelno >= logging.ERROR):
            self.messages.append(record.getMessage() + (f": {caught!r}" if caught else ""))


@contextlib.contextmanager
def failing_if_logged() -> Iterator[None]:
    """Most of these modules only log a failure, and go on as if there were no data."""
    failures = LoggedFailures()
    logging.root.addHandler(failures)
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.CRITICAL)
        logging.root.removeHandler(failures)
    if failures.messages:
        raise Failure("; ".join(failures.messages))


class Master:
    """Each request brings its `view`: the settings, and one host's id, grains and pillar."""

    def __init__(self, channel: Channel, folder: Path) -> None:
        self.channel, self.folder = channel, folder
        self.defaults: Message = {}
        self.own: Message = {}
        self.latest: tuple[Message, Any] = ({}, None)

    def opts(self, view: Message) -> Message:
        if not self.defaults:
            self.defaults = dict(salt.config.master_config(None).items())
            self.defaults.update(cachedir=str(self.folder / "cache"), sock_dir=str(self.folder))
            self.own = loading.prepare(self.channel, self.folder)
        opts: Message = copy.deepcopy(self.defaults | view["opts"] | self.own)
        if "extension_modules" in view["opts"]:
            opts["module_dirs"] = [*opts["module_dirs"], view["opts"]["extension_modules"]]
        return opts | {"grains": view["grains"], "pillar": view["pillar"]}

    def compiler(self, view: Message) -> Any:
        """Salt's pillar compiler, with its loaders."""
        if view != self.latest[0]:
            # As a master, extensions such as Vault's would sign requests with a master's key.
            opts = self.opts(view) | {"__role": "minion"}
            compiler = salt.pillar.Pillar(
                opts, view["grains"], opts["id"], opts.get("saltenv") or "base", pillarenv=opts.get("pillarenv")
            )
            self.latest = (view, compiler)
        return self.latest[1]

    def call(self, view: Message, function: str, args: list[Any], kwargs: Message) -> Any:
        return loading.call(self.compiler(view).functions, function, args, kwargs)

    def render(self, view: Message, text: str, default: str, saltenv: str, sls: str, variables: Message) -> Any:
        return loading.render(self.compiler(view).rend, self.folder, text, default, saltenv, sls, **variables)

    def render_offline(self, view: Message, text: str, default: str, saltenv: str, sls: str, variables: Message) -> Any:
        """For a state file with no host at hand. What it calls must not act on the controller."""
        opts, real = self.opts(view), self.compiler(view).functions
        functions = Stubs(self.channel, real)
        utils, serializers = salt.loader.utils(opts), salt.loader.serializers(opts)
        states = salt.loader.states(opts, real, utils, serializers)
        renderers = salt.loader.render(opts, functions, states=states)
        return loading.render(renderers, self.folder, text, default, saltenv, sls, **variables)

    def external_pillar(self, view: Message, name: str, settings: Any, pillar: Message) -> Any:
        """Unlike Salt, it takes a pillar that cannot be loaded for a failure."""
        compiler = self.compiler(view)
        if name not in compiler.ext_pillars:
            raise Failure(compiler.ext_pillars._dict.missing_fun_string(f"{name}.ext_pillar"))
        with failing_if_logged():
            return compiler._external_pillar_data(pillar, settings, name) or {}

    def decrypt(self, view: Message, pillar: Message) -> Message:
        if errors := self.compiler(view).decrypt_pillar(pillar):
            raise Failure("; ".join(errors))
        return pillar

    def top(self, view: Message, name: str) -> Any:
        opts = self.opts(view)
        tops = salt.loader.tops(opts)
        if name not in tops:
            raise Failure(tops._dict.missing_fun_string(f"{name}.top"))
        with failing_if_logged():
            return tops[name](opts=opts, grains=view["grains"]) or {}

    def runner(self, view: Message, function: str, args: list[Any], kwargs: Message) -> Message:
        opts, context = self.opts(view), {"retcode": 0}
        runners = salt.loader.runner(opts, utils=salt.loader.utils(opts), context=context)
        return {"value": loading.call(runners, function, args, kwargs), "retcode": context["retcode"]}


class Stubs(dict[str, Any]):
    """A `__salt__` whose every function is answered by push."""

    def __init__(self, channel: Channel, real: Any) -> None:
        super().__init__({"test.ping": lambda: True})
        self.channel, self.real = channel, real

    def __contains__(self, function: object) -> bool:
        return function in self.real

    def __missing__(self, function: str) -> Any:
        return lambda *args, **kwargs: self.channel.ask("call", function=function, args=args, kwargs=kwargs)
