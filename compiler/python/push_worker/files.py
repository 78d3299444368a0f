"""Salt's file server, as push's roots."""

from __future__ import annotations

from typing import Any

from .wire import Channel, Message


class FileServer:
    """Takes the place of `salt.fileserver.FSChan`."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        # The tree does not change during a job.
        self.answers: dict[tuple[str, ...], Any] = {}

    def send(self, load: Message, **_: Any) -> Any:
        command, saltenv = load["cmd"].lstrip("_"), load.get("saltenv") or "base"
        if command == "file_envs":
            return self.ask("environments")
        if command in ("file_list", "dir_list", "symlink_list", "file_list_emptydirs"):
            return self.listing(command, saltenv, load.get("prefix", "").strip("/"))
        if command not in ("file_hash", "file_find", "serve_file"):
            return {}
        path = load["path"].lstrip("|")
        file = self.ask("file", saltenv=saltenv, path=path)
        if command == "file_hash":
            return {"hsum": file["sha256"], "hash_type": "sha256"} if file else ""
        if command == "file_find":
            return {"path": path, "rel": path, "stat": [file["mode"], *[0] * 9]} if file else {"path": "", "rel": ""}
        if not file or load["loc"] >= file["size"]:
            return {"data": b"", "dest": path if file else ""}
        return {"data": self.channel.ask("content", saltenv=saltenv, path=path, offset=load["loc"]), "dest": path}

    def listing(self, command: str, saltenv: str, prefix: str) -> Any:
        entries = self.ask("listing", saltenv=saltenv, path=prefix)
        if command == "symlink_list":
            return {entry["path"]: entry["link"] for entry in entries if entry["link"]}
        folders = [entry["path"] for entry in entries if entry["is_folder"]]
        if command == "dir_list":
            return [prefix or ".", *folders] if entries else []
        if command == "file_list":
            return [entry["path"] for entry in entries if not entry["is_folder"]]
        parents = {entry["path"].rpartition("/")[0] for entry in entries}
        return [folder for folder in folders if folder not in parents]

    def ask(self, question: str, **details: str) -> Any:
        key = (question, *details.values())
        if key not in self.answers:
            self.answers[key] = self.channel.ask(question, **details)
        return self.answers[key]

    def close(self) -> None:
        pass
