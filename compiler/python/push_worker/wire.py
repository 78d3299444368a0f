"""Messages to and from push: one line of JSON each, in which every value keeps its type."""

from __future__ import annotations

import base64
import json
import re
import traceback
from collections.abc import Callable, Mapping
from typing import IO, Any

Message = dict[str, Any]


def encode(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        # A file name that is not UTF-8 comes as lone surrogates, which JSON cannot hold.
        return value.encode(errors="replace").decode()
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else {"$int": str(value)}
    if isinstance(value, float):
        return {"$float": repr(value)}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {encode(key): encode(item) for key, item in value.items()}
        return {"$map": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, (list, tuple, set, frozenset, type({}.keys()), type({}.values()))):
        return [encode(item) for item in value]
    return str(value)


def decode(entries: Message) -> Any:
    if "$int" in entries:
        return int(entries["$int"])
    if "$float" in entries:
        return float(entries["$float"])
    if "$bytes" in entries:
        return base64.b64decode(entries["$bytes"])
    if "$map" in entries:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in entries["$map"]}
    return entries


class Failure(Exception):
    """Its text says all, so it is reported without a traceback."""


def described(error: BaseException) -> str:
    """Its traceback, without the frames that only lead to the module."""
    report = traceback.TracebackException.from_exception(error)
    own = [frame for frame in report.stack if not re.search("/push_worker/|/salt/loader/", frame.filename)]
    report.stack[:] = own or report.stack
    return "".join(report.format()).rstrip()


class Channel:
    """Serves push's requests. While it works on one, it may ask push for things."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader, self.writer = reader, writer
        self.handlers: dict[str, Callable[..., Any]] = {}

    def send(self, message: Message) -> None:
        self.writer.write(json.dumps(encode(message)).encode() + b"\n")
        self.writer.flush()

    def receive(self) -> Message | None:
        line = self.reader.readline()
        return json.loads(line, object_hook=decode) if line.endswith(b"\n") else None

    def serve(self) -> Message | None:
        """Returns the first message that is no request, or nothing once push has left."""
        while (message := self.receive()) is not None and "op" in message:
            try:
                self.send({"value": self.handlers[message.pop("op")](**message)})
            except Failure as failure:
                self.send({"error": str(failure)})
            except BaseException as error:  # A module may call sys.exit.
                self.send({"error": described(error)})
        return message

    def ask(self, question: str, **details: Any) -> Any:
        self.send({"ask": question, **details})
        message = self.serve() or {"refusal": "push has left"}
        if "refusal" in message:
            raise Failure(message["refusal"])
        return message["answer"]
