"""The worker on a host. Each message comes over a connection of its own, from `client.py`."""

from __future__ import annotations

import faulthandler
import os
import select
import shutil
import signal
import socket
import threading
from pathlib import Path

from .wire import Channel, Message

# After so long without a message, its controller is taken to have died.
IDLE_SECONDS = 600


class Connections(Channel):
    def __init__(self, listener: socket.socket, folder: Path) -> None:
        self.listener, self.folder = listener, folder
        self.handlers = {}
        self.client: socket.socket | None = None

    def receive(self) -> Message | None:
        for _ in range(IDLE_SECONDS * 5):
            if select.select([self.listener], [], [], 0.2)[0]:
                client = self.listener.accept()[0]
                self.reader, self.writer = client.makefile("rb"), client.makefile("wb")
                if (message := super().receive()) is not None:
                    self.client = client
                    threading.Thread(target=self.watch, args=[client], daemon=True).start()
                    return message
            # push removes the folder when the run ends.
            elif not self.folder.exists():
                break
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(0)

    def send(self, message: Message) -> None:
        client, self.client = self.client, None
        try:
            super().send(message)
        except BaseException:
            self.client = client
            raise

    def watch(self, client: socket.socket) -> None:
        """A client that leaves before its answer was killed, by a timeout or by the operator."""
        client.recv(1)
        if self.client is client:
            os.killpg(0, signal.SIGKILL)


def main(descriptor: int, folder: str) -> None:
    os.set_inheritable(descriptor, False)
    channel = Connections(socket.socket(fileno=descriptor), Path(folder))
    from .minion import Minion

    # Only a crash is to reach the log: a daemon that a module starts could fill the disk with it.
    faulthandler.enable(os.dup(2))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    Minion(channel, Path(folder))
    while True:
        channel.serve()
        channel.send({"error": "the Python worker was lost, with the call that it was working on"})
