"""Salt's states, functions, grains and renderers, on a host."""

from __future__ import annotations

import functools
import getpass
import importlib
import inspect
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import salt.config
import salt.fileserver
import salt.loader
import salt.pillar
import salt.state
import salt.utils.dictupdate

from . import loading
from .files import FileServer
from .wire import Channel, Message

# Beside the bundles. It outlasts the run, as Salt keeps backups and `data.*` there.
CACHE = Path(__file__).parents[2] / "cache"
# They need Salt's master, so push answers or refuses them.
FORWARDED = ("mine.get", "event.send", "event.fire_master", "mine.send")
# What Salt's own modules remember in `__context__`. push's built-in states outdate it unseen.
OUTDATED = ("pkg.", "systemd.", "user.", "group.", "mount.", "pip.")


def installed() -> list[int]:
    """It changes when a program or a library is added."""
    return [os.stat(folder).st_mtime_ns for folder in [*os.get_exec_path(), *sys.path] if os.path.isdir(folder)]


class Minion:
    """Each request names its `view`, which changes with the pillar, the grains and test mode."""

    def __init__(self, channel: Channel, folder: Path) -> None:
        self.channel, self.folder = channel, folder
        self.context: Message = {}
        self.defaults: Message = {}
        self.states: dict[str, Any] = {}
        self.installed: dict[str, list[int]] = {}
        self.pillar: Message = {}
        files = FileServer(channel)
        salt.fileserver.FSChan = lambda *_, **__: files
        salt.pillar.get_pillar = lambda *_, **__: SimpleNamespace(
            compile_pillar=lambda: self.pillar, destroy=lambda: None
        )
        for op in ("call", "obstacle", "state", "grains", "core_grains", "render"):
            channel.handlers[op] = getattr(self, op)

    def load(self, view: str, name: str = "", kind: str = "functions") -> Any:
        """Salt's state runner, with its loaders. They are renewed if they lack `name`."""
        if not self.defaults:
            # With an id, Salt does not look one up in the DNS.
            own = {"id": "push", "cachedir": str(CACHE), "saltenv": None, "pillarenv": None, "user": getpass.getuser()}
            self.defaults = salt.config.apply_minion_config(own) | loading.prepare(self.channel, self.folder)
            self.defaults["__cli"] = "salt-call"
        for key in [key for key in self.context if isinstance(key, str) and key.startswith(OUTDATED)]:
            del self.context[key]
        if view not in self.states:
            seen = self.channel.ask("view")
            self.pillar = seen["pillar"]
            for variable, value in seen["environment"].items():
                os.environ.pop(variable, None)
                os.environ.update({} if value is None else {variable: value})
            opts = seen["opts"] | {"grains": seen["grains"]}
            self.states[view] = self.forwarding(salt.state.State(self.defaults | opts, context=self.context))
            self.installed[view] = installed()
        elif name and name not in getattr(self.states[view], kind) and self.may_load_now(view, kind):
            importlib.invalidate_caches()
            self.states[view].load_modules()
        return self.states[view]

    def may_load_now(self, view: str, kind: str) -> bool:
        """An earlier state may have brought what a `__virtual__` looks for. Templates ask often, and looking is slow."""
        earlier, self.installed[view] = self.installed[view], installed()
        return kind == "states" or earlier != self.installed[view]

    def forwarding(self, runner: Any) -> Any:
        def forwarded(function: str) -> Any:
            return lambda *args, **kwargs: self.channel.ask("call", function=function, args=args, kwargs=kwargs)

        def forward() -> None:
            functions = getattr(runner.functions, "_dunder_salt", None) or runner.functions
            for function in FORWARDED:
                # Loading the module later would bring Salt's own function back.
                functions.get(function)
                functions[function] = runner.functions[function] = forwarded(function)

        def load_modules(*args: Any, **kwargs: Any) -> None:
            load(*args, **kwargs)
            forward()

        load, runner.load_modules = runner.load_modules, load_modules
        forward()
        return runner

    def obstacle(self, view: str, function: str) -> str | None:
        """Why a function cannot be called."""
        functions = self.load(view, function).functions
        return None if function in functions else str(functions.missing_fun_string(function))

    def call(self, view: str, function: str, args: list[Any], kwargs: Message) -> Message:
        self.context["retcode"] = 0
        value = loading.call(self.load(view, function).functions, function, args, kwargs)
        return {"value": value, "retcode": self.context.get("retcode", 0)}

    def state(self, view: str, low: Message, others: list[Message], fills_slots: bool) -> Any:
        name = f"{low['state']}.{low['fun']}"
        runner = self.load(view, name, "states")
        if low["fun"] == "mod_watch" and name not in runner.states:
            return {"result": True, "changes": {}, "comment": "It has no mod_watch"}
        runner.format_slots = functools.partial(type(runner).format_slots, runner) if fills_slots else lambda _: None
        runner._mod_init(low)
        return runner.call(low, [*others, low], {})

    def grains(self, view: str) -> Message:
        """Those of the tree's `_grains`. Unlike Salt, it does not pass over one that fails."""
        runner = self.load(view)
        known = runner.opts["grains"]
        own: Message = {}
        folder = self.folder / "modules" / "grains"
        functions = salt.loader.grain_funcs(runner.opts, context=self.context)
        for path in sorted(folder.glob("[!_.]*")):
            is_module = path.suffix == ".py" or path.is_dir()
            if is_module and not functions._load_module(path.stem):
                reason = functions.missing_modules.get(path.stem)
                if isinstance(reason, BaseException):
                    raise reason
        for name in list(functions._dict):
            function = functions[name]
            takes_grains = "grains" in inspect.signature(function.func).parameters
            grains = function(grains=known | own) if takes_grains else function()
            if isinstance(grains, dict) and runner.opts.get("grains_deep_merge"):
                salt.utils.dictupdate.update(own, grains)
            elif isinstance(grains, dict):
                own.update(grains)
        return own

    def core_grains(self, view: str) -> Any:
        return salt.loader.grains(dict(self.load(view).opts, grains_cache=False), force_refresh=True)

    def render(self, view: str, text: str, default: str, saltenv: str, sls: str, variables: Message) -> Any:
        return loading.render(self.load(view).rend, self.folder, text, default, saltenv, sls, **variables)
